#pragma once

#include <memory>

#include "targets/target.h"

namespace viewsmith {

// Runs a built-in target in a forked process, so that a crash or a hang comes back as an Outcome
// and the next program gets a new process. An external target is returned as it is.
//
// A timeout of 0 allows 10 seconds, and a millisecond more for each statement.
std::shared_ptr<Target> isolate(std::shared_ptr<Target> target, double timeout_seconds);

}  // namespace viewsmith
