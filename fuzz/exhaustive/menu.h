#pragma once

#include <functional>
#include <vector>

#include "core/observation.h"
#include "core/program/program.h"

// All programs of a few statements over a fixed menu. docs/proving.md lists it.
namespace viewsmith::exhaustive {

// The programs with an empty `forward`, one for each choice of inputs.
std::vector<Program> empty_programs();

using Visit = std::function<void(const Program&, const Observation& expected)>;

// Visits each ok program that is `start` with 1 to `statements` more statements, and whose shorter
// forms are ok too. A program returns every tensor that its statements make.
void extend(const Program& start, int statements, const Visit& visit);

}  // namespace viewsmith::exhaustive
