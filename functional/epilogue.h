#pragma once

#include <vector>

#include "functional/inputs.h"

namespace viewsmith::functional {

// Leaves the caller's tensors as eager would have, and turns the output wrappers into plain tensors
// with eager's layout and aliasing. All values are computed before the first write or real view.
std::vector<Tensor> run_epilogue(const WrappedInputs& inputs, TensorSpan outputs);

}  // namespace viewsmith::functional
