#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/ops/call.h"
#include "reference/autograd/variable.h"
#include "reference/tensor.h"

// How eager's autograd treats each row of the table, apart from the gradient's values.
namespace viewsmith::reference {

// Whether a result can require grad at all, and whether this parameter can make it.
bool is_differentiable(const Operator& op);
bool is_differentiable(const Operator& op, const Parameter& parameter);

// Whether eager lets a call that is recorded give or write a tensor that is no float.
bool may_give_integers(const Operator& op);

// For an `out=` overload that meets a tensor which requires grad. The rest go on, with no history
// that means anything.
bool refuses_gradients(const Operator& op);

// The parameters that backward needs if `differentiated` requires grad. "result" and "positions"
// stand for the first and the second result.
std::vector<std::string_view> saved_for(const Call& call, std::string_view differentiated);

// What the backward of this call runs into, whatever the values.
Obstacle obstacle_in(const Call& call, std::span<const TensorPtr> tensors);

// Whether eager fails an assertion of its own, though the call has a meaning.
bool trips_an_assertion(const Call& call, std::span<const TensorPtr> tensors);

// See partials_of().
double share_at_tie(const Call& call);

}  // namespace viewsmith::reference
