#pragma once

#include <string>
#include <vector>

#include "core/program/program.h"

namespace viewsmith::syntax {

// The `def` line, after the decorator's line if the function belongs to a custom operator.
std::string print_signature(const Function& function, const std::vector<std::string>& names);

}  // namespace viewsmith::syntax
