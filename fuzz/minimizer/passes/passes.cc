#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {

void Proposals::add_for(ValueId id, uint64_t key, std::function<bool(Statement&, Program&)> apply) {
  add(Proposals::key("statement", id, key), [id, apply = std::move(apply)](Program& changed) {
    Statement* statement = find_statement(changed.forward(), id);
    return statement != nullptr && apply(*statement, changed);
  });
}

void Proposals::add_for_input(ValueId parameter, size_t call, uint64_t key,
                              std::function<bool(InputPlan&, PlannedInput&)> apply) {
  add(Proposals::key("input", parameter, call, key),
      [parameter, call, apply = std::move(apply)](Program& changed) {
        return replan_inputs(
            changed,
            [&](InputPlan& plan) {
              PlannedInput* input = plan.find(parameter);
              return input != nullptr && apply(plan, *input);
            },
            call);
      });
}

std::vector<Call*> calls_after_set_up(Program& program) {
  std::vector<Call*> calls;
  for (Function& function : program.functions) {
    for (Statement& statement : function.body) {
      Call* call = std::get_if<Call>(&statement.action);
      if (call != nullptr && call->op != &literal_operator() && &function != &program.inputs()) {
        calls.push_back(call);
      }
    }
  }
  return calls;
}

std::vector<bool> find_selector_inputs(const Function& forward, const RunRecord& record) {
  std::vector<bool> selectors(first_arguments(record).size());
  for (size_t position = 0; position < forward.body.size(); ++position) {
    const std::vector<TensorState>& operands = record.statements[position].operands;
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      if (!is_selector(forward.body[position], slot)) {
        continue;
      }
      for (size_t i = 0; i < selectors.size(); ++i) {
        selectors[i] = selectors[i] || record.inputs[i].storage == operands[slot].storage;
      }
    }
  }
  return selectors;
}

}  // namespace viewsmith::minimizer
