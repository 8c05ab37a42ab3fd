#pragma once

#include "core/layout.h"
#include "reference/autograd/variable.h"

// What eager's autograd allows of views. Each check throws EagerError.
namespace viewsmith::reference {

// For a tensor that goes into a call which is recorded, and for one that such a call writes.
void check_use(const Variable& variable);
void check_write(const Variable& variable);

// For a view that `op` takes of the parent.
Variable view_of(const Variable& parent, const Operator& op, bool has_gradients_enabled);

// For an operator that addresses `reached` in the storage of a tensor laid out as `own`.
Obstacle obstacle_in_reach(const Layout& own, const Layout& reached);

}  // namespace viewsmith::reference
