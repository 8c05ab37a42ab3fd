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
  const size_t before = start.empty() ? std::min(source.find("\ndef "), source.find("\n@"))
                                      : source.find(text("\n{}", start));
  const size_t skipped = before == std::string::npos ? source.size() : before + 1;
  Excerpt excerpt = excerpt_of_text(std::string_view(source).substr(skipped));
  excerpt.first_line +=
      static_cast<int32_t>(std::ranges::count(std::string_view(source).substr(0, skipped), '\n'));
  return excerpt;
}

Excerpt excerpt_of_text(std::string_view source) {
  Excerpt excerpt;
  while (!source.empty()) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(line.size() + 1, source.size()));
    if (excerpt.lines.size() < Excerpt::kMostLines) {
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

std::string first_line(std::string_view message, size_t most_bytes) {
  message.remove_prefix(std::min(message.find_first_not_of(" \t\r\n"), message.size()));
  return shortened(message.substr(0, message.find_first_of("\r\n")), most_bytes);
}

}  // namespace viewsmith
