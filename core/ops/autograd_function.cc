#include "core/ops/autograd_function.h"

#include "core/ops/fixed_operator.h"

namespace viewsmith {

const Operator& apply_operator() {
  static const FixedOperator op(
      Family::HigherOrder,
      "autograd_function(Function forward, Function backward, Tensor[] arguments) -> Tensor[]");
  return op;
}

const Operator& mark_dirty_operator() {
  static const FixedOperator op(Family::HigherOrder, "mark_dirty(Tensor[] tensors) -> ()");
  return op;
}

const Operator& save_operator() {
  static const FixedOperator op(Family::HigherOrder, "save_for_backward(Tensor[] tensors) -> ()");
  return op;
}

const Operator& saved_tensors_operator() {
  static const FixedOperator op(Family::HigherOrder, "saved_tensors() -> Tensor[]");
  return op;
}

bool uses_context(const Operator& op) {
  return op.family == Family::HigherOrder &&
         (&op == &mark_dirty_operator() || &op == &save_operator() ||
          &op == &saved_tensors_operator());
}

Call call_to_view_as_is(const Dims& size) {
  return {&aten<"view.default">(), {TensorSlot{0}, size}};
}

}  // namespace viewsmith
