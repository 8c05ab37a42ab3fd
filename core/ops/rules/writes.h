#pragma once

#include <string_view>

#include "core/ops/planner.h"

// The ways of making and writing tensors that rules are built from.
namespace viewsmith::rules {

// Gives `out` the size and strides of `fresh`, at its own offset, unless it has that size already.
void resize_out(Planner& plan, Slot out, const Layout& fresh);

// Where a result of this layout goes, and what the call returns: a new tensor, `self`, or `out`
// resized. The latter two must have the result's dtype.
Slot result_tensor(Planner& plan, const Layout& fresh, std::string_view out = "out");

// A new tensor of this layout, with the values of `source`.
Slot copied(Planner& plan, Slot source, const Layout& layout);

// `source` itself if it has the dtype, else a copy that does.
Slot converted(Planner& plan, Slot source, DType dtype);

// The tensor that the call changes and returns: `self` in place, else a clone of it.
Slot self_or_clone(Planner& plan);

// `copy_` and `fill_`, with their refusals.
void copy_into(Planner& plan, Slot destination, Slot source);
void fill_with(Planner& plan, Slot destination, const Scalar& value);

// A number, or a one-element tensor read ahead of any write, which `written` must be able to hold.
loops::Operand fill_value(Planner& plan, std::string_view parameter, Slot written);

// `masked_fill_`, with its refusals.
void fill_masked(Planner& plan, Slot destination, Slot mask, const loops::Operand& value);

// The `dtype` that a conversion or a factory is asked for. An out= form has none, and uses `out`'s.
DType requested_dtype(Planner& plan, DType otherwise);
MemoryFormat requested_format(const Planner& plan, MemoryFormat otherwise);

}  // namespace viewsmith::rules
