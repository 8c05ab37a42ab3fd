#include "core/program/syntax/lexer.h"

#include "core/limits.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::string describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::Newline:
      return "the end of the line";
    case Token::Kind::End:
      return "the end of the file";
    default:
      return quote(token.text);
  }
}

}  // namespace

Lexer::Lexer(const Source& source, size_t offset, int32_t line)
    : source_(source),
      content_(source.content()),
      position_(offset),
      line_start_(offset),
      line_(line) {
  scan();
}

Token Lexer::take() {
  const Token token = next_;
  if (token.kind == Token::Kind::Symbol && is_one_of(token.text.front(), "([{")) {
    if (open_brackets_.size() == kMaxNesting) {
      source_.fail(token.offset, "brackets are nested more than {} deep", kMaxNesting);
    }
    open_brackets_.push_back(token);
  } else if (token.kind == Token::Kind::Symbol && is_one_of(token.text.front(), ")]}") &&
             !open_brackets_.empty()) {
    open_brackets_.pop_back();
  }
  scan();
  return token;
}

bool Lexer::accept(std::string_view spelling) {
  if (!at(spelling)) {
    return false;
  }
  take();
  return true;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) {
    fail_expecting(quote(spelling));
  }
}

Token Lexer::expect_name(std::string_view wanted) {
  if (!at(Token::Kind::Name) || is_keyword(next_.text)) {
    fail_expecting(wanted);
  }
  return take();
}

void Lexer::fail_expecting(std::string_view wanted) const {
  std::string advice;
  if (at(Token::Kind::Symbol) && next_.text.size() == 1 &&
      is_one_of(next_.text.front(), "+-*/%@&|^~<>!")) {
    advice = "; programs have no operators: write a plain number, or a call such as aten.add(x, 1)";
  } else if (!open_brackets_.empty() && open_brackets_.back().location.line < next_.location.line) {
    const Token& open = open_brackets_.back();
    advice = text("; is the `{}` of line {} closed?", open.text, open.location.line);
  } else if (at(Token::Kind::Name) && is_keyword(next_.text)) {
    advice = "; a function holds only calls, assignments, `with` blocks and a final `return`";
  }
  source_.fail(next_.offset, "expected {}, but found {}{}", wanted, describe(next_), advice);
}

// Source has refused NUL, so it can stand for the end.
char Lexer::look(size_t ahead) const {
  return position_ + ahead < content_.size() ? content_[position_ + ahead] : '\0';
}

void Lexer::pass_line_break() {
  position_ += look() == '\r' && look(1) == '\n' ? 2 : 1;
  line_start_ = position_;
  ++line_;
}

void Lexer::skip_blanks() {
  while (look() == ' ' || look() == '\t' || look() == '\f') {
    ++position_;
  }
  if (look() == '#') {
    while (look() != '\0' && !at_line_break()) {
      ++position_;
    }
  }
}

void Lexer::skip_to_token() {
  for (skip_blanks();; skip_blanks()) {
    if (line_has_token_ && look() == '\\' && is_one_of(look(1), "\r\n")) {
      ++position_;
    } else if (!at_line_break() || (line_has_token_ && open_brackets_.empty())) {
      break;
    }
    pass_line_break();
  }
  if (!line_has_token_) {
    indent_ = look() == '\0' ? "" : content_.substr(line_start_, position_ - line_start_);
    indent_.remove_prefix(indent_.rfind('\f') + 1);  // a form feed starts the count again
  }
}

void Lexer::scan() {
  skip_to_token();
  const size_t start = position_;
  next_.offset = start;
  next_.location = {line_, static_cast<int32_t>(start - line_start_ + 1)};
  if (look() == '\0' || at_line_break()) {
    if (!open_brackets_.empty()) {
      const Token& open = open_brackets_.back();
      source_.fail(open.offset, "this `{}` is never closed", open.text);
    }
    next_.kind = line_has_token_ ? Token::Kind::Newline : Token::Kind::End;
  } else if (is_digit(look()) || (look() == '.' && is_digit(look(1)))) {
    next_.kind = Token::Kind::Number;
    scan_number();
  } else if (is_name_character(look()) || is_one_of(look(), "'\"")) {
    next_.kind = scan_word();
  } else {
    next_.kind = Token::Kind::Symbol;
    scan_symbol();
  }
  next_.text = content_.substr(start, position_ - start);
  line_has_token_ = !next_.text.empty();
}

// A name, or a string with its prefix.
Token::Kind Lexer::scan_word() {
  if (is_one_of(look(), "rRuU") && is_one_of(look(1), "'\"")) {
    ++position_;
  }
  if (is_one_of(look(), "'\"")) {
    scan_string();
    return Token::Kind::String;
  }
  while (is_name_character(look())) {
    ++position_;
  }
  return Token::Kind::Name;
}

// Takes all that could be meant as one number; read_number() judges it.
void Lexer::scan_number() {
  const bool hexadecimal = look() == '0' && is_one_of(look(1), "xX");
  while (is_name_character(look()) || look() == '.') {
    const bool signed_exponent =
        !hexadecimal && is_one_of(look(), "eE") && is_one_of(look(1), "+-");
    position_ += signed_exponent ? 2 : 1;
  }
}

void Lexer::scan_string() {
  const bool triple = look(1) == look() && look(2) == look();
  const std::string_view delimiter = content_.substr(position_, triple ? 3 : 1);
  position_ += delimiter.size();
  while (!content_.substr(position_).starts_with(delimiter)) {
    const bool escaped = look() == '\\';
    position_ += escaped ? 1 : 0;
    if (look() == '\0' || (at_line_break() && !triple && !escaped)) {
      source_.fail(next_.offset, "this string is never closed");
    }
    if (at_line_break()) {
      pass_line_break();
    } else {
      ++position_;
    }
  }
  position_ += delimiter.size();
}

void Lexer::scan_symbol() {
  const auto byte = static_cast<unsigned char>(look());
  if (byte < ' ' || byte >= 0x7f) {
    const std::string_view rest = content_.substr(position_);
    source_.fail(position_,
                 "unexpected character {}; outside comments and docstrings a program is plain "
                 "ASCII, with straight quotes and ordinary spaces",
                 quote(rest.substr(0, utf8_length(rest))));
  }
  const std::string_view rest = content_.substr(position_);
  position_ += rest.starts_with("...") ? 3 : rest.starts_with("->") ? 2 : 1;
}

}  // namespace viewsmith::syntax
