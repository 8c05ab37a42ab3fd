#include "core/program/syntax/class_syntax.h"

#include "core/ops/autograd_function.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

void expect_line_end(Lexer& lexer) {
  if (!lexer.at(Token::Kind::Newline)) {
    lexer.fail_expecting("the end of the line");
  }
  lexer.take();
}

}  // namespace

Token parse_class_heading(Lexer& lexer) {
  lexer.expect("class");
  const Token name = lexer.expect_name("the name of the class");
  for (const char* part : {"(", "torch", ".", "autograd", ".", "Function", ")", ":"}) {
    if (!lexer.accept(part)) {
      lexer.source().fail(lexer.peek().offset,
                          "a class can only be `class {}(torch.autograd.Function):`", name.text);
    }
  }
  expect_line_end(lexer);
  if (lexer.at(Token::Kind::String) && !lexer.indent().empty()) {
    lexer.take();  // a docstring
    expect_line_end(lexer);
  }
  return name;
}

Heading parse_method_heading(Lexer& lexer, std::string_view indent, Method method) {
  const std::string_view name = method == Method::Forward ? "forward" : "backward";
  const auto require = [&](bool holds, size_t offset) {
    if (!holds) {
      lexer.source().fail(offset,
                          "expected `def {}(ctx, ...):` under `@staticmethod`; a class holds "
                          "`forward` and then `backward`, indented alike",
                          name);
    }
  };
  const size_t start = lexer.peek().offset;
  require(!indent.empty() && lexer.indent() == indent && lexer.accept("@") &&
              lexer.accept("staticmethod"),
          start);
  expect_line_end(lexer);
  require(lexer.indent() == indent && lexer.at("def"), lexer.peek().offset);
  Heading heading = parse_heading(lexer);
  require(heading.name.text == name && !heading.parameters.empty(), heading.name.offset);
  return heading;
}

const Operator& context_operator(const Source& source, size_t offset, std::string_view member,
                                 bool is_called, Method method) {
  if (method == Method::Backward) {
    if (is_called || member != saved_tensors_operator().full_name) {
      source.fail(offset, "of `ctx`, `backward` may use only `ctx.saved_tensors`, with no `()`");
    }
    return saved_tensors_operator();
  }
  for (const Operator* op : {&mark_dirty_operator(), &save_operator()}) {
    if (is_called && member == op->full_name) {
      return *op;
    }
  }
  source.fail(offset,
              "of `ctx`, `forward` may use only `ctx.mark_dirty(...)` and "
              "`ctx.save_for_backward(...)`");
}

Handles<ValueId> tensors_by_position(const Source& source, std::string_view callee,
                                     std::span<const Value> arguments) {
  Handles<ValueId> tensors;
  for (const Value& argument : arguments) {
    if (!argument.keyword.empty()) {
      source.fail(argument.offset, "{} takes its arguments by position", quote(callee));
    }
    if (!argument.as<TensorValue>()) {
      source.fail(argument.offset, "{} takes only tensors, but this is {}", quote(callee),
                  describe(argument));
    }
    tensors.push_back(argument.as<TensorValue>()->id);
  }
  return tensors;
}

}  // namespace viewsmith::syntax
