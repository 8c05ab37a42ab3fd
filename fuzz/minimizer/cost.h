#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "oracle/traits/traits.h"

namespace viewsmith::minimizer {

// The one ordering of programs, most important first. Every step must go down in it, so
// minimizing always ends.
struct Cost {
  int64_t statements = 0;  // in `forward`, and in its callees at each call
  int64_t traits = 0;
  int64_t names = 0;  // parameters, operands and returns
  int64_t shapes = 0;
  int64_t caller = 0;  // what `main` does besides making arguments
  int64_t arguments = 0;
  int64_t values = 0;
  int64_t set_up = 0;  // the statements of `inputs()` or `main`

  auto operator<=>(const Cost&) const = default;
};

// Of a tidy program, with its recorded run and the sites of its essentials.
Cost cost_of(const Program& program, const Observation& expected,
             const std::vector<TraitSite>& sites);

}  // namespace viewsmith::minimizer
