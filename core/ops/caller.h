#pragma once

#include "core/ops/call.h"

// The statements that only `main` may hold. Their family is Caller, and they have no result rule.
namespace viewsmith {

// `torch.tensor(..., requires_grad=True)`, with the parameters of literal_operator().
const Operator& leaf_operator();

// The literal that has a leaf's values.
Call without_grad(const Call& leaf);

// `forward(Tensor[] arguments) -> Tensor[]`. If `forward` returns a bare tensor and no tuple,
// `main` calls it by the second, which returns `Tensor`.
const Operator& forward_operator();
const Operator& bare_forward_operator();

// `grad(Tensor[] outputs, Tensor[] inputs, Tensor[]? grad_outputs=None, bool retain_graph=False)`
// is `torch.autograd.grad` with `materialize_grads=True`. It gives one tensor for each input.
const Operator& grad_operator();

bool calls_forward(const Operator& op);

// A literal or a leaf.
bool spells_values(const Operator& op);

}  // namespace viewsmith
