#include "core/ops/higher_order.h"

#include <algorithm>

#include "core/ops/fixed_operator.h"

namespace viewsmith {
namespace {

bool returns_only_fresh_tensors(const Schema& schema) {
  return std::ranges::all_of(schema.returns, [](const Parameter& each) {
    return each.type == ParameterType::Tensor && each.alias.set == 0;
  });
}

// A call whose one tensor is `self`.
template <class... Args>
Call call_on_self(const Operator& op, Args&&... others) {
  struct Self {};
  return BoundCall<Self>(op, Self{}, std::forward<Args>(others)...).call;
}

}  // namespace

const Operator& print_operator() {
  static const FixedOperator op(Family::Effect, "_print(str s) -> ()");
  return op;
}

const Operator& cond_operator() {
  static const FixedOperator op(
      Family::HigherOrder,
      "cond(Tensor pred, Function true_fn, Function false_fn, Tensor[] operands) -> Tensor[]");
  return op;
}

const Operator& while_operator() {
  static const FixedOperator op(
      Family::HigherOrder,
      "while_loop(Function cond_fn, Function body_fn, Tensor[] carried_inputs) -> Tensor[]");
  return op;
}

SmallVector<FunctionRef, 2> functions_named_by(const Call& call) {
  SmallVector<FunctionRef, 2> named;
  for (const Argument& argument : call.arguments) {
    if (const auto* function = std::get_if<FunctionRef>(&argument)) {
      named.push_back(*function);
    }
  }
  return named;
}

const Operator& with_effects_operator() {
  static const FixedOperator op(Family::HigherOrder, "with_effects(Tensor token) -> Tensor[]");
  return op;
}

const Operator& auto_functionalized_operator() {
  static const FixedOperator op(Family::HigherOrder,
                                "auto_functionalized_v2(Tensor[] _all_bases) -> Tensor[]");
  return op;
}

bool can_take_token(const Operator& op) {
  const auto aliases = [](const Parameter& each) { return each.alias.set != 0; };
  return &op == &print_operator() ||
         (op.family == Family::Custom && returns_only_fresh_tensors(op.schema) &&
          std::ranges::none_of(op.schema.parameters, aliases));
}

bool can_auto_functionalize(const Operator& op) {
  return op.family == Family::Custom && op.schema.is_mutable() &&
         returns_only_fresh_tensors(op.schema);
}

int64_t leading_nones(const Call& call) {
  return call.op == &auto_functionalized_operator() && call.inner->schema.returns.empty() ? 1 : 0;
}

// The last step makes the copy a tensor in its own right, and no view of the buffer.
std::vector<Call> calls_to_copy_base(const Layout& base) {
  const Operator& as_strided = aten<"as_strided.default">();
  const int64_t length = required_bytes(base) / item_size(base.dtype);
  return {call_on_self(as_strided, Dims(1, length), Dims(1, 1), 0),
          call_on_self(aten<"clone.default">()),
          call_on_self(as_strided, base.size, base.stride, base.offset),
          call_on_self(aten<"detach.default">())};
}

Call call_to_make_view(const ViewRecipe& recipe) {
  if (recipe.kind == ViewRecipe::Kind::Strided) {
    return call_on_self(aten<"as_strided.default">(), recipe.size, recipe.stride, recipe.offset);
  }
  if (recipe.kind == ViewRecipe::Kind::Slice) {
    return call_on_self(aten<"slice.Tensor">(), recipe.dim, recipe.start, recipe.end);
  }
  return call_on_self(aten<"alias.default">());
}

const Call& call_to_make_token() {
  static const Call call{&literal_operator(), {std::vector<Scalar>(), Dims(1, 0), DType::Float32}};
  return call;
}

}  // namespace viewsmith
