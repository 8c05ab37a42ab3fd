#pragma once

#include <string>

#include "core/program/program.h"

namespace viewsmith::pytorch {

// The program's text, with its new tensors made on `device`. If `fresh` is given, its `inputs`
// follow under the name `fresh_inputs`.
std::string print_source(const Program& program, const Program* fresh, const std::string& device);

}  // namespace viewsmith::pytorch
