#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"

// The text of --help, wrapped at `width` columns. CLI11 wraps its own only from version 2.5 on.
namespace viewsmith::cli {

std::string overview_help(const std::vector<std::unique_ptr<Command>>& commands, size_t width);
std::string command_help(Command& command, size_t width);

}  // namespace viewsmith::cli
