#pragma once

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Runs `copy_`, `add_`, `sub_` or `mul_` on CPU tensors without a plan, if no rule could have a
// say: two short contiguous tensors of one size and dtype, on different storages. Otherwise it
// gives false, and has done nothing.
bool try_short_write(const Call& call, TensorSpan tensors);

}  // namespace viewsmith::dispatch
