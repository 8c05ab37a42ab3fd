#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/syntax/source.h"

namespace viewsmith::syntax {

struct Token {
  enum class Kind : uint8_t { Name, Number, String, Symbol, Newline, End };

  Kind kind = Kind::End;
  std::string_view text;  // as written, a string's quotes included
  size_t offset = 0;
  Location location;
};

// Python's tokens, one at a time. Blank lines, comments and line breaks inside brackets give none,
// and the last line always ends with a Newline.
class Lexer {
 public:
  // From the start of a line.
  explicit Lexer(const Source& source, size_t offset = 0, int32_t line = 1);

  // FX prints `inf` and `nan` with no `torch.` before them.
  bool knows_bare_floats = false;

  const Source& source() const { return source_; }
  const Token& peek() const { return next_; }
  bool at(Token::Kind kind) const { return next_.kind == kind; }
  bool at(std::string_view spelling) const { return next_.text == spelling; }

  // The indentation of the logical line that holds peek().
  std::string_view indent() const { return indent_; }

  Token take();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  Token expect_name(std::string_view wanted);

  // "expected WANTED, but found ...", with advice if peek() is Python that programs lack.
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  char look(size_t ahead = 0) const;
  bool at_line_break() const { return look() == '\n' || look() == '\r'; }
  void pass_line_break();
  void skip_blanks();
  void skip_to_token();

  void scan();
  Token::Kind scan_word();
  void scan_number();
  void scan_string();
  void scan_symbol();

  const Source& source_;
  std::string_view content_;
  size_t position_ = 0;
  size_t line_start_ = 0;
  int32_t line_ = 1;
  bool line_has_token_ = false;
  std::string_view indent_;
  std::vector<Token> open_brackets_;
  Token next_;
};

}  // namespace viewsmith::syntax
