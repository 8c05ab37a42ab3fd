#include "core/ops/caller.h"

#include "core/ops/fixed_operator.h"

namespace viewsmith {

const Operator& leaf_operator() {
  static const FixedOperator op(Family::Caller,
                                "leaf(Scalar[] values, int[] size, ScalarType dtype) -> Tensor");
  return op;
}

Call without_grad(const Call& leaf) { return {&literal_operator(), leaf.arguments}; }

const Operator& forward_operator() {
  static const FixedOperator op(Family::Caller, "forward(Tensor[] arguments) -> Tensor[]");
  return op;
}

const Operator& bare_forward_operator() {
  static const FixedOperator op(Family::Caller, "forward(Tensor[] arguments) -> Tensor");
  return op;
}

const Operator& grad_operator() {
  static const FixedOperator op(Family::Caller,
                                "grad(Tensor[] outputs, Tensor[] inputs, Tensor[]? "
                                "grad_outputs=None, bool retain_graph=False) -> Tensor[]");
  return op;
}

bool calls_forward(const Operator& op) {
  return op.family == Family::Caller &&
         (&op == &forward_operator() || &op == &bare_forward_operator());
}

bool spells_values(const Operator& op) {
  return &op == &literal_operator() || &op == &leaf_operator();
}

}  // namespace viewsmith
