#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/syntax/lexer.h"
#include "core/scalar.h"

namespace viewsmith::syntax {

// An expression as written, before any name is looked up.
struct Expression {
  enum class Kind : uint8_t {
    None,
    Number,     // also True, False, torch.inf and float("nan")
    String,     // `text` is what stands between the quotes
    Name,       // `text`, perhaps dotted
    List,       // or a tuple, of `items`
    Call,       // of the name `text`, with the arguments `items`
    Subscript,  // items[0][number]
    Starred,    // *items[0]
  };

  Kind kind = Kind::None;
  size_t offset = 0;
  std::string text;
  Scalar number;
  std::vector<Expression> items;
  std::string_view keyword;  // if this is a keyword argument
};

// `a` or `a, b`: one side of an assignment, or what a function returns.
Expression parse_expressions(Lexer& lexer);

// One expression, up to a comma.
Expression parse_expression(Lexer& lexer);

// Passes over a type annotation, such as `torch.Tensor`, `tuple[Tensor, ...]` or `"f32[2, 3]"`.
void skip_annotation(Lexer& lexer);

}  // namespace viewsmith::syntax
