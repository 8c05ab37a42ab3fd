#pragma once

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

}  // namespace viewsmith::pytorch
