#include "fuzz/generator/signature.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/ops/custom.h"

namespace viewsmith {
namespace {

std::string free_stem(const Program& program) {
  for (int number = 1;; ++number) {
    std::string stem = text("op{}", number);
    if (std::ranges::none_of(program.functions, [&](const Function& each) {
          return each.name == stem || (each.op && each.op->stem == stem);
        })) {
      return stem;
    }
  }
}

std::string declaration(const Parameter& parameter, size_t position) {
  constexpr size_t kLetters = 26;
  const std::string letter(1, static_cast<char>('a' + position % kLetters));
  const std::string name = position < kLetters ? letter : text("{}{}", letter, position);
  switch (parameter.type) {
    case ParameterType::Int:
      return "int " + name;
    case ParameterType::Float:
      return "float " + name;
    case ParameterType::Bool:
      return "bool " + name;
    default:
      return text("Tensor{}{}{} {}", parameter.alias.written ? text("({}!)", letter) : "",
                  parameter.type == ParameterType::TensorList ? "[]" : "",
                  parameter.optional ? "?" : "", name);
  }
}

std::string declaration(Results results) {
  if (results.as_list) {
    return "Tensor[]";
  }
  std::string tensors;
  for (size_t i = 0; i < results.count; ++i) {
    tensors += i == 0 ? "Tensor" : ", Tensor";
  }
  return results.count == 1 ? tensors : text("({})", tensors);
}

}  // namespace

std::shared_ptr<const Operator> new_operator(const Program& program,
                                             std::span<const Parameter> parameters,
                                             Results results) {
  std::string declared;
  for (size_t i = 0; i < parameters.size(); ++i) {
    declared += (i == 0 ? "" : ", ") + declaration(parameters[i], i);
  }
  return make_custom_operator(
      text("mylib::{}({}) -> {}", free_stem(program), declared, declaration(results)));
}

void add_definition(Program& program, std::shared_ptr<const Operator> op, Function function,
                    bool is_fake) {
  function.name = is_fake ? op->stem + "_fake" : op->stem;
  function.op = std::move(op);
  function.is_fake = is_fake;
  program.add_function(std::move(function));
}

}  // namespace viewsmith
