#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Dispatches `torch.while_loop`. Neither function may write its arguments, or use other tensors
// than those and its own. `test` gives a 0-d bool, and `body` fresh tensors with the carried
// dtypes, sizes and strides, which must be dense. Throws LimitError after kMaxRounds rounds.
Tensors while_loop(const TensorFunction& test, const TensorFunction& body, TensorSpan carried);

// The backends' kernel. Meta knows no predicate, and runs no round.
Tensors run_while_loop(const Call& call, TensorSpan tensors, Key backend);

}  // namespace viewsmith::dispatch
