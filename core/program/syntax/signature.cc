#include "core/program/syntax/signature.h"

#include "core/program/syntax/call_text.h"

namespace viewsmith::syntax {
namespace {

std::string_view annotation_of(const Operator& op, const Parameter& parameter) {
  if (parameter.type == ParameterType::Tensor) {
    return parameter.optional ? "torch.Tensor | None" : "torch.Tensor";
  }
  if (!parameter.optional && !parameter.keyword_only) {
    switch (parameter.type) {
      case ParameterType::TensorList:
        return "list[torch.Tensor]";
      case ParameterType::Int:
        return "int";
      case ParameterType::Float:
        return "float";
      case ParameterType::Bool:
        return "bool";
      default:
        break;
    }
  }
  fail<LimitError>("a program cannot define {}: it has no annotation for `{}`", op.schema.text,
                   parameter.name);
}

std::string returns_of(const Operator& op) {
  const std::vector<Parameter>& returns = op.schema.returns;
  std::string listed;
  append_separated(listed, returns, [&](const Parameter& each) { return annotation_of(op, each); });
  if (returns.size() > 1) {
    return text("tuple[{}]", listed);
  }
  return returns.empty() ? "None" : listed;
}

std::string decorator_of(const Function& function) {
  const Schema& schema = function.op->schema;
  if (function.is_fake) {
    return text("@torch.library.register_fake(\"{}\")\n", schema.name);
  }
  std::vector<std::string> written;
  for (const Parameter& parameter : schema.parameters) {
    if (parameter.alias.written) {
      written.push_back(text("\"{}\"", parameter.name));
    }
  }
  std::string listed;
  append_separated(listed, written, [](const std::string& each) { return each; });
  return text("@torch.library.custom_op(\"{}\", mutates_args=({}{}))\n", schema.name, listed,
              written.size() == 1 ? "," : "");
}

std::string declaration_of(const Operator& op, const Parameter& parameter) {
  std::string declaration = text("{}: {}", parameter.name, annotation_of(op, parameter));
  if (parameter.default_value) {
    const auto* number = std::get_if<Scalar>(&*parameter.default_value);
    declaration += " = " + (number != nullptr ? to_string(*number) : "None");
  }
  return declaration;
}

}  // namespace

std::string print_signature(const Function& function, const std::vector<std::string>& names) {
  std::string parameters;
  if (function.name == kMain && function.parameters.empty() && !function.op) {
    return "def main(forward):\n";
  }
  if (!function.op) {
    append_separated(parameters, function.parameters,
                     [&](ValueId value) { return names[index_of(value)]; });
    if (function.method != Method::None) {
      return text("def {}(ctx{}{}):\n", function.method == Method::Forward ? "forward" : "backward",
                  parameters.empty() ? "" : ", ", parameters);
    }
    return text("def {}({}):\n", function.name, parameters);
  }
  const Operator& op = *function.op;
  append_separated(parameters, op.schema.parameters,
                   [&](const Parameter& each) { return declaration_of(op, each); });
  return text("{}def {}({}) -> {}:\n", decorator_of(function), function.name, parameters,
              returns_of(op));
}

}  // namespace viewsmith::syntax
