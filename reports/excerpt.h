#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/program.h"

namespace viewsmith {

// As much of a printed program as a report has room for.
struct Excerpt {
  static constexpr size_t kMostLines = 200;
  static constexpr size_t kMostColumns = 400;

  int32_t first_line = 1;  // in the whole text
  std::vector<std::string> lines;
  size_t lines_left_out = 0;

  // With a last line that counts those left out.
  std::string joined() const;
};

// From the first line that starts with `start`. By default that leaves out only the imports.
Excerpt excerpt_of(const Program& program, std::string_view start = "");

// From its first line.
Excerpt excerpt_of_text(std::string_view source);

// The start of a text that is too long, with "..." after it. No character is cut in two.
std::string shortened(std::string_view whole, size_t most_bytes);

// The first line that is not blank, shortened.
std::string first_line(std::string_view message, size_t most_bytes);

}  // namespace viewsmith
