#include "core/program/program.h"

#include <utility>

namespace viewsmith {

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
  body.push_back({Item{index}, {list}, result, {}});
  return result;
}

void Function::add_effect(BoundCall<ValueId> bound) {
  body.push_back({std::move(bound.call), std::move(bound.tensors), std::nullopt, {}});
}

Program::Program() {
  inputs().name = "inputs";
  forward().name = "forward";
}

void drop_dead_statements(Function& function) {
  std::vector<bool> used(function.value_names.size());
  for (const ValueId value : function.returns) {
    used[index_of(value)] = true;
  }
  std::vector<Statement>& body = function.body;
  auto first_kept = body.end();
  for (auto statement = body.end(); statement != body.begin();) {
    --statement;
    if (statement->result && !used[index_of(*statement->result)]) {
      statement->result.reset();
    }
    const Call* call = statement->call();
    if (!statement->result && (call == nullptr || call->op->form == Form::Pure)) {
      continue;
    }
    for (const ValueId operand : statement->operands) {
      used[index_of(operand)] = true;
    }
    if (--first_kept != statement) {
      *first_kept = std::move(*statement);
    }
  }
  body.erase(body.begin(), first_kept);
}

}  // namespace viewsmith
