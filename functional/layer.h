#pragma once

#include <functional>
#include <vector>

#include "dispatch/tensor.h"
#include "functional/remove.h"

namespace viewsmith::functional {

using TensorFunction = std::function<std::vector<dispatch::Tensor>(dispatch::TensorSpan)>;

// Calls `function` with the same effect on `arguments`, and the same results, as calling it
// directly. But the layers below see a prologue of views, then only pure calls, then the
// write-back. The function may use no tensors but its arguments and those that it makes.
std::vector<dispatch::Tensor> call_functionalized(const TensorFunction& function,
                                                  dispatch::TensorSpan arguments, Remove remove);

// Makes the pass the Functionalize key's fallback. call_functionalized() does so itself; this is
// for code that wraps the pass's kernels before the first call.
void install_layer();

}  // namespace viewsmith::functional
