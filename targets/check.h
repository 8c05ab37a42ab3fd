#pragma once

#include <optional>

#include "oracle/verdict.h"
#include "targets/target.h"

namespace viewsmith {

// `expected` is the reference's observation of the program. `strict` sets the contract aside, and
// holds the target to everything.

// The verdict on a program that is not ok or not supported, which the target need not run.
std::optional<Verdict> verdict_without_run(const Contract& contract, const Program& program,
                                           const Observation& expected, bool strict);

// Judges a run that has been made.
Verdict judge(const Contract& contract, const Program& program, const Observation& expected,
              const Outcome& outcome, bool strict);

// Runs the program in the target, if it is ok and supported, and judges the run.
Verdict check(Target& target, const Program& program, const Observation& expected, bool strict);

// The same, asking the reference first.
Verdict check(Target& target, const Program& program, bool strict = false);

}  // namespace viewsmith
