#pragma once

#include <cstddef>
#include <string_view>

#include "reports/palette.h"

namespace viewsmith::cli {

// Writes to standard output at once. Throws std::system_error if that fails, as on a full disk.
void print(std::string_view message);

// Writes to standard error.
void print_error(std::string_view message);

// For standard output and standard error. A terminal gets colour, and anything else only with
// FORCE_COLOR. NO_COLOR overrules both.
Palette output_palette();
Palette error_palette();

// Whether it is a terminal that takes escape sequences.
bool is_terminal(int descriptor);

// The width of the terminal there. $COLUMNS overrules it, and anything else has 80.
size_t columns(int descriptor);

}  // namespace viewsmith::cli
