#pragma once

#include "functional/wrapper.h"

// A slow second way to do each step of the functionalization pass and of a wrapper subclass. It
// goes by eager's layouts alone, and so has no use for what the first way is made of.
namespace viewsmith::locating {

using dispatch::Tensor;
using dispatch::Tensors;
using dispatch::TensorSpan;

// For an inverse: writes the view's elements to their addresses in a contiguous parent.
Tensor invert_by_address(const functional::ViewStep& step, const Tensor& parent,
                         const Tensor& edited);

// For sync() and commit().
Tensor read_by_address(const functional::Wrapper& wrapper);
void write_by_address(const functional::Wrapper& wrapper, const Tensor& value);

// For the pass's handler: makes the very call, on real copies of the wrappers' storages.
Tensors call_on_copies(const Call& call, TensorSpan wrappers);

// For a subclass: gives its wrappers, after the call, the layouts and aliasing of eager's plan.
void hold_to_plan(Plan plan, TensorSpan arguments, const Tensors& results);

}  // namespace viewsmith::locating
