#include "core/program/syntax/heading.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/ops/custom.h"
#include "core/program/interpreter.h"
#include "core/program/syntax/expression.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

constexpr size_t kMaxOperatorParameters = 64;  // PyTorch's dispatcher takes no more

std::string_view unquoted(const Token& string) {
  return string.text.substr(1, string.text.size() - 2);
}

class HeadingParser {
 public:
  explicit HeadingParser(Lexer& lexer) : lexer_(lexer), source_(lexer.source()) {}

  Heading parse() {
    if (lexer_.accept("@")) {
      decorator();
    }
    lexer_.expect("def");
    heading_.name = lexer_.expect_name("the function's name");
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      parameter();
      if (!lexer_.accept(",") && !lexer_.at(")")) {
        lexer_.fail_expecting("`,` or `)`");
      }
    }
    if (lexer_.accept("->")) {
      heading_.return_annotation = annotation();
    }
    lexer_.expect(":");
    return std::move(heading_);
  }

 private:
  void decorator() {
    constexpr std::string_view kFakeSuffix = ".register_fake";
    heading_.target_offset = lexer_.peek().offset;
    std::string name(lexer_.expect_name("a decorator").text);
    while (lexer_.accept(".")) {
      name.append(".").append(lexer_.expect_name("a name after `.`").text);
    }
    if (name != "torch.library.custom_op" && !name.ends_with(kFakeSuffix)) {
      source_.fail(heading_.target_offset,
                   "the only decorators are `torch.library.custom_op` and `register_fake`");
    }
    heading_.role = name.ends_with(kFakeSuffix) ? Heading::Role::Fake : Heading::Role::Body;
    if (name == "torch.library.custom_op" || name == "torch.library.register_fake") {
      decorator_arguments();
    } else {
      heading_.target = name.substr(0, name.size() - kFakeSuffix.size());
    }
    if (!lexer_.at(Token::Kind::Newline)) {
      lexer_.fail_expecting("the end of the line");
    }
    lexer_.take();
    if (!lexer_.indent().empty()) {
      source_.fail(lexer_.peek().offset, "unexpected indentation below a decorator");
    }
  }

  void decorator_arguments() {
    lexer_.expect("(");
    const Token target = string(R"(the operator's name, such as "mylib::scale")");
    heading_.target = unquoted(target);
    heading_.target_offset = target.offset;
    if (heading_.role == Heading::Role::Body) {
      if (!lexer_.accept(",") || !lexer_.accept("mutates_args")) {
        lexer_.fail_expecting("`, mutates_args=` and the names of the written parameters");
      }
      lexer_.expect("=");
      mutated_names();
    }
    lexer_.accept(",");
    lexer_.expect(")");
  }

  void mutated_names() {
    if (lexer_.accept("\"unknown\"") || lexer_.accept("'unknown'")) {
      heading_.mutates_all = true;
      return;
    }
    const std::string_view close = lexer_.at("(") ? ")" : lexer_.at("[") ? "]" : "}";
    if (close == "}" && !lexer_.at("{")) {
      lexer_.fail_expecting(R"(a tuple of names, such as ("x",))");
    }
    lexer_.take();
    while (!lexer_.accept(close)) {
      heading_.mutated.push_back(string("a parameter's name in quotes"));
      const bool needs_comma = close == ")" && heading_.mutated.size() == 1;
      if (!lexer_.accept(",") && (needs_comma || !lexer_.at(close))) {
        lexer_.fail_expecting("`,`");
      }
    }
  }

  Token string(std::string_view wanted) {
    if (!lexer_.at(Token::Kind::String)) {
      lexer_.fail_expecting(wanted);
    }
    return lexer_.take();
  }

  void parameter() {
    if (lexer_.at("*") || lexer_.at("/")) {
      source_.fail(lexer_.peek().offset, "each parameter is a plain name, with no `*` or `/`");
    }
    Heading::Parameter parameter{lexer_.expect_name("a parameter's name or `)`")};
    if (lexer_.accept(":")) {
      parameter.annotation = annotation();
    }
    if (heading_.role != Heading::Role::Plain && lexer_.accept("=")) {
      parameter.default_value = default_value();
    } else if (!heading_.parameters.empty() && heading_.parameters.back().default_value) {
      source_.fail(parameter.name.offset,
                   "a parameter without a default cannot follow one with a default");
    }
    heading_.parameters.push_back(std::move(parameter));
  }

  Argument default_value() {
    const Expression value = parse_expression(lexer_);
    if (value.kind == Expression::Kind::None) {
      return None{};
    }
    if (value.kind != Expression::Kind::Number || !std::isfinite(value.number.real())) {
      source_.fail(value.offset, "a default is None, True, False or a finite number");
    }
    return value.number;
  }

  std::vector<Token> annotation() {
    Lexer again = lexer_;
    skip_annotation(lexer_);
    std::vector<Token> tokens;
    while (again.peek().offset < lexer_.peek().offset) {
      tokens.push_back(again.take());
    }
    return tokens;
  }

  Lexer& lexer_;
  const Source& source_;
  Heading heading_;
};

// Writes the schema that PyTorch infers from annotations.
class SchemaWriter {
 public:
  SchemaWriter(const Source& source, const Heading& heading,
               const std::vector<std::string_view>& imported)
      : source_(source), heading_(heading), imported_(imported) {}

  std::string write() const {
    std::string parameters;
    for (size_t i = 0; i < heading_.parameters.size(); ++i) {
      parameters += (i > 0 ? ", " : "") + declaration(i);
    }
    for (const Token& name : heading_.mutated) {
      const auto is_named = [&](const auto& each) { return each.name.text == unquoted(name); };
      if (std::ranges::none_of(heading_.parameters, is_named)) {
        source_.fail(name.offset, "`{}` has no parameter {}", heading_.name.text,
                     quote(unquoted(name)));
      }
    }
    return text("{}({}) -> {}", heading_.target, parameters, returns());
  }

 private:
  // With each type in one spelling, and no spaces: "Tensor|None", "list[Tensor]".
  std::string normalized(const std::vector<Token>& tokens) const {
    std::string type;
    for (const Token& token : tokens) {
      const std::string_view word = token.text;
      if (word == "Tensor" && type.ends_with("torch.")) {
        type.resize(type.size() - std::string_view("torch.").size());
      } else if (word == "Tensor" || word == "Optional" || word == "List" || word == "Sequence" ||
                 word == "Tuple") {
        check_imported(token);
      }
      type += word == "List" ? "list" : word == "Tuple" ? "tuple" : word;
    }
    return type;
  }

  void check_imported(const Token& name) const {
    if (std::ranges::find(imported_, name.text) == imported_.end()) {
      source_.fail(name.offset, "`{0}` is not defined; put `from {1} import {0}` above", name.text,
                   name.text == "Tensor" ? "torch" : "typing");
    }
  }

  std::string declaration(size_t position) const {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kTypes{
        {{"Tensor", "Tensor"},
         {"Tensor|None", "Tensor?"},
         {"None|Tensor", "Tensor?"},
         {"Optional[Tensor]", "Tensor?"},
         {"list[Tensor]", "Tensor[]"},
         {"Sequence[Tensor]", "Tensor[]"},
         {"int", "SymInt"},
         {"float", "float"},
         {"bool", "bool"}}};
    const Heading::Parameter& parameter = heading_.parameters[position];
    const std::string annotation = normalized(parameter.annotation);
    const auto* known =
        std::ranges::find_if(kTypes, [&](const auto& each) { return each.first == annotation; });
    if (known == kTypes.end()) {
      source_.fail(parameter.name.offset,
                   "annotate {} as torch.Tensor, torch.Tensor | None, list[torch.Tensor], int, "
                   "float or bool",
                   quote(parameter.name.text));
    }
    const std::string_view type = known->second;
    const bool is_tensor = type.starts_with("Tensor");
    const bool named = std::ranges::any_of(
        heading_.mutated, [&](const Token& each) { return unquoted(each) == parameter.name.text; });
    if (named && !is_tensor) {
      source_.fail(parameter.name.offset, "{} is in `mutates_args`, but is no tensor",
                   quote(parameter.name.text));
    }
    const bool written = named || (is_tensor && heading_.mutates_all);
    return text("{} {}{}",
                written ? text("Tensor(a{}!){}", position, type.substr(6)) : std::string(type),
                parameter.name.text, default_of(parameter, type));
  }

  std::string default_of(const Heading::Parameter& parameter, std::string_view type) const {
    if (!parameter.default_value) {
      return "";
    }
    const auto* number = std::get_if<Scalar>(&*parameter.default_value);
    const std::string_view fitting = number == nullptr                      ? "Tensor?"
                                     : number->category() == Category::Bool ? "bool"
                                     : number->is_float()                   ? "float"
                                                                            : "SymInt";
    if (type == "float" && fitting == "SymInt") {
      source_.fail(parameter.name.offset,
                   "write the default of {} with a decimal point: PyTorch would pass an int",
                   quote(parameter.name.text));
    }
    if (type != fitting) {
      source_.fail(parameter.name.offset, "the default of {} does not fit its type",
                   quote(parameter.name.text));
    }
    return "=" + (number != nullptr ? to_string(*number) : "None");
  }

  std::string returns() const {
    const std::string annotation = normalized(heading_.return_annotation);
    if (annotation == "None" || annotation == "Tensor" || annotation == "list[Tensor]") {
      return annotation == "None" ? "()" : annotation == "Tensor" ? "Tensor" : "Tensor[]";
    }
    std::string tensors = "Tensor,Tensor";
    for (auto commas = std::ranges::count(annotation, ','); commas > 1; --commas) {
      tensors += ",Tensor";
    }
    if (annotation != text("tuple[{}]", tensors)) {
      source_.fail(heading_.return_annotation.empty() ? heading_.name.offset
                                                      : heading_.return_annotation.front().offset,
                   "annotate the result with `->` and None, torch.Tensor, list[torch.Tensor], or a "
                   "tuple[...] of two or more tensors");
    }
    return text("({})", tensors);
  }

  const Source& source_;
  const Heading& heading_;
  const std::vector<std::string_view>& imported_;
};

bool is_qualified_name(std::string_view name) {
  const size_t colons = name.find("::");
  const auto is_word = [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, is_name_character);
  };
  return colons != std::string_view::npos && is_word(name.substr(0, colons)) &&
         is_word(name.substr(colons + 2)) && !name.starts_with("aten::");
}

}  // namespace

Heading parse_heading(Lexer& lexer) { return HeadingParser(lexer).parse(); }

std::shared_ptr<const Operator> infer_operator(const Source& source, const Heading& heading,
                                               const std::vector<std::string_view>& imported) {
  if (!is_qualified_name(heading.target)) {
    source.fail(heading.target_offset,
                R"(an operator's name has a namespace of its own, as in "mylib::scale")");
  }
  if (heading.parameters.size() > kMaxOperatorParameters) {
    source.fail(heading.name.offset, "an operator has at most {} parameters",
                kMaxOperatorParameters);
  }
  const std::string schema = SchemaWriter(source, heading, imported).write();
  try {
    return make_custom_operator(schema);
  } catch (const InputError& error) {
    source.fail(heading.target_offset, "{}", error.what());
  }
}

// PyTorch leaves out the trailing arguments that equal the operator's defaults.
void check_fake_heading(const Source& source, const Heading& heading, const Operator& op) {
  const std::vector<Parameter>& parameters = op.schema.parameters;
  if (heading.parameters.size() != parameters.size()) {
    source.fail(heading.name.offset, "the fake must take the {} parameters of {}",
                parameters.size(), op.schema.text);
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    std::optional<Argument> given = heading.parameters[i].default_value;
    if (auto* number = given ? std::get_if<Scalar>(&*given) : nullptr) {
      *number = number_for(parameters[i], *number);
    }
    if (parameters[i].default_value && given != parameters[i].default_value) {
      source.fail(heading.parameters[i].name.offset, "the fake must repeat the defaults of {}",
                  op.schema.text);
    }
  }
}

}  // namespace viewsmith::syntax
