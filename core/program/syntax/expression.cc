#include "core/program/syntax/expression.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

#include "core/limits.h"
#include "core/program/syntax/number.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

using Kind = Expression::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Expression make_number(size_t offset, Scalar value) {
  return {.kind = Kind::Number, .offset = offset, .number = value};
}

Expression wrap(Kind kind, size_t offset, Expression inner) {
  Expression outer{.kind = kind, .offset = offset};
  outer.items.push_back(std::move(inner));
  return outer;
}

// Recurses only into brackets, whose depth the lexer bounds.
class ExpressionParser {
 public:
  explicit ExpressionParser(Lexer& lexer) : lexer_(lexer), source_(lexer.source()) {}

  Expression bare_tuple() {
    Expression first = item();
    if (!lexer_.at(",")) {
      return first;
    }
    const size_t offset = first.offset;
    Expression tuple = wrap(Kind::List, offset, std::move(first));
    while (lexer_.accept(",") && !lexer_.at(Token::Kind::Newline) && !lexer_.at("=") &&
           !lexer_.at(";")) {
      tuple.items.push_back(item());
    }
    return tuple;
  }

  Expression item() {
    const size_t offset = lexer_.peek().offset;
    return lexer_.accept("*") ? wrap(Kind::Starred, offset, signed_value()) : signed_value();
  }

 private:
  Expression signed_value() {
    const size_t offset = lexer_.peek().offset;
    const bool negative = lexer_.accept("-");
    const bool has_sign = negative || lexer_.accept("+");
    if (lexer_.at(Token::Kind::Number)) {
      count_leaf(offset);
      return make_number(offset, read_number(source_, lexer_.take(), negative));
    }
    Expression value = subscripted(atom());
    if (has_sign && (value.kind != Kind::Number || !value.number.is_float())) {
      source_.fail(offset, "a sign may only stand before a number; for a tensor, call aten.neg");
    }
    return has_sign ? make_number(offset, negative ? -value.number.real() : value.number.real())
                    : std::move(value);
  }

  Expression subscripted(Expression list) {
    if (!lexer_.at("[")) {
      return list;
    }
    const size_t bracket = lexer_.take().offset;
    const bool negative = lexer_.accept("-");
    const Scalar index =
        lexer_.at(Token::Kind::Number) ? read_number(source_, lexer_.take(), negative) : kNan;
    if (index.is_float() || !lexer_.accept("]") || lexer_.at("[")) {
      source_.fail(bracket,
                   "a subscript is one integer, which picks from a list of tensors; to index a "
                   "tensor, call aten.select or aten.slice");
    }
    const size_t offset = list.offset;
    Expression picked = wrap(Kind::Subscript, offset, std::move(list));
    picked.number = index;
    return picked;
  }

  Expression atom() {
    if (lexer_.at("(") || lexer_.at("[")) {
      return bracketed();
    }
    const size_t offset = lexer_.peek().offset;
    count_leaf(offset);
    if (lexer_.at(Token::Kind::String)) {
      std::string_view inside = lexer_.take().text;
      inside.remove_prefix(inside.find_first_of("'\""));
      const size_t quotes = inside.size() >= 6 && inside[0] == inside[1] ? 3 : 1;
      return {Kind::String, offset, std::string(inside.substr(quotes, inside.size() - 2 * quotes))};
    }
    if (lexer_.at("True") || lexer_.at("False")) {
      return make_number(offset, lexer_.take().text == "True");
    }
    return lexer_.accept("None") ? Expression{Kind::None, offset} : name_or_call();
  }

  Expression bracketed() {
    const Token open = lexer_.take();
    const std::string_view close = open.text == "(" ? ")" : "]";
    Expression list{Kind::List, open.offset};
    bool has_comma = false;
    while (!lexer_.accept(close)) {
      list.items.push_back(item());
      has_comma = separator(close) || has_comma;
    }
    if (list.items.empty()) {
      count_leaf(open.offset);
    } else if (close == ")" && !has_comma) {
      return std::move(list.items.front());
    }
    return list;
  }

  // After an item, takes the comma, which only the last one may lack.
  bool separator(std::string_view close) {
    if (!lexer_.at(",") && !lexer_.at(close)) {
      lexer_.fail_expecting(text("`,` or `{}`", close));
    }
    return lexer_.accept(",");
  }

  Expression name_or_call() {
    const Token first = lexer_.expect_name("a name, a number or a list");
    Expression name{Kind::Name, first.offset, std::string(first.text)};
    while (lexer_.accept(".")) {
      name.text += '.';
      name.text += lexer_.expect_name("a name after `.`").text;
    }
    if (!lexer_.accept("(")) {
      const bool is_bare =
          lexer_.knows_bare_floats && (name.text == "inf" || name.text == "nan") && !lexer_.at("=");
      if (is_bare || name.text == "torch.inf" || name.text == "torch.nan") {
        return make_number(name.offset, name.text.ends_with("inf") ? kInfinity : kNan);
      }
      return name;
    }
    name.kind = Kind::Call;
    while (!lexer_.accept(")")) {
      const bool needs_keyword = !name.items.empty() && !name.items.back().keyword.empty();
      name.items.push_back(argument(needs_keyword));
      separator(")");
    }
    return name.text == "float" ? special_float(name) : std::move(name);
  }

  Expression argument(bool needs_keyword) {
    const Token first = lexer_.peek();
    Expression value = item();
    if (value.kind == Kind::Name && value.text == first.text && lexer_.accept("=")) {
      value = signed_value();
      value.keyword = first.text;
    } else if (needs_keyword) {
      source_.fail(first.offset, "a positional argument cannot follow a keyword argument");
    }
    return value;
  }

  Expression special_float(const Expression& call) const {
    std::string word;
    if (call.items.size() == 1 && call.items[0].kind == Kind::String &&
        call.items[0].keyword.empty()) {
      word = call.items[0].text;
    }
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    const bool negative = word.starts_with('-');
    word.erase(0, negative || word.starts_with('+') ? 1 : 0);
    if (word != "inf" && word != "infinity" && word != "nan") {
      source_.fail(call.offset,
                   R"(float() takes only "inf", "-inf" or "nan"; write other numbers plainly)");
    }
    const double magnitude = word == "nan" ? kNan : kInfinity;
    return make_number(call.offset, negative ? -magnitude : magnitude);
  }

  // A list at its limit must leave room for the rest of the call.
  void count_leaf(size_t offset) {
    constexpr int64_t kOtherArguments = 1000;
    if (++leaves_ > kMaxListLength + kOtherArguments) {
      source_.fail(offset, "the lists of one statement hold more than {} items", kMaxListLength);
    }
  }

  Lexer& lexer_;
  const Source& source_;
  int64_t leaves_ = 0;
};

}  // namespace

Expression parse_expressions(Lexer& lexer) { return ExpressionParser(lexer).bare_tuple(); }

Expression parse_expression(Lexer& lexer) { return ExpressionParser(lexer).item(); }

void skip_annotation(Lexer& lexer) {
  do {
    if (lexer.at(Token::Kind::String) || lexer.at("None") || lexer.at("...")) {
      lexer.take();
      continue;
    }
    do {
      lexer.expect_name("a type");
    } while (lexer.accept("."));
    if (lexer.accept("[")) {
      do {
        skip_annotation(lexer);
      } while (lexer.accept(",") && !lexer.at("]"));
      lexer.expect("]");
    }
  } while (lexer.accept("|"));
}

}  // namespace viewsmith::syntax
