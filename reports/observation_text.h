#pragma once

#include <string>

#include "core/observation.h"
#include "core/program/program.h"

namespace viewsmith {

// An ok run for people: two lines for each input and output, with long rows of values cut short.
std::string render_observation(const Program& program, const Observation& observation);

}  // namespace viewsmith
