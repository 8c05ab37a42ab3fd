#include "fuzz/minimizer/unrolling.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/input_plan.h"

namespace viewsmith::minimizer {
namespace {

constexpr int kMostUnrolled = 8;

// Null unless it calls `op`, with its tensors spelled out.
Statement* find_call_of(const Operator& op, Program& program, ValueId id) {
  Statement* statement = find_statement(program.forward(), id);
  const Call* call = statement != nullptr ? statement->call() : nullptr;
  return call != nullptr && call->op == &op &&
                 std::holds_alternative<TensorSlots>(call->arguments.back())
             ? statement
             : nullptr;
}

// Makes `function` pass what it returns on to `next`, and return what that does.
bool chain_on(Function& function, const Function& next) {
  if (function.returns.size() != next.parameters.size()) {
    return false;
  }
  std::vector<ValueId> names(next.value_names.size());
  for (size_t i = 0; i < next.parameters.size(); ++i) {
    names[index_of(next.parameters[i])] = function.returns[i];
  }
  const auto rename = [&](ValueId& value) { value = names[index_of(value)]; };
  for (Statement statement : next.body) {
    std::ranges::for_each(statement.operands, rename);
    ValueId& name = names[index_of(id_of(statement))];
    statement.result = name = function.add_value();
    function.body.push_back(std::move(statement));
  }
  function.returns = next.returns;
  std::ranges::for_each(function.returns, rename);
  return true;
}

std::optional<Function> rounds_of(const Program& program, const Statement& loop, int rounds) {
  Function all;
  for (size_t i = 0; i < loop.operands.size(); ++i) {
    all.parameters.push_back(all.add_value());
  }
  all.returns = all.parameters;
  for (int round = 0; round < rounds; ++round) {
    if (!chain_on(all, program.at(loop.call()->get<FunctionRef>("body_fn")))) {
      return std::nullopt;
    }
  }
  return all;
}

// What `cond_fn` says after so many rounds.
std::optional<bool> goes_on_after(Program program, ValueId id, int rounds) {
  const Statement& loop = *find_statement(program.forward(), id);
  std::optional<Function> test = rounds_of(program, loop, rounds);
  if (!test || !chain_on(*test, program.at(loop.call()->get<FunctionRef>("cond_fn")))) {
    return std::nullopt;
  }
  Function& forward = program.forward();
  forward.body.resize(static_cast<size_t>(&loop - forward.body.data()) + 1);
  forward.returns = {forward.add_item(id, 0)};
  if (!replace_by_function(program, id, std::move(*test))) {
    return std::nullopt;
  }
  const std::optional<ObservedTensor> seen =
      value_before(program, forward.returns.front(), forward.body.size());
  return seen && seen->layout.numel() == 1 ? std::optional(seen->value(0).truth()) : std::nullopt;
}

}  // namespace

bool unroll(Program& program, ValueId id, int rounds) {
  const Statement* loop = find_call_of(while_operator(), program, id);
  std::optional<Function> all = loop != nullptr ? rounds_of(program, *loop, rounds) : std::nullopt;
  if (!all) {
    return false;
  }
  for (ValueId& result : rounds == 0 ? std::span(all->returns) : std::span<ValueId>()) {
    result = all->add_call(BoundCall<ValueId>(aten<"clone.default">(), result));
  }
  return replace_by_function(program, id, std::move(*all));
}

bool unroll_fully(Program& program, ValueId id) {
  if (find_call_of(while_operator(), program, id) == nullptr) {
    return false;
  }
  for (int rounds = 0; rounds <= kMostUnrolled; ++rounds) {
    const std::optional<bool> goes_on = goes_on_after(program, id, rounds);
    if (!goes_on || !*goes_on) {
      return goes_on && unroll(program, id, rounds);
    }
  }
  return false;
}

bool drop_carried(Program& program, ValueId id, size_t position) {
  Statement* loop = find_call_of(while_operator(), program, id);
  if (loop == nullptr || position >= loop->operands.size()) {
    return false;
  }
  const int64_t count = std::ssize(loop->operands);
  const auto dropped = static_cast<int64_t>(position);
  Call& call = std::get<Call>(loop->action);
  for (const FunctionRef part : functions_named_by(call)) {
    Function& function = program.functions[part.position];
    const int64_t results = function.returns_bare ? 1 : count;
    if (std::ssize(function.parameters) != count || std::ssize(function.returns) != results) {
      return false;
    }
    if (!function.returns_bare) {
      function.returns.erase(function.returns.begin() + dropped);
    }
    const size_t kept = function.returns.size();
    remove_statements(function, {function.parameters[position]}, {});
    function.parameters.erase(function.parameters.begin() + dropped);
    if (function.returns.size() != kept) {
      return false;
    }
  }
  auto& slots = std::get<TensorSlots>(call.arguments.back()).slots;
  slots.erase(slots.begin() + dropped);
  renumber_slots(*loop);
  std::vector<ValueId> takers;
  for (Statement& statement : program.forward().body) {
    auto* item = std::get_if<Item>(&statement.action);
    if (item == nullptr || statement.operands[0] != id) {
      continue;
    }
    const int64_t index = item->index < 0 ? item->index + count : item->index;
    if (index == dropped) {
      takers.push_back(id_of(statement));
    }
    *item = {index > dropped ? index - 1 : index};
  }
  remove_statements(program.forward(), takers, {});
  return true;
}

bool inline_method(Program& program, ValueId id) {
  const Statement* call = find_call_of(apply_operator(), program, id);
  if (call == nullptr) {
    return false;
  }
  Function forward = program.at(call->call()->get<FunctionRef>("forward"));
  std::erase_if(forward.body, [](const Statement& statement) {
    return statement.call() != nullptr && uses_context(*statement.call()->op);
  });
  return replace_by_function(program, id, std::move(forward));
}

}  // namespace viewsmith::minimizer
