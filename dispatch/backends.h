#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// The fallbacks of the backends. All carry out the call's plan; Meta leaves out its loops, and
// so gives layouts, aliasing and errors at no cost for each element.
Tensors run_on_cpu(const Call& call, TensorSpan tensors, KeySet below);
Tensors run_on_cuda(const Call& call, TensorSpan tensors, KeySet below);
Tensors run_on_meta(const Call& call, TensorSpan tensors, KeySet below);

// Carries out a plan for these tensors on a backend.
Tensors execute(Plan plan, TensorSpan tensors, Key backend);

}  // namespace viewsmith::dispatch
