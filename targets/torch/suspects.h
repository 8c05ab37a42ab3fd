#pragma once

#include <set>
#include <string>
#include <vector>

#include "oracle/cause.h"
#include "oracle/mismatch.h"
#include "targets/worker/inquiry.h"

namespace viewsmith::pytorch {

// A pass that has changed the meaning of its graph. It may yet be harmless in this run.
struct Suspect {
  Cause cause;

  size_t pipeline = 0;
  Observation before;                // the meaning that it was given
  std::vector<Mismatch> mismatches;  // how it departs from that; empty if its graph has no meaning

  // Whether the compiled function, which gave `result`, went wrong in one of these very ways.
  bool shows_in(const Observation& result) const;

  bool only_shares() const;  // it has kept the values, and changed what shares memory
  bool has_other_values(const Observation& result) const;
};

struct Suspects {
  std::vector<Suspect> list;      // the likeliest first
  std::set<std::string> cleared;  // the passes that kept the meaning, each time they ran
};

// Holds each stage against the one before it: in the reference if that can run both, and else by
// what eager made of them. Only a change that can end in a failure of this kind counts.
Suspects find_suspects(const std::vector<Pipeline>& pipelines, MismatchKind kind);

}  // namespace viewsmith::pytorch
