#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// A subclass's handle() wraps its inner results afresh, so the wrappers alias nothing. This gives
// them the aliasing that the schema declares: a view shares its argument's storage, a written
// argument is returned itself, and an in-place view or a resized out= changes the wrapper too.
Tensors return_and_correct_aliasing(const Call& call, TensorSpan arguments, Tensors results);

}  // namespace viewsmith::dispatch
