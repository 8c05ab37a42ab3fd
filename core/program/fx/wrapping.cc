#include "core/program/fx/wrapping.h"

#include <algorithm>
#include <vector>

namespace viewsmith::fx {
namespace {

using Lines = std::vector<std::string_view>;

// Each with its ending.
Lines lines_in(std::string_view pasted) {
  Lines lines;
  while (!pasted.empty()) {
    size_t end = std::min(pasted.find_first_of("\r\n"), pasted.size() - 1);
    end += pasted.substr(end).starts_with("\r\n") ? 2 : 1;
    lines.push_back(pasted.substr(0, end));
    pasted.remove_prefix(end);
  }
  return lines;
}

// A fence may stand in a list or in a quote.
size_t width_of_margin(std::string_view line) {
  return std::min(line.find_first_not_of(" \t>"), line.size());
}

bool is_fence(std::string_view line) {
  line.remove_prefix(width_of_margin(line));
  return line.starts_with("```") || line.starts_with("~~~");
}

bool starts_a_part(std::string_view line) {
  line.remove_prefix(width_of_margin(line));
  return line.starts_with("def forward(") || line.starts_with("def inputs(") ||
         line.starts_with("def main(forward") || line.starts_with("@torch.library.");
}

// Other blocks hold commands, output and tracebacks.
bool keep_only_fenced_code(Lines& lines) {
  Lines kept(lines.size(), "\n");
  bool has_code = false;
  for (auto open = std::ranges::find_if(lines, is_fence); open != lines.end();) {
    const auto close = std::find_if(open + 1, lines.end(), is_fence);
    if (std::any_of(open + 1, close, starts_a_part)) {
      has_code = true;
      for (auto line = open + 1; line != close; ++line) {
        kept[line - lines.begin()] =
            line->substr(std::min(width_of_margin(*open), width_of_margin(*line)));
      }
    }
    open = close == lines.end() ? close : std::find_if(close + 1, lines.end(), is_fence);
  }
  if (has_code) {
    lines = kept;
  }
  return has_code;
}

bool drop_main_block(Lines& lines) {
  bool has_block = false;
  bool is_inside = false;
  for (std::string_view& line : lines) {
    if (line.find_first_of(" \t\r\n#)]") != 0 && !line.empty()) {
      is_inside = line.starts_with("if") && line.find("__name__") != std::string_view::npos &&
                  line.find("__main__") != std::string_view::npos;
    }
    has_block = has_block || is_inside;
    line = is_inside ? "\n" : line;
  }
  return has_block;
}

}  // namespace

std::optional<std::string> unwrapped(std::string_view pasted) {
  Lines lines = lines_in(pasted);
  const bool had_fences = keep_only_fenced_code(lines);
  const bool is_program = std::ranges::any_of(
      lines, [](std::string_view line) { return line.find("aten.") != std::string_view::npos; });
  if (!(is_program && drop_main_block(lines)) && !had_fences) {
    return std::nullopt;
  }
  std::string inner;
  for (const std::string_view line : lines) {
    inner += line;
  }
  return inner;
}

}  // namespace viewsmith::fx
