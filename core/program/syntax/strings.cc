#include "core/program/syntax/strings.h"

#include <charconv>

namespace viewsmith::syntax {
namespace {

// What may follow a backslash, and what each then stands for.
constexpr std::string_view kEscapeLetters = "\\\"nt'";
constexpr std::string_view kEscaped = "\\\"\n\t'";

// The character of `\xNN`, given what follows the backslash, or 0 if that is not one of ASCII.
char hexadecimal_escape(std::string_view rest) {
  unsigned code = 0;
  const bool fits =
      rest.size() >= 3 && rest.front() == 'x' &&
      std::from_chars(rest.data() + 1, rest.data() + 3, code, 16).ptr == rest.data() + 3;
  return fits && code < 0x80 ? static_cast<char>(code) : '\0';
}

}  // namespace

std::string string_literal(std::string_view content) {
  std::string literal = "\"";
  for (const char c : content) {
    if (const size_t escape = kEscaped.find(c); escape != std::string_view::npos && c != '\'') {
      literal.append(1, '\\').append(1, kEscapeLetters[escape]);
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      literal += text("\\x{:02x}", static_cast<int>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string read_string(const Source& source, size_t offset, std::string_view inside) {
  if (inside.find_first_of("\r\n") != std::string_view::npos) {
    source.fail(offset, R"(a string argument stays on one line; write \n for a line break)");
  }
  const bool raw = source.content()[offset] == 'r' || source.content()[offset] == 'R';
  std::string content;
  for (size_t i = 0; i < inside.size(); ++i) {
    if (raw || inside[i] != '\\') {
      content += inside[i];
    } else if (const size_t known = kEscapeLetters.find(inside[++i]);
               known != std::string_view::npos) {
      content += kEscaped[known];
    } else if (const char coded = hexadecimal_escape(inside.substr(i)); coded != '\0') {
      content += coded;
      i += 2;
    } else {
      source.fail(offset, R"(a string's escapes are \\, \", \', \n, \t, and \x01 to \x7f)");
    }
  }
  return content;
}

}  // namespace viewsmith::syntax
