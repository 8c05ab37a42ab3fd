#pragma once

#include <functional>
#include <optional>

#include "core/program/program.h"

namespace viewsmith {

// Gives what our pass makes of an ok program, with no fault planted. It runs in a fork, and gives
// nothing if that raises, crashes or hangs: a finding's program may be one on which it does.
// One fork serves all calls, since each new one costs as much as the caller has memory.
std::function<std::optional<Program>(const Program&)> make_pure_former();

}  // namespace viewsmith
