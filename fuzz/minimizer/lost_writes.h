#pragma once

#include <optional>

#include "fuzz/minimizer/reduction.h"

// A target that loses every write to its inputs fails in many ways: an input keeps its values or
// its layout, or an output is read from an alias of it. No small edit leads from one of these to
// another.
namespace viewsmith::minimizer {

// Whether the minimal program writes an input, and leaves an input wrong.
bool may_be_a_lost_write(const Reduction& reduction);

// `add_(x, 1)`, or the next plainest write inside the scope.
std::optional<Program> plainest_write(const Scope& scope);

// Whether the plainest write is lost too, and for all that is known by the same cause.
bool accounts_for(const Reduction& plainest, const Reduction& reduction);

}  // namespace viewsmith::minimizer
