#pragma once

#include <string_view>

namespace viewsmith::cli {

// Writes to standard output at once. Throws std::system_error if that fails, as on a full disk.
void print(std::string_view message);

// Writes to standard error.
void print_error(std::string_view message);

}  // namespace viewsmith::cli
