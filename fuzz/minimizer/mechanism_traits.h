#pragma once

#include <cstddef>
#include <vector>

#include "fuzz/minimizer/traits.h"

namespace viewsmith::minimizer {

// The traits that a statement of `forward` has by its block, or by being a call outside the table.
// The operators in a branch or a body give none: those that matter by themselves still do once the
// call is inlined.
void find_mechanism_traits(const Program& program, const Facts& facts, size_t position,
                           std::vector<Trait>& traits);

// Every name that these can have.
TraitNames mechanism_trait_names();

}  // namespace viewsmith::minimizer
