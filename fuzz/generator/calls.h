#pragma once

#include "fuzz/generator/recipes/recipe.h"

namespace viewsmith::generator {

// Calls any overload on the request's subject, after making the other operands that it needs.
// Gives a result or a destination, or null if the operator or the subject is null or the call
// fails. Every tensor is initialised afterwards.
Variable* apply(Builder& b, const Operator* op, const Request& request);

bool may_be_out(const Builder& b, const Variable& tensor);

}  // namespace viewsmith::generator
