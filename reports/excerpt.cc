#include "reports/excerpt.h"

#include <algorithm>

#include "core/program/printer.h"

namespace viewsmith {

std::string Excerpt::joined() const {
  std::string all;
  for (const std::string& line : lines) {
    all += line + "\n";
  }
  return lines_left_out == 0 ? all : text("{}# {} more lines are left out\n", all, lines_left_out);
}

Excerpt excerpt_of(const Program& program, std::string_view start) {
  const std::string source = print_program(program);
  Excerpt excerpt;
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const bool is_start =
        start.empty() ? line.starts_with("def ") || line.starts_with('@') : line.starts_with(start);
    if (excerpt.lines.empty() && !is_start) {
      ++excerpt.first_line;
    } else if (excerpt.lines.size() < Excerpt::kMostLines) {
      excerpt.lines.push_back(shortened(line, Excerpt::kMostColumns));
    } else {
      ++excerpt.lines_left_out;
    }
  }
  return excerpt;
}

std::string shortened(std::string_view whole, size_t most_bytes) {
  if (whole.size() <= most_bytes) {
    return std::string(whole);
  }
  while (most_bytes > 0 && (static_cast<unsigned char>(whole[most_bytes]) & 0xc0U) == 0x80) {
    --most_bytes;
  }
  return text("{}...", whole.substr(0, most_bytes));
}

}  // namespace viewsmith
