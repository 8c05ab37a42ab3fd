#include "core/program/program.h"

#include <unordered_set>
#include <utility>

#include "core/ops/higher_order.h"
#include "core/program/interpreter.h"
#include "core/program/syntax/names.h"

namespace viewsmith {
namespace {

// From the call that made the list, or from another item of it, whichever is nearer the end.
int64_t leading_nones_of(const std::vector<Statement>& body, ValueId list) {
  for (auto statement = body.rbegin(); statement != body.rend(); ++statement) {
    const Call* call = statement->call();
    if (call == nullptr && statement->operands[0] == list) {
      return std::get<Item>(statement->action).leading_nones;
    }
    if (call != nullptr && statement->result == list) {
      return leading_nones(*call);
    }
  }
  return 0;
}

const Function* find_function_of(const Program& program, const Operator& op, bool is_fake) {
  for (const Function& function : program.functions) {
    if (function.op.get() == &op && function.is_fake == is_fake) {
      return &function;
    }
  }
  return nullptr;
}

}  // namespace

ValueId Function::add_value(std::string value_name) {
  value_names.push_back(std::move(value_name));
  return static_cast<ValueId>(value_names.size() - 1);
}

ValueId Function::add_call(BoundCall<ValueId> bound, std::string value_name) {
  const ValueId result = add_value(std::move(value_name));
  body.push_back({std::move(bound.call), std::move(bound.tensors), result, {}});
  return result;
}

ValueId Function::add_item(ValueId list, int64_t index, std::string value_name) {
  const ValueId result = add_value(std::move(value_name));
  body.push_back({Item{index, 0, leading_nones_of(body, list)}, {list}, result, {}});
  return result;
}

void Function::add_effect(BoundCall<ValueId> bound) {
  body.push_back({std::move(bound.call), std::move(bound.tensors), std::nullopt, {}});
}

Program::Program() {
  inputs().name = "inputs";
  forward().name = "forward";
}

FunctionRef Program::add_function(Function function) {
  std::unordered_set<std::string_view> taken{"inputs", kMain};
  for (const Function& other : functions) {
    taken.insert(other.name);
  }
  const std::string stem = syntax::is_function_name(function.name) ? function.name : "function";
  function.name = stem;
  for (int64_t count = 1; taken.contains(function.name); ++count) {
    function.name = text("{}_{}", stem, count);
  }
  functions.insert(functions.end() - 2, std::move(function));
  return {static_cast<int32_t>(functions.size()) - 3};
}

const Function* Program::find_body(const Operator& op) const {
  return find_function_of(*this, op, /*is_fake=*/false);
}

const Function* Program::find_fake(const Operator& op) const {
  return find_function_of(*this, op, /*is_fake=*/true);
}

Scalar number_for(const Parameter& parameter, const Scalar& number) {
  switch (parameter.type) {
    case ParameterType::Bool:
      return number.truth();
    case ParameterType::Int:
      return number.integer();
    case ParameterType::Float:
      return number.real();
    default:
      return number;
  }
}

}  // namespace viewsmith
