#pragma once

#include <span>
#include <string>

#include "oracle/mismatch.h"
#include "targets/target.h"

namespace viewsmith::pytorch {

// A run that has gone wrong.
struct FailedRun {
  Outcome outcome;
  Mismatch mismatch;
};

// A confirmed failure.
struct Evidence {
  const Program& program;
  const Observation& expected;  // with its record
  const FailedRun& run;
  const Cause& cause;
  std::span<const std::string> trials;  // as in reproducing/spelling/search.py
  double timeout_seconds = 0;
};

// As python/viewsmith/reproducing takes it: a JSON object.
std::string describe_evidence(const Evidence& evidence);

}  // namespace viewsmith::pytorch
