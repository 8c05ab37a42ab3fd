#include "fuzz/minimizer/call_plans.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/ops/caller.h"
#include "core/program/callers.h"
#include "fuzz/minimizer/caller_surgery.h"

namespace viewsmith::minimizer {
namespace {

Statement& call_in(Program& program, size_t call) {
  return program.inputs().body[forward_calls(program).at(call)];
}

// Whether it comes from an earlier call's results or gradients, which no plan describes.
bool is_fed_back(const Function& main, ValueId value) {
  const std::set<ValueId> ancestors = ancestors_of(main, {&value, 1});
  return std::ranges::any_of(main.body, [&](const Statement& each) {
    return ancestors.contains(id_of(each)) && each.call() != nullptr &&
           each.call()->op->family == Family::Caller && !is_leaf(each);
  });
}

std::vector<WrittenInput> write_before_call(Program& program, size_t call, const InputPlan& plan) {
  std::vector<Statement>& body = program.inputs().body;
  const auto position = static_cast<ptrdiff_t>(forward_calls(program).at(call));
  const ptrdiff_t old_length = std::ssize(body);
  std::vector<WrittenInput> written = write_plan(program.inputs(), plan);
  std::rotate(body.begin() + position, body.begin() + old_length, body.end());
  return written;
}

// A backward pass goes on asking for the old leaves, until they are found to be idle.
void rename_after_call(Program& program, size_t call, const std::map<ValueId, ValueId>& heirs) {
  const auto rename = [&](ValueId& value) {
    const auto heir = heirs.find(value);
    value = heir != heirs.end() ? heir->second : value;
  };
  Function& main = program.inputs();
  for (Statement& statement : std::span(main.body).subspan(forward_calls(program).at(call) + 1)) {
    if (std::optional<Backward> backward = Backward::of(statement)) {
      std::ranges::for_each(backward->roots, rename);
      backward->store(statement);
    } else {
      std::ranges::for_each(statement.operands, rename);
    }
  }
  std::ranges::for_each(main.returns, rename);
}

// `old` is the call as it was, in `old_main`. The arguments in `kept` stay as they are now.
void install_plan(Program& program, size_t call, const InputPlan& plan, const Function& old_main,
                  const Statement& old, const std::set<ValueId>& kept) {
  const std::vector<WrittenInput> written = write_before_call(program, call, plan);
  std::map<ValueId, ValueId> heirs;
  for (size_t i = 0; i < written.size(); ++i) {
    const ValueId argument = old.operands[i];
    if (kept.contains(argument) || is_fed_back(old_main, argument)) {
      continue;
    }
    const auto& [tensor, base, leaf] = written[i];
    call_in(program, call).operands[i] = heirs[argument] = tensor;
    const std::set<ValueId> ancestors = ancestors_of(old_main, {&argument, 1});
    for (const Statement& each : old_main.body) {
      if (ancestors.contains(id_of(each))) {
        heirs.try_emplace(id_of(each), is_leaf(each) ? leaf.value_or(base) : base);
      }
    }
    if (leaf) {
      add_leaf(program.inputs(), *leaf, &ancestors);
    }
  }
  rename_after_call(program, call, heirs);
}

}  // namespace

Program set_up_of_call(const Program& program, size_t call) {
  const std::vector<size_t> calls = forward_calls(program);
  Program alone = program;
  Function& main = alone.inputs();
  main.body.resize(calls.at(call) + 1);
  main.returns.clear();
  Handles<ValueId>& arguments = main.body.back().operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_fed_back(program.inputs(), arguments[i])) {
      arguments[i] = main.body[calls.front()].operands[i];
    }
  }
  keep_only_call(alone, call);
  drop_backward_passes(alone);
  alone.forward().body.clear();
  alone.forward().returns.clear();
  alone.forward().returns_bare = false;
  return alone;
}

bool replan_calls(Program& program, const std::function<bool(InputPlan&)>& change,
                  std::optional<size_t> only) {
  const std::vector<size_t> calls = forward_calls(program);
  std::map<size_t, InputPlan> plans;
  for (size_t call = 0; call < calls.size(); ++call) {
    if (only.value_or(call) == call) {
      std::optional<InputPlan> plan = read_inputs(program, call);
      if (!plan || !change(*plan)) {
        return false;
      }
      plans[call] = std::move(*plan);
    }
  }
  const Function old = program.inputs();
  // An object that is passed again is still passed again.
  std::set<ValueId> passed;
  for (const auto& [call, plan] : plans) {
    const Statement& statement = old.body[calls[call]];
    install_plan(program, call, plan, old, statement, passed);
    passed.insert(statement.operands.begin(), statement.operands.end());
  }
  refit_main(program);
  return !plans.empty();
}

void append_argument(Program& program, size_t call, const InputPlan& plan) {
  const WrittenInput written = write_before_call(program, call, plan).front();
  Statement& statement = call_in(program, call);
  Handles<ValueId> arguments = statement.operands;
  arguments.push_back(written.tensor);
  replace_call(statement, BoundCall<ValueId>(*statement.call()->op, arguments));
  if (written.leaf) {
    add_leaf(program.inputs(), *written.leaf, nullptr);
  }
}

bool call_as_at_first(Program& program) {
  const std::optional<InputPlan> first = read_inputs(program, 0);
  const auto take_first = [&](InputPlan& plan) {
    plan = *first;
    return true;
  };
  const size_t count = forward_calls(program).size();
  for (size_t call = 1; first && call < count; ++call) {
    if (!replan_calls(program, take_first, call)) {
      return false;
    }
  }
  return first && count > 1;
}

}  // namespace viewsmith::minimizer
