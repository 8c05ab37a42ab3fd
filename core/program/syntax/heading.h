#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/operator.h"
#include "core/program/syntax/lexer.h"

namespace viewsmith::syntax {

// A function's decorator and its `def` line, as written.
struct Heading {
  enum class Role : uint8_t { Plain, Body, Fake };

  struct Parameter {
    Token name;
    std::vector<Token> annotation;
    std::optional<Argument> default_value;
  };

  Role role = Role::Plain;

  // "mylib::name". For a fake, it may be the name of the operator's function instead.
  std::string target;
  size_t target_offset = 0;

  std::vector<Token> mutated;  // the strings in `mutates_args`
  bool mutates_all = false;    // it is "unknown"

  Token name;
  std::vector<Parameter> parameters;
  std::vector<Token> return_annotation;
};

// From `@` or `def`, up to and with the colon.
Heading parse_heading(Lexer& lexer);

// The operator that a Body defines. `imported` are the names that `from` lines have brought in.
std::shared_ptr<const Operator> infer_operator(const Source& source, const Heading& heading,
                                               const std::vector<std::string_view>& imported);

// Checks that a Fake can take every call of the operator.
void check_fake_heading(const Source& source, const Heading& heading, const Operator& op);

}  // namespace viewsmith::syntax
