#pragma once

#include <functional>

#include "oracle/cause.h"

namespace viewsmith::locating {

// Calls `run` in a fork, and names the innermost step that was under way when that crashed, or
// began no other for `patience` seconds. The pass is unknown if it ends, or stops outside of any
// step.
Cause find_last_step(const std::function<void()>& run, double patience);

}  // namespace viewsmith::locating
