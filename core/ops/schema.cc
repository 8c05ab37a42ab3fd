#include "core/ops/schema.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "core/errors.h"

namespace viewsmith {
namespace {

struct TypeName {
  std::string_view name;
  ParameterType type;
  std::optional<ParameterType> list;
};

constexpr std::array<TypeName, 12> kTypeNames{{
    {"Tensor", ParameterType::Tensor, ParameterType::TensorList},
    {"Scalar", ParameterType::Scalar, ParameterType::ScalarList},
    {"int", ParameterType::Int, ParameterType::IntList},
    {"SymInt", ParameterType::Int, ParameterType::IntList},
    {"float", ParameterType::Float, std::nullopt},
    {"bool", ParameterType::Bool, std::nullopt},
    {"str", ParameterType::String, std::nullopt},
    {"ScalarType", ParameterType::DType, std::nullopt},
    {"Layout", ParameterType::Layout, std::nullopt},
    {"Device", ParameterType::Device, std::nullopt},
    {"MemoryFormat", ParameterType::MemoryFormat, std::nullopt},
    {"Function", ParameterType::Function, std::nullopt},
}};

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view source) : source_(source) {}

  Schema parse() {
    Schema schema;
    accept("aten::");
    schema.text = source_.substr(position_);
    schema.name = word("an operator name");
    if (accept("::")) {
      schema.name += "::" + word("an operator name");
    }
    schema.overload = accept(".") ? word("an overload name") : "default";
    parameters(schema);
    expect("->");
    returns(schema);
    if (!rest().empty()) {
      refuse("the end of the schema");
    }
    return schema;
  }

 private:
  void parameters(Schema& schema) {
    expect("(");
    if (accept(")")) {
      return;
    }
    bool keyword_only = false;
    do {
      if (!keyword_only && accept("*")) {
        keyword_only = true;
        expect(",");
      }
      Parameter parameter = type();
      parameter.keyword_only = keyword_only;
      parameter.name = word("a parameter name");
      if (schema.find(parameter.name)) {
        position_ -= parameter.name.size();
        refuse("a name that no other parameter has");
      }
      if (accept("=")) {
        parameter.default_value = default_value(parameter);
      }
      schema.parameters.push_back(std::move(parameter));
    } while (accept(","));
    expect(")");
  }

  void returns(Schema& schema) {
    const bool tuple = accept("(");
    if (tuple && accept(")")) {
      return;
    }
    do {
      schema.returns.push_back(type());
      schema.returns.back().name = optional_word();
    } while (tuple && accept(","));
    if (tuple) {
      expect(")");
    }
  }

  Parameter type() {
    const std::string name = word("a type");
    const auto* known = std::find_if(kTypeNames.begin(), kTypeNames.end(),
                                     [&](const TypeName& each) { return each.name == name; });
    if (known == kTypeNames.end()) {
      position_ -= name.size();
      refuse("a known type");
    }
    Parameter parameter;
    parameter.type = known->type;
    if (known->type == ParameterType::Tensor && accept("(")) {
      parameter.alias = alias();
    }
    if (known->type == ParameterType::Tensor && accept("?[]")) {
      parameter.type = ParameterType::OptionalTensorList;
    } else if (known->list && accept("[")) {
      parameter.type = *known->list;
      parameter.takes_lone_int = optional_word() == "1" && name == "int";  // but not SymInt[1]
      expect("]");
    }
    parameter.optional = accept("?");
    return parameter;
  }

  AliasInfo alias() {
    AliasInfo info;
    if (rest().empty() || std::islower(static_cast<unsigned char>(rest().front())) == 0) {
      refuse("a letter for the alias set");
    }
    info.set = alias_set(optional_word());
    info.written = accept("!");
    info.escapes = accept("->");
    if (info.escapes) {
      expect("*");
    }
    expect(")");
    return info;
  }

  // PyTorch calls the sets of a custom operator a0, a1 and so on. Each gets a code below 'a'.
  char alias_set(const std::string& name) {
    if (name.size() == 1) {
      return name.front();
    }
    const auto code = std::find(long_sets_.begin(), long_sets_.end(), name) - long_sets_.begin();
    if (code + 1 == 'a') {
      refuse("fewer alias sets");
    }
    if (code == std::ssize(long_sets_)) {
      long_sets_.push_back(name);
    }
    return static_cast<char>(code + 1);
  }

  Argument default_value(const Parameter& parameter) {
    if (parameter.optional && accept("None")) {
      return None{};
    }
    switch (parameter.type) {
      case ParameterType::Int:
        return Scalar(number<int64_t>());
      case ParameterType::Float:
        return Scalar(number<double>());
      case ParameterType::Bool:
      case ParameterType::Scalar:
        return scalar();
      case ParameterType::IntList:
        // `int[2] padding=0` has one number for every dimension.
        return rest().starts_with('[') ? integers() : Dims(1, number<int64_t>());
      case ParameterType::String:
        return quoted();
      case ParameterType::MemoryFormat:
        if (accept("0") || accept("contiguous_format")) {
          return MemoryFormat::Contiguous;
        }
        break;
      default:
        break;
    }
    refuse("a default that fits the type");
  }

  Scalar scalar() {
    if (accept("True")) {
      return true;
    }
    if (accept("False")) {
      return false;
    }
    const std::string_view token = rest().substr(0, rest().find_first_of(",)"));
    return token.find_first_of(".e") == std::string_view::npos ? Scalar(number<int64_t>())
                                                               : Scalar(number<double>());
  }

  Dims integers() {
    Dims values;
    expect("[");
    while (!accept("]")) {
      if (!values.empty()) {
        expect(",");
      }
      values.push_back(number<int64_t>());
    }
    return values;
  }

  std::string quoted() {
    const std::string_view quote = accept("'") ? "'" : "\"";
    if (quote != "'") {
      expect(quote);
    }
    const size_t start = position_;
    position_ = std::min(source_.find(quote, start), source_.size());
    std::string content(source_.substr(start, position_ - start));
    expect(quote);
    return content;
  }

  template <class T>
  T number() {
    const std::string_view digits = rest();
    T value{};
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value);
    if (problem != std::errc{}) {
      refuse("a number");
    }
    position_ += static_cast<size_t>(end - digits.begin());
    return value;
  }

  std::string word(std::string_view what) {
    std::string found = optional_word();
    if (found.empty()) {
      refuse(what);
    }
    return found;
  }

  std::string optional_word() {
    const std::string_view ahead = rest();
    const auto* end = std::find_if(ahead.begin(), ahead.end(), [](unsigned char letter) {
      return std::isalnum(letter) == 0 && letter != '_';
    });
    position_ += static_cast<size_t>(end - ahead.begin());
    return {ahead.begin(), end};
  }

  bool accept(std::string_view token) {
    const bool found = rest().starts_with(token);
    position_ += found ? token.size() : 0;
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      refuse(text("`{}`", token));
    }
  }

  // What is left to read, after any spaces.
  std::string_view rest() {
    position_ = std::min(source_.find_first_not_of(' ', position_), source_.size());
    return source_.substr(position_);
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail<InputError>("column {} of the schema `{}`: expected {}", position_ + 1, source_, expected);
  }

  std::string_view source_;
  size_t position_ = 0;
  std::vector<std::string> long_sets_;
};

}  // namespace

bool Schema::is_mutable() const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const Parameter& parameter) { return parameter.alias.written; });
}

Schema parse_schema(std::string_view source) { return SchemaParser(source).parse(); }

}  // namespace viewsmith
