#pragma once

#include <optional>

#include "core/program/program.h"

namespace viewsmith {

// What our pass makes of an ok program, with no fault planted. It runs in a fork, and gives nothing
// if that raises, crashes or hangs: a finding's program may be one on which it does.
std::optional<Program> pure_form(const Program& program);

}  // namespace viewsmith
