#pragma once

#include <functional>
#include <string>

#include "dispatch/tensor.h"

namespace viewsmith::locating {

// Gives what `handler` does for the call, and passes on what it throws. If it leaves the operands
// or the results otherwise than eager would, sets `aspect` to the first that applies of "dtype",
// "aliasing", "layout" and "error".
dispatch::Tensors run_beside_plan(const Call& call, dispatch::TensorSpan tensors,
                                  const std::function<dispatch::Tensors()>& handler,
                                  std::string& aspect);

}  // namespace viewsmith::locating
