#pragma once

#include <optional>

#include "oracle/verdict.h"
#include "targets/target.h"

namespace viewsmith {

// `expected` is the reference's observation of the program, at best from Contract::expect().
// `strict` sets the contract aside, and holds the target to everything.

// The verdict on a program that is not ok or not supported, which the target need not run.
std::optional<Verdict> verdict_without_run(const Contract& contract, const Program& program,
                                           const Observation& expected, bool strict);

// Every way in which a run departs from the reference, in either call, whatever is promised.
std::vector<Mismatch> all_departures(const Observation& expected, const Outcome& outcome);

// Judges a run that has been made, with no regard to a baseline.
Verdict judge(const Contract& contract, const Program& program, const Observation& expected,
              const Outcome& outcome, bool strict);

// Runs the program in the target, if it is ok and supported, and judges the run. If the target has
// a baseline, a failure is run there too, and only its regressions are mismatches.
Verdict check(Target& target, const Program& program, const Observation& expected, bool strict);

// The same for a run that has been made.
Verdict check(Target& target, const Program& program, const Observation& expected,
              const Outcome& outcome, bool strict);

// The same, asking the reference first.
Verdict check(Target& target, const Program& program, bool strict = false);

// Those that count under the contract.
std::vector<Mismatch> unexcused(std::vector<Mismatch> mismatches, const Contract& contract,
                                const Program& program, const Observation& expected, bool strict);

}  // namespace viewsmith
