#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/layout.h"
#include "core/scalar.h"

namespace viewsmith {

// An argument never holds a tensor. It holds a slot: a position in the list of tensors that travels
// beside the call. So programs, executors and dispatch layers all pass the same arguments on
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

// `int`, `bool`, `float` and `Scalar` parameters hold a Scalar. So may a `Tensor` parameter, as in
// `add.Tensor(x, 1)`. `int[]` holds Dims. `str` holds a string, and so do `Device` ("cpu") and
// `Layout` ("strided").
using Argument = std::variant<None, TensorSlot, TensorSlots, ListSlot, Scalar, Dims,
                              std::vector<Scalar>, std::string, DType, MemoryFormat>;

}  // namespace viewsmith
