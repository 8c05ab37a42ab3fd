#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "core/program/printer.h"
#include "reports/excerpt.h"
#include "reports/html/parts.h"

namespace viewsmith::html {
namespace {

bool continues_token(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || letter == '.' || byte >= 0x80;
}

size_t token_length(std::string_view rest) {
  if (rest.front() != '"') {
    const auto word = std::ranges::find_if_not(rest, continues_token) - rest.begin();
    return std::max<size_t>(word, 1);
  }
  size_t end = 1;
  while (end < rest.size() && rest[end] != '"') {
    end += rest[end] == '\\' ? 2 : 1;
  }
  return std::min(end + 1, rest.size());
}

std::string_view token_class(std::string_view token, std::string_view after) {
  constexpr std::array<std::string_view, 3> kKeywords{"def", "return", "with"};
  if (std::ranges::count(kKeywords, token) > 0) {
    return "keyword";
  }
  if (token.front() == '"' || std::isdigit(static_cast<unsigned char>(token.front())) != 0 ||
      token == "True" || token == "False" || token == "None") {
    return "literal";
  }
  return after.starts_with('(') && continues_token(token.front()) ? "callee" : "";
}

Markup highlighted(std::string_view line) {
  Markup spans;
  while (!line.empty()) {
    const std::string_view token = line.substr(0, token_length(line));
    line.remove_prefix(token.size());
    const std::string_view style = token_class(token, line);
    spans +=
        style.empty() ? markup("{}", token) : markup(R"(<span class="{}">{}</span>)", style, token);
  }
  return spans;
}

// `number_of` gives what stands in the margin of a printed line, or 0 for nothing. The margin is
// drawn by the style sheet, so that copying the code leaves it behind.
template <class NumberOf>
Markup numbered_lines(const Excerpt& excerpt, const std::set<int32_t>& marked, NumberOf number_of) {
  Markup lines;
  for (int32_t i = 0; i < std::ssize(excerpt.lines); ++i) {
    const int32_t number = number_of(excerpt.first_line + i);
    lines += markup("<span class=\"line{}\" data-number=\"{}\">{}\n</span>",
                    marked.contains(number) ? " writes" : "", number == 0 ? "" : text("{}", number),
                    highlighted(excerpt.lines[i]));
  }
  if (excerpt.lines_left_out > 0) {
    lines += markup(R"(<span class="line note">{} more lines are left out</span>)",
                    excerpt.lines_left_out);
  }
  return markup(R"(<pre class="code">{}</pre>)", lines);
}

}  // namespace

Markup program_listing(const Program& program, const std::set<int32_t>& marked) {
  return numbered_lines(excerpt_of(program), marked, [](int32_t line) { return line; });
}

Markup graph_listing(std::string_view graph, std::string_view other) {
  const Excerpt excerpt = excerpt_of_text(graph);
  const std::vector<std::string> others = excerpt_of_text(other).lines;
  std::set<int32_t> marked;
  for (int32_t i = 0; i < std::ssize(excerpt.lines); ++i) {
    if (std::ranges::find(others, excerpt.lines[i]) == others.end()) {
      marked.insert(excerpt.first_line + i);
    }
  }
  return numbered_lines(excerpt, marked, [](int32_t line) { return line; });
}

Markup functionalized_listing(const Program& pure, const std::set<int32_t>& marked) {
  Program printed = pure;
  locate_as_printed(printed);
  std::map<int32_t, int32_t> sources;
  for (size_t i = 0; i < pure.forward().body.size(); ++i) {
    sources[printed.forward().body[i].location.line] = pure.forward().body[i].location.line;
  }
  const bool has_callees = pure.functions.size() > 2;
  return numbered_lines(excerpt_of(pure, has_callees ? "" : "def forward("), marked,
                        [&](int32_t line) { return sources[line]; });
}

}  // namespace viewsmith::html
