#pragma once

#include <optional>
#include <vector>

#include "core/observation.h"
#include "functional/options.h"
#include "oracle/cause.h"
#include "oracle/mismatch.h"

namespace viewsmith::locating {

// What a built-in target does with a program, in order.
struct Pipeline {
  std::optional<functional::Remove> pass;
  std::vector<void (*)(Program&)> rewrites;  // of the pass's graph
  Observation (*kernels)(const Program&) = nullptr;
  Observation (*subclasses)(const Program&) = nullptr;  // in the place of all the others
};

// The first stage that brings the mismatch about, and the step in it. docs/ci.md lists the
// passes and defects. It runs the target's own code, and so may crash or hang.
Cause locate(const Pipeline& pipeline, const Program& program, const Mismatch& mismatch);

}  // namespace viewsmith::locating
