// Passes on `main`.

#include "core/program/callers.h"

#include <algorithm>
#include <set>

#include "core/ops/caller.h"
#include "fuzz/minimizer/call_plans.h"
#include "fuzz/minimizer/caller_surgery.h"
#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

void propose_for_main(Proposals& proposals, uint64_t key, std::function<bool(Program&)> apply) {
  proposals.add(Proposals::key("main", key), [apply = std::move(apply)](Program& program) {
    return program.has_main() && apply(program);
  });
}

void propose_in_main(Proposals& proposals, ValueId id, uint64_t key,
                     std::function<bool(Statement&, Function&)> apply) {
  propose_for_main(proposals, Proposals::key("statement", id, key),
                   [id, apply = std::move(apply)](Program& program) {
                     Statement* statement = find_statement(program.inputs(), id);
                     return statement != nullptr && apply(*statement, program.inputs());
                   });
}

// What `main` saw of an argument as one of its outputs, `forward` can show by returning it.
bool replace_by_call(Program& program, size_t call, bool returns_parameters) {
  if (call >= forward_calls(program).size()) {
    return false;
  }
  program = call_alone(program, call);
  Function& forward = program.forward();
  if (returns_parameters) {
    forward.returns.insert(forward.returns.end(), forward.parameters.begin(),
                           forward.parameters.end());
  }
  const bool is_plain = call == 0 && !makes_leaves(program);
  return is_plain || replan_inputs(program, [](InputPlan& plan) {
           for (PlannedInput& input : plan.inputs) {
             input.requires_grad = input.is_leaf = false;
           }
           return true;
         });
}

bool drop_ignored_results(Program& program) {
  Function& main = program.inputs();
  drop_idle_statements(main);
  std::set<ValueId> calls;
  std::set<int64_t> taken;
  for (const Statement& statement : main.body) {
    if (calls_forward(statement)) {
      calls.insert(id_of(statement));
    } else if (statement.call() == nullptr && calls.contains(statement.operands[0])) {
      taken.insert(std::get<Item>(statement.action).index);
    }
  }
  std::vector<ValueId> returns;
  returns.reserve(taken.size());
  for (const int64_t index : taken) {
    returns.push_back(program.forward().returns[index]);
  }
  program.forward().returns = std::move(returns);
  return true;
}

void propose_focus(Proposals& proposals) {
  const std::vector<ValueId>& returns = proposals.program.inputs().returns;
  const auto index = static_cast<size_t>(proposals.focus.index);
  std::vector<ValueId> kept;
  if (proposals.focus.part == Place::Part::Output && index < returns.size()) {
    kept.push_back(returns[index]);
  }
  for (const bool thorough : {true, false}) {
    propose_for_main(proposals, Proposals::key("focus", thorough), [=](Program& program) {
      std::erase_if(program.inputs().returns,
                    [&](ValueId value) { return std::ranges::count(kept, value) == 0; });
      return !thorough || drop_ignored_results(program);
    });
  }
}

void propose_for_backward(Proposals& proposals, ValueId id, const Backward& now) {
  const auto propose = [&](uint64_t key, const std::function<void(Backward&, ValueId)>& change) {
    propose_in_main(proposals, id, key, [change](Statement& statement, Function& main) {
      std::optional<Backward> backward = Backward::of(statement);
      if (backward) {
        const ValueId gone = main.add_value();
        change(*backward, gone);
        backward->store(statement);
        remove_from_main(main, {gone});
      }
      return backward.has_value();
    });
  };
  for (const auto list : {&Backward::roots, &Backward::leaves}) {
    const bool is_roots = list == &Backward::roots;
    for (const ValueId value : now.*list) {
      propose(Proposals::key("only", is_roots, value), [=](Backward& backward, ValueId gone) {
        std::ranges::replace_if(backward.*list, [&](ValueId each) { return each != value; }, gone);
      });
    }
    for (size_t i = 0; i < (now.*list).size(); ++i) {
      const ValueId value = (now.*list)[i];
      propose(Proposals::key("without", is_roots, value, i), [=](Backward& backward, ValueId gone) {
        if (const auto found = std::ranges::find(backward.*list, value);
            found != (backward.*list).end()) {
          *found = gone;
        }
      });
    }
  }
  propose(Proposals::key("frees"), [](Backward& each, ValueId) { each.retains_graph = false; });
}

// The same with counting values, in the dtype that it has or as float32.
void propose_counting(Proposals& proposals, ValueId id) {
  for (const bool as_float32 : {true, false}) {
    propose_in_main(proposals, id, Proposals::key("count up", as_float32),
                    [=](Statement& statement, Function&) {
                      const Call& old = *statement.call();
                      const DType own = old.get<DType>("dtype");
                      const DType dtype = as_float32 && is_float(own) ? DType::Float32 : own;
                      std::vector<Scalar> values;
                      for (int64_t i = 0; i < numel(old.get<Dims>("size")); ++i) {
                        const Scalar value = counting_value(dtype, i);
                        values.push_back(is_float(dtype) ? Scalar(value.real()) : value);
                      }
                      replace_call(statement, BoundCall<ValueId>(*old.op, std::move(values),
                                                                 old.get<Dims>("size"), dtype));
                      return true;
                    });
  }
}

void propose_for_statement(Proposals& proposals, const Statement& statement) {
  const ValueId id = id_of(statement);
  const Operator& op = *statement.call()->op;
  const auto propose = [&](uint64_t key, std::function<bool(Statement&, Function&)> apply) {
    propose_in_main(proposals, id, key, std::move(apply));
  };
  if (is_leaf(statement)) {
    propose(Proposals::key("literal"), [](Statement& leaf, Function&) {
      leaf.action = without_grad(*leaf.call());
      return true;
    });
  } else if (!is_pure(statement)) {
    propose(Proposals::key("drop"), [id](Statement&, Function& main) {
      remove_from_main(main, {id});
      return true;
    });
  }
  for (const ValueId operand : op.in_table() ? statement.operands : Handles<ValueId>()) {
    propose(Proposals::key("bypass", operand), [=](Statement&, Function& main) {
      replace_uses(main, id, operand);
      remove_from_main(main, {id});
      return true;
    });
  }
  if (statement.mode != GradMode::Enabled) {
    propose(Proposals::key("leave block"), [](Statement& each, Function&) {
      each.mode = GradMode::Enabled;
      return true;
    });
  }
  if (is_table_write(statement)) {
    const ValueId target = statement.operands[written_slots(*statement.call()).front()];
    propose(Proposals::key("increment"), [target](Statement& write, Function&) {
      replace_call(write, BoundCall<ValueId>(aten<"add_.Tensor">(), target, 1));
      return true;
    });
  }
}

}  // namespace

void drop_caller(Proposals& proposals) {
  if (!proposals.program.has_main()) {
    return;
  }
  const size_t calls = proposals.record.calls.size();
  for (size_t call = 0; call < calls; ++call) {
    for (const bool returns_parameters : {false, true}) {
      propose_for_main(
          proposals, Proposals::key("alone", call, returns_parameters),
          [=](Program& program) { return replace_by_call(program, call, returns_parameters); });
    }
  }
  propose_for_main(proposals, Proposals::key("no leaves"), drop_leaves);
  propose_for_main(proposals, Proposals::key("no backward"), drop_backward_passes);
  for (size_t call = 0; calls > 1 && call < calls; ++call) {
    propose_for_main(proposals, Proposals::key("only call", call, calls),
                     [call](Program& program) { return keep_only_call(program, call); });
  }
  propose_for_main(proposals, Proposals::key("no writes"), drop_callers_writes);
  propose_focus(proposals);
  for (const Statement& statement : proposals.program.inputs().body) {
    if (const std::optional<Backward> backward = Backward::of(statement)) {
      propose_for_backward(proposals, id_of(statement), *backward);
    }
  }
  propose_for_main(proposals, Proposals::key("ignored results"), drop_ignored_results);
}

void simplify_caller(Proposals& proposals) {
  if (!proposals.program.has_main()) {
    return;
  }
  const Function& main = proposals.program.inputs();
  propose_for_main(proposals, Proposals::key("tuple"), [](Program& program) {
    return std::exchange(program.forward().returns_bare, false);
  });
  propose_for_main(proposals, Proposals::key("as at first"), call_as_at_first);
  for (const ValueId value : main.returns) {
    propose_for_main(proposals, Proposals::key("output", value), [value](Program& program) {
      std::vector<ValueId>& left = program.inputs().returns;
      const auto found = std::ranges::find(left, value);
      const bool is_there = found != left.end();
      left.erase(found, is_there ? found + 1 : found);
      return is_there;
    });
  }
  const Statement* first_call = nullptr;
  for (const Statement& statement : main.body) {
    if (statement.call() != nullptr) {
      propose_for_statement(proposals, statement);
    }
    if (!calls_forward(statement)) {
      continue;
    }
    for (size_t i = 0; first_call != nullptr && i < statement.operands.size(); ++i) {
      const ValueId own = statement.operands[i];
      const ValueId first = first_call->operands[i];
      propose_in_main(proposals, id_of(statement), Proposals::key("pass again", own),
                      [=](Statement&, Function& changed) {
                        replace_uses(changed, own, first);
                        return true;
                      });
    }
    first_call = first_call != nullptr ? first_call : &statement;
  }
}

void simplify_callers_values(Proposals& proposals) {
  for (const Statement& statement : proposals.program.inputs().body) {
    if (proposals.program.has_main() && statement.call() != nullptr &&
        spells_values(*statement.call()->op)) {
      propose_counting(proposals, id_of(statement));
    }
  }
}

}  // namespace viewsmith::minimizer
