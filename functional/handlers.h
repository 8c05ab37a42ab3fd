#pragma once

#include "functional/wrapper.h"

// What the pass does for each kind of call. All tensors here are wrappers, and `plan` is eager's
// for the call, so its errors have been raised already.
namespace viewsmith::functional {

// Plans the call and picks one of the handlers below.
Tensors handle(const Call& call, TensorSpan tensors);

// Views, and composites, which are views when they can be.
Tensors handle_view(const Call& call, TensorSpan tensors, const Plan& plan);
Tensors handle_simple_view(const Call& call, const Tensor& self);

// t_ and kin, resize_, set_.
Tensors handle_metadata(const Call& call, TensorSpan tensors, const Plan& plan);

// Operators that make new tensors.
Tensors handle_pure(const Call& call, TensorSpan tensors, const Plan& plan);

// In-place and out= operators.
Tensors handle_write(const Call& call, TensorSpan tensors, const Plan& plan);

// The same foreach call on one member of each of its lists.
BoundCall<Tensor> foreach_member(const Call& call, TensorSpan tensors, size_t member);

// These have no plan.
Tensors handle_cond(const Call& call, TensorSpan tensors);
Tensors handle_loop(const Call& call, TensorSpan tensors);
Tensors handle_custom(const Call& call, TensorSpan tensors);

// with_effects and auto_functionalized_v2, from a program that has been functionalized before.
Tensors handle_wrapped(const Call& call, TensorSpan tensors);

// Carries out on wrappers a plan that only moves bytes and changes layouts. This is the way for
// calls that address a storage rather than a tensor's elements.
Tensors follow_plan(const Plan& plan, TensorSpan tensors);

// Gives a wrapper a layout that no view step leads to.
void restride(const Tensor& wrapper, const steps::Restride& step);

// Calls a pure operator on the wrappers' current values.
Tensors call_on_values(const Call& call, TensorSpan wrappers);

// Between dtypes of one width, a dtype view keeps each element in its place. Bool is left out
// because copying a bool loses all but one bit of its byte.
bool retypes_in_place(DType from, DType to);

// A new wrapper with the same layout, on a copy of the whole storage.
Tensor clone_with_storage(const Wrapper& source);

}  // namespace viewsmith::functional
