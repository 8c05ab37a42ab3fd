#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// The Inference key's fallback. Refuses a write to an inference tensor outside inference mode, and
// marks the new tensors that are inference tensors.
Tensors guard_inference(const Call& call, TensorSpan tensors, KeySet below);

}  // namespace viewsmith::dispatch
