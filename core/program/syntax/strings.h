#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/program/syntax/source.h"

namespace viewsmith::syntax {

// A Python literal on one line, for any UTF-8 text.
std::string string_literal(std::string_view content);

// What the string at `offset` stands for, given the text between its quotes.
std::string read_string(const Source& source, size_t offset, std::string_view inside);

}  // namespace viewsmith::syntax
