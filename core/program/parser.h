#pragma once

#include <string>
#include <string_view>

#include "core/program/program.h"

namespace viewsmith {

// Throws InputError: "file:line:column: cause", then the line with a caret under the place.
Program parse_program(std::string_view source, std::string_view file_name = "<program>");

// Reads and parses a file. An unreadable or oversized one is an InputError too.
Program load_program(const std::string& path);

}  // namespace viewsmith
