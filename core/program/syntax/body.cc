#include "core/program/syntax/body.h"

#include <utility>
#include <vector>

#include "core/limits.h"

namespace viewsmith::syntax {
namespace {

constexpr int kMaxBlockDepth = 16;  // Python itself stops at 20

class BodyParser {
 public:
  BodyParser(Lexer& lexer, FunctionBuilder& builder, const Function& function,
             int64_t statements_before)
      : lexer_(lexer),
        source_(lexer.source()),
        builder_(builder),
        function_(function),
        statements_before_(statements_before) {}

  bool parse(std::string_view indent) {
    block(indent);
    if (!lexer_.indent().empty() && lexer_.indent() != indent) {
      fail_indentation();
    }
    return returned_;
  }

 private:
  // What follows a colon: the rest of the line, or lines that are indented beyond `outer`.
  void block(std::string_view outer) {
    if (!lexer_.at(Token::Kind::Newline)) {
      parse_line(lexer_, [&] { statement(); });
      return;
    }
    lexer_.take();
    const std::string_view indent = lexer_.indent();
    if (indent.size() <= outer.size() || !indent.starts_with(outer)) {
      source_.fail(lexer_.peek().offset, "expected the {}'s body, indented",
                   depth_ == 0 ? "function" : "block");
    }
    while (lexer_.indent() == indent) {
      if (lexer_.at("with")) {
        region(indent);
      } else {
        parse_line(lexer_, [&] { statement(); });
      }
    }
  }

  [[noreturn]] void fail_indentation() const {
    source_.fail(lexer_.peek().offset,
                 "this line is indented unlike the {}; use the same spaces or tabs on each",
                 has_region_ ? "first of each block around it" : "function's first");
  }

  void region(std::string_view indent) {
    check_not_returned();
    has_region_ = true;
    lexer_.take();
    const GradMode outer = builder_.mode;
    const int outer_depth = depth_;
    do {
      if (++depth_ > kMaxBlockDepth) {
        source_.fail(lexer_.peek().offset, "`with` is nested more than {} deep", kMaxBlockDepth);
      }
      builder_.mode = stricter(builder_.mode, mode_of(parse_expression(lexer_)));
    } while (lexer_.accept(","));
    lexer_.expect(":");
    block(indent);
    builder_.mode = outer;
    depth_ = outer_depth;
  }

  GradMode mode_of(const Expression& manager) const {
    const bool is_inference = manager.text == "torch.inference_mode";
    if (manager.kind != Expression::Kind::Call || !manager.items.empty() ||
        (!is_inference && manager.text != "torch.no_grad")) {
      source_.fail(manager.offset,
                   "`with` takes only `torch.no_grad()` and `torch.inference_mode()`");
    }
    return is_inference ? GradMode::Inference : GradMode::NoGrad;
  }

  void check_not_returned() const {
    if (returned_) {
      source_.fail(lexer_.peek().offset, "this statement follows `return`, and would never run");
    }
  }

  void statement() {
    check_not_returned();
    const Token first = lexer_.peek();
    if (lexer_.at("def") || lexer_.at("@")) {
      source_.fail(first.offset,
                   "functions cannot be nested; define this one above, and pass it what it needs");
    }
    if (lexer_.accept("return")) {
      returned_ = true;
      if (!lexer_.at(Token::Kind::Newline) && !lexer_.at(";")) {
        builder_.add_return(first.location, parse_expressions(lexer_));
      }
    } else if (!lexer_.accept("pass")) {
      const Assignment assignment = parse_assignment(lexer_);
      builder_.add_statement(assignment.location, assignment.targets, assignment.value);
    }
    if (statements_before_ + std::ssize(function_.body) > kMaxStatements) {
      source_.fail(first.offset, "a program has at most {} statements", kMaxStatements);
    }
  }

  Lexer& lexer_;
  const Source& source_;
  FunctionBuilder& builder_;
  const Function& function_;
  int64_t statements_before_;
  int depth_ = 0;
  bool has_region_ = false;
  bool returned_ = false;
};

}  // namespace

// FX writes `name: "f32[2]" = call`, and frees tensors with `a = b = None`.
Assignment parse_assignment(Lexer& lexer) {
  Assignment statement{.location = lexer.peek().location};
  Expression& value = statement.value = parse_expressions(lexer);
  if (value.kind == Expression::Kind::Name && lexer.accept(":")) {
    if (lexer.at(Token::Kind::String)) {
      statement.annotation = lexer.peek();
    }
    skip_annotation(lexer);
  }
  std::vector<Expression>& targets = statement.targets;
  while (lexer.accept("=")) {
    if (std::ssize(targets) == kMaxListLength ||
        (!targets.empty() && value.kind != Expression::Kind::Name)) {
      lexer.source().fail(value.offset, "a chain of `=` takes plain names, at most {}",
                          kMaxListLength);
    }
    targets.push_back(std::exchange(value, parse_expressions(lexer)));
  }
  if (!lexer.at(Token::Kind::Newline) && !lexer.at(";")) {
    lexer.fail_expecting("the end of the line");
  }
  return statement;
}

bool parse_body(Lexer& lexer, FunctionBuilder& builder, const Function& function,
                int64_t statements_before, std::string_view indent) {
  return BodyParser(lexer, builder, function, statements_before).parse(indent);
}

}  // namespace viewsmith::syntax
