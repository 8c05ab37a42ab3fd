#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Takes a function and arguments that are all plain, and calls the one on the others in its own
// way.
using PlainCaller = std::function<std::vector<Tensor>(const TensorFunction&, TensorSpan)>;

// Lets a transform that knows no subclass, such as functionalization, call a function that takes
// and returns them. The transform sees only their leaves. Wrappers are rebuilt on each side of it
// with their aliasing, and changes to the arguments' metadata are carried back.
std::vector<Tensor> call_on_leaves(const PlainCaller& caller, const TensorFunction& function,
                                   TensorSpan arguments);

}  // namespace viewsmith::dispatch
