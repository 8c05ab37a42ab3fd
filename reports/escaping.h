#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/text.h"

// Text from programs, paths and workers stays text in every language that we write.
namespace viewsmith {

// The length of the character that `bytes` starts with, or 0 if a reader could not see it or it
// would move others: a control character, a mark of text direction, or a byte that is not UTF-8.
size_t visible_length(std::string_view bytes);

// With each byte of those as `\xNN`. Line breaks stay.
std::string visible_lines(std::string_view raw);

// HTML, SVG or XML that is ours. Any other text gets into it only through markup(), escaped.
struct Markup {
  std::string source;

  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

std::string escaped_for_markup(std::string_view raw);

inline std::string escaped_for_markup(const Markup& ours) { return ours.source; }

template <class Number>
  requires std::is_arithmetic_v<Number> && (!std::is_same_v<Number, char>)
Number escaped_for_markup(Number number) {
  return number;
}

template <class T>
using EscapedForMarkup = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

// Like text(). The arguments may stand between tags, or in an attribute's quotes.
template <class... Args>
Markup markup(fmt::format_string<EscapedForMarkup<Args>...> pattern, const Args&... arguments) {
  return {text(pattern, escaped_for_markup(arguments)...)};
}

// A DOT string with its quotes, for a label. Graphviz finds no escape or entity in it.
std::string dot_string(std::string_view raw);

// One line of Markdown's inline code, which may also stand in a table's cell.
std::string markdown_code(std::string_view raw);

// A fenced block that the content cannot end.
std::string markdown_block(std::string_view content, std::string_view language);

// Whether a link to it can do no more than open a page.
bool is_web_address(std::string_view link);

}  // namespace viewsmith
