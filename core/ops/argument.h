#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/layout.h"
#include "core/scalar.h"

namespace viewsmith {

// An argument never holds a tensor. It holds a slot: a position in the list of tensors that travels
// beside the call. So programs, executors and dispatch keys all pass the same arguments on
// untouched, each with its own kind of tensor.
using Slot = int32_t;
inline constexpr Slot kNoSlot = -1;

struct None {
  bool operator==(const None&) const = default;
};

struct TensorSlot {
  Slot slot = kNoSlot;
  bool operator==(const TensorSlot&) const = default;
};

// A list of tensors. In a `Tensor?[]`, kNoSlot stands for None.
struct TensorSlots {
  SmallVector<Slot, 6> slots;
  bool operator==(const TensorSlots&) const = default;
};

// The name of a list result, passed whole. Only in programs: the interpreter expands it.
struct ListSlot {
  Slot slot = kNoSlot;
  bool operator==(const ListSlot&) const = default;
};

// The name of a custom operator's int, float or bool parameter, in its body. Only in programs: the
// interpreter puts the number in its place.
struct NumberSlot {
  Slot slot = kNoSlot;
  bool operator==(const NumberSlot&) const = default;
};

// A branch, a part of a loop or a method, by its position in Program::functions.
struct FunctionRef {
  int32_t position = 0;
  bool operator==(const FunctionRef&) const = default;
};

// How auto_functionalized_v2 makes a written tensor from the copy of one of its bases.
struct ViewRecipe {
  enum class Kind : uint8_t { Base, Alias, Slice, Strided };

  int64_t base = 0;  // a position in `_all_bases`
  Kind kind = Kind::Base;

  // For Strided, in elements of the base's dtype. The offset counts from the start of the storage.
  Dims size;
  Dims stride;
  int64_t offset = 0;

  // For Slice.
  int64_t dim = 0;
  int64_t start = 0;
  int64_t end = 0;

  bool operator==(const ViewRecipe&) const = default;
};

// One for a written tensor, or one for each item of a written list.
using ViewRecipes = std::vector<ViewRecipe>;

// `int`, `bool`, `float` and `Scalar` parameters hold a Scalar. So may a `Tensor` parameter, as in
// `add.Tensor(x, 1)`. `int[]` holds Dims. `str` holds a string, and so do `Device` ("cpu") and
// `Layout` ("strided").
using Argument =
    std::variant<None, TensorSlot, TensorSlots, ListSlot, Scalar, Dims, std::vector<Scalar>,
                 std::string, DType, MemoryFormat, NumberSlot, FunctionRef, ViewRecipes>;

}  // namespace viewsmith
