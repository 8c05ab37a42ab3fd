#pragma once

#include "dispatch/tensor.h"

// As in PyTorch, an `autograd.Function` stands above the dispatcher: every key sees the calls of
// its `forward`, and no call for the Function itself.
namespace viewsmith::dispatch {

// `Name.apply`, where nothing requires grad.
Tensors apply_function(const TensorFunction& forward, TensorSpan arguments);

// What that `forward` does with its `ctx`.
Tensors use_function_context(const Call& call, TensorSpan tensors);

}  // namespace viewsmith::dispatch
