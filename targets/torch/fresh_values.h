#pragma once

#include <vector>

#include "core/observation.h"
#include "core/program/program.h"

namespace viewsmith::pytorch {

// A program for the second call of a compiled function, and the reference's observation of it.
struct FreshValues {
  Program program;
  Observation expected;
};

// Changes the literals in `inputs()` as much as keeps the program ok and exact: perhaps not at all.
FreshValues with_fresh_values(const Program& program);

// The program with a `main` that makes both calls, and returns the second's results.
Program second_call_in_main(const Program& program);

// For a program that fails only in the second call: those that may show the failure by themselves,
// from the simplest. Often it is the values that matter, and not that the call is a second one.
std::vector<Program> forms_of_second_call(const Program& program);

}  // namespace viewsmith::pytorch
