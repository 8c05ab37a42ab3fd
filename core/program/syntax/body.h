#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/program/syntax/function_builder.h"

namespace viewsmith::syntax {

// Statements parted by `;`, up to the end of the line.
template <class Parse>
void parse_line(Lexer& lexer, Parse statement) {
  do {
    statement();
  } while (lexer.accept(";") && !lexer.at(Token::Kind::Newline));
  if (!lexer.at(Token::Kind::Newline)) {
    lexer.fail_expecting("the end of the line");
  }
  lexer.take();
}

// `targets[0] = targets[1] = value`, or `value` alone.
struct Assignment {
  Location location;
  std::vector<Expression> targets;
  std::optional<Token> annotation;  // if the first target has one that is a string
  Expression value;
};

Assignment parse_assignment(Lexer& lexer);

// Reads what follows the colon of a `def`, and gives whether it holds a `return`. `function` is
// what the builder fills, and `statements_before` counts those of the file's earlier functions.
// `indent` is that of the `def`.
bool parse_body(Lexer& lexer, FunctionBuilder& builder, const Function& function,
                int64_t statements_before, std::string_view indent = "");

}  // namespace viewsmith::syntax
