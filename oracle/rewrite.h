#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "core/program/program.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// What a compiler's pass did to a graph that changed its meaning. docs/causes.md lists the defects.
struct Rewrite {
  // As in Cause. Empty if the meaning changed in a way that has no class.
  std::string defect;

  // Has the pass as its subject: "made `index_put` in-place, though ...".
  std::string sentence;

  // How `after` departs from `before`, worst first, by the graph's own inputs and outputs. Empty if
  // `after` has no meaning: it raises, or it overlaps what it reads and writes in one call.
  std::vector<Mismatch> mismatches;
};

// What a stage means. Unlike the reference it goes on where only eager would stop: a `view` copies
// if it must, and a call of ATen reads its operands before it writes.
Observation run_stage(const Program& stage);

// Which differences the caller is looking for.
using MismatchFilter = std::function<bool(const Mismatch&)>;

// Runs two stages of one graph in the reference. They have the same `inputs`, and a value that the
// pass kept has the same name in both. Gives nothing if `after` means what `before` did, as far as
// `counts` cares, or if the reference cannot tell. Without a filter, all but layouts count. What an
// overlapping call computes counts as a wrong value of each input and output that depends on it.
std::optional<Rewrite> find_wrong_rewrite(const Program& before, const Program& after,
                                          const MismatchFilter& counts = {});

}  // namespace viewsmith
