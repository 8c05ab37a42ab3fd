#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/ops/element.h"
#include "core/ops/schema.h"

namespace viewsmith {

class Planner;
struct Call;

// The whole rule of a view that only gives `self` another layout.
using ViewRule = Layout (*)(const Call& call, const Layout& self);

enum class Family : uint8_t {
  View,       // always a new alias: slice, permute, split
  ViewCopy,   // slice_copy, and lift_fresh_copy
  Composite,  // an alias, a copy or the argument itself: reshape, to, _unsafe_view
  Metadata,   // changes the argument's layout or storage: t_, resize_, set_
  Pointwise,  // also fill, zero, copy, clone and _to_copy
  Foreach,
  Indexed,      // index, gather, scatter and kin
  ViewScatter,  // slice_scatter and kin
  Rearrange,    // cat, flip, tril, the pads and kin
  Reduction,    // also cumsum, sort and the products of matrices
  Factory,      // also the _like and new_ forms
  Assertion,    // _assert_tensor_metadata
  Opaque,       // softmax and the other rows that have no values: see opaque.h

  // These are outside the table, and have no result rule.
  Effect,       // aten._print: see higher_order.h
  HigherOrder,  // cond, while_loop and kin: see higher_order.h and autograd_function.h
  Custom,       // see custom.h
  Caller,       // see caller.h
};

// Where the result goes. Metadata operators are InPlace, and so is a custom operator that writes.
// `cond` is Pure whatever its branches do: ask Effects (core/program/effects.h) about a call.
enum class Form : uint8_t { Pure, InPlace, Out };

// What code may ask of an operator, in place of its name. All forms of an operator have the same.
enum class Tag : uint8_t {
  HasValues,  // its plan is exact: the reference, the kernels, the pass and the prover follow it
  Generated,  // the generator calls it

  // A Python number may stand for a `Tensor` parameter, as in `add.Tensor(x, 1)`. With any other
  // operator PyTorch raises, and so does plan_call().
  TakesNumbers,

  ReadsByMask,   // the size of its result may depend on a mask's values
  WritesByMask,  // only its errors may: see blind_put.h

  AddressesStorage,  // it reaches past its arguments' elements: as_strided, resize_, set_
  Resizes,           // resize_ and resize_as_
  Rebinds,           // set_
  Retypes,           // it reads the bytes as another dtype
  Reshapes,          // its second argument is a size for the same elements
  ReadsStrides,      // an operand's strides may decide its values, its aliasing or its failure
  FixesStrides,      // the strides of a new result do not depend on the operands'

  Copies,   // it is nothing but calls of `copy`
  Joins,    // cat and stack
  Lifts,    // lift_fresh, which is for tensors that nothing else has seen
  Asserts,  // it has no result, and is called for its errors
};

// The id of every operator outside the table. Their addresses tell them apart.
inline constexpr uint16_t kOutsideTable = 0xFFFF;

// A row of the operator table: one overload.
struct Operator {
  uint16_t id = 0;        // its position in operators(), or kOutsideTable
  std::string full_name;  // "add_.Tensor", "neg.default", "mylib.scale_.default", "cond"
  std::string stem;       // what all its forms share: "add", "slice_copy", "_foreach_mul", "resize"
  Schema schema;
  Family family = Family::Pointwise;
  Form form = Form::Pure;

  // The overload that returns what this one writes, with the same parameter names. Itself if Pure.
  // For Metadata, the view that makes the same change (t_ has t). Null for resize_, set_ and
  // fill_diagonal_.
  const Operator* pure = nullptr;

  // For ViewCopy and ViewScatter, the view that it copies or writes through.
  const Operator* view = nullptr;

  // For the Pointwise and Foreach operators that compute, what they compute. With a
  // `rounding_mode` it is Div, and clamp is Clamp: the plan has the last word.
  std::optional<Element> element;

  uint32_t tags = 0;  // a bit for each Tag; none outside the table

  // Its result rule. Call it through plan_call().
  void (*rule)(Planner&) = nullptr;
  ViewRule view_rule = nullptr;

  // Such a view needs no plan: see plan_view().
  bool is_simple_view() const { return view_rule != nullptr && family == Family::View; }

  bool has(Tag tag) const { return ((tags >> static_cast<int>(tag)) & 1U) != 0; }
  bool in_table() const { return id != kOutsideTable; }
  bool has_rule() const { return rule != nullptr; }
};

// As a program calls it: "aten.neg.default", "torch.cond", "torch.ops.mylib.scale_.default".
std::string spelled_name(const Operator& op);

// Every ATen overload that works on tensors, and the literal.
std::span<const Operator> operators();

// Those that are tagged Generated. They come first, so their ids are their positions here too.
std::span<const Operator> generated_operators();

// `torch.tensor(...)`, as `tensor(Scalar[] values, int[] size, ScalarType dtype) -> Tensor` with
// the values in row-major order. Only the parser and the printer treat it specially.
const Operator& literal_operator();

// By full name; null if there is none.
const Operator* find_operator(std::string_view full_name);

// All overloads of a name such as "add_", in the order in which PyTorch tries them.
std::span<const Operator* const> find_overloads(std::string_view name);

// For names in our own code: throws InternalError if there is none.
const Operator& operator_named(std::string_view full_name);

template <size_t kLength>
struct OperatorName {
  char letters[kLength]{};  // NOLINT(*-avoid-c-arrays): deduced from a string literal
  constexpr OperatorName(const char (&name)[kLength]) {  // NOLINT(*-avoid-c-arrays)
    std::copy_n(name, kLength, letters);
  }
};

// `aten<"slice.Tensor">()` looks the operator up once.
template <OperatorName kName>
const Operator& aten() {
  static const Operator& found = operator_named(kName.letters);
  return found;
}

}  // namespace viewsmith
