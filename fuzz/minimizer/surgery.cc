#include "fuzz/minimizer/surgery.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/program/callers.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/caller_surgery.h"

namespace viewsmith::minimizer {
namespace {

// By ValueId: what the returns, the writes and the `kept` statements depend on.
std::vector<bool> find_needed(const Function& function, const std::vector<bool>& kept) {
  std::vector<bool> needed(function.value_names.size());
  for (const ValueId value : function.returns) {
    needed[index_of(value)] = true;
  }
  for (auto statement = function.body.rbegin(); statement != function.body.rend(); ++statement) {
    const size_t id = index_of(id_of(*statement));
    if (needed[id] || !is_pure(*statement) || (id < kept.size() && kept[id])) {
      needed[id] = true;
      for (const ValueId operand : statement->operands) {
        needed[index_of(operand)] = true;
      }
    }
  }
  return needed;
}

std::vector<bool> find_unused(const Function& function) {
  std::vector<bool> unused = find_needed(function, {});
  unused.flip();
  return unused;
}

// Removes the other statements, and gives what is needed.
std::vector<bool> keep_needed(Function& function, const std::vector<bool>& kept) {
  std::vector<bool> needed = find_needed(function, kept);
  std::erase_if(function.body,
                [&](const Statement& statement) { return !needed[index_of(id_of(statement))]; });
  return needed;
}

Function renumbered(const Function& function) {
  std::vector<bool> used(function.value_names.size());
  for (const Statement& statement : function.body) {
    for (const ValueId operand : statement.operands) {
      used[index_of(operand)] = true;
    }
  }
  for (const ValueId value : function.returns) {
    used[index_of(value)] = true;
  }
  Function fresh{.name = function.name,
                 .op = function.op,
                 .is_fake = function.is_fake,
                 .returns_bare = function.returns_bare,
                 .method = function.method,
                 .nones = function.nones};
  std::vector<ValueId> numbers(function.value_names.size());
  for (const ValueId parameter : function.parameters) {
    fresh.parameters.push_back(numbers[index_of(parameter)] = fresh.add_value());
  }
  for (Statement statement : function.body) {
    for (ValueId& operand : statement.operands) {
      operand = numbers[index_of(operand)];
    }
    if (statement.result && (used[index_of(*statement.result)] || is_pure(statement))) {
      statement.result = numbers[index_of(*statement.result)] = fresh.add_value();
    } else {
      statement.result.reset();
    }
    statement.location = {};
    fresh.body.push_back(std::move(statement));
  }
  for (const ValueId value : function.returns) {
    fresh.returns.push_back(numbers[index_of(value)]);
  }
  return fresh;
}

std::string input_name(size_t position) {
  constexpr std::array kLetters{"x", "y", "z", "w"};
  return position < kLetters.size() ? kLetters[position] : text("x{}", position);
}

// Names say what a value of `main` is for.
void name_callers_values(Function& main) {
  const auto name = [&](std::optional<ValueId> value, std::string_view given) {
    if (value) {
      main.value_names[index_of(*value)] = given;
    }
  };
  std::map<ValueId, std::string_view> item_names;
  for (const Statement& statement : main.body) {
    const std::optional<Backward> backward = Backward::of(statement);
    if (is_leaf(statement)) {
      name(statement.result, "leaf");
    } else if (statement.call() == nullptr && item_names.contains(statement.operands[0])) {
      name(statement.result, item_names[statement.operands[0]]);
    } else if (statement.result && (backward || calls_forward(statement))) {
      name(statement.result, backward ? "grads" : returns_list(statement) ? "results" : "result");
      item_names[*statement.result] = backward ? "grad" : "result";
    }
    for (size_t i = 0; backward && i < backward->weights.size(); ++i) {
      name(backward->weights[i], "weight");
    }
  }
  for (const Statement& statement : main.body) {
    for (size_t i = calls_forward(statement) ? statement.operands.size() : 0; i-- > 0;) {
      name(statement.operands[i], input_name(i));
    }
  }
  std::map<std::string, int> counts;
  for (std::string& each : main.value_names) {
    if (const int count = ++counts[each]; count > 1 && !each.empty()) {
      each += text("_{}", count);
    }
  }
}

bool calls_fit_forward(const Program& program) {
  const Function& forward = program.forward();
  const std::vector<size_t> calls = forward_calls(program);
  const auto fits = [&](size_t call) {
    return program.inputs().body[call].operands.size() == forward.parameters.size();
  };
  const auto is_returned_list = [&](const Statement& each) {
    return returns_list(each) && each.result &&
           std::ranges::count(forward.returns, *each.result) > 0;
  };
  return !calls.empty() && std::ranges::all_of(calls, fits) &&
         std::ranges::none_of(forward.body, is_returned_list);
}

enum class BoundAs : uint8_t { No, Tensor, List, Number };

BoundAs kind_of(ParameterType type) {
  return type == ParameterType::Tensor       ? BoundAs::Tensor
         : type == ParameterType::TensorList ? BoundAs::List
                                             : BoundAs::Number;
}

BoundAs kind_named_by(const Argument& argument) {
  return std::holds_alternative<ListSlot>(argument)     ? BoundAs::List
         : std::holds_alternative<NumberSlot>(argument) ? BoundAs::Number
                                                        : BoundAs::Tensor;
}

bool fits_as_list_or_not(const Argument& argument, ParameterType type) {
  const bool is_list =
      std::holds_alternative<TensorSlots>(argument) || std::holds_alternative<ListSlot>(argument);
  return type == ParameterType::TensorList ? is_list : type != ParameterType::Tensor || !is_list;
}

bool binds_what_it_uses(const Function& function) {
  std::vector<BoundAs> bound(function.value_names.size(), BoundAs::No);
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    bound[index_of(function.parameters[i])] =
        function.op ? kind_of(function.op->schema.parameters[i].type) : BoundAs::Tensor;
  }
  const auto kind = [&](ValueId value) {
    return index_of(value) < bound.size() ? bound[index_of(value)] : BoundAs::No;
  };
  for (const Statement& statement : function.body) {
    const Call* call = statement.call();
    if (call == nullptr && kind(statement.operands[0]) != BoundAs::List) {
      return false;
    }
    for (size_t i = 0; call != nullptr && i < call->arguments.size(); ++i) {
      for (const Slot slot : slots_of(call->arguments[i])) {
        if (kind(statement.operands[slot]) != kind_named_by(call->arguments[i])) {
          return false;
        }
      }
    }
    if (statement.result && (call == nullptr || !call->op->schema.returns.empty())) {
      bound[index_of(*statement.result)] =
          returns_list(statement) ? BoundAs::List : BoundAs::Tensor;
    }
  }
  const bool may_return_lists = !function.op || function.op->schema.returns_many();
  return std::ranges::all_of(function.returns, [&](ValueId value) {
    return kind(value) == BoundAs::Tensor || (kind(value) == BoundAs::List && may_return_lists);
  });
}

}  // namespace

Program with_all_results(Program program) {
  for (Function& function : program.functions) {
    for (Statement& statement : function.body) {
      if (!statement.result && (&function != &program.inputs() || program.has_main())) {
        statement.result = function.add_value();
      }
    }
  }
  if (program.has_main()) {
    spell_out_results(program);
  }
  return program;
}

Program tidy(const Program& program) {
  Program tidied;
  tidied.functions = program.functions;
  restore_bare_calls(tidied);
  for (Function& function : tidied.functions) {
    function = renumbered(function);
  }
  for (Function& callee : callees_in(tidied)) {
    for (size_t i = 0; i < callee.parameters.size(); ++i) {
      callee.value_names[index_of(callee.parameters[i])] = input_name(i);
    }
  }
  Function& inputs = tidied.inputs();
  Function& forward = tidied.forward();
  for (const Statement& statement : inputs.body) {
    if (statement.result && statement.operands.empty()) {
      inputs.value_names[index_of(*statement.result)] = "pool";
    }
  }
  for (size_t i = forward.parameters.size(); i-- > 0;) {
    forward.value_names[index_of(forward.parameters[i])] = input_name(i);
    if (!tidied.has_main() && inputs.returns.size() == forward.parameters.size()) {
      inputs.value_names[index_of(inputs.returns[i])] = input_name(i);
    }
  }
  if (tidied.has_main()) {
    name_callers_values(inputs);
  }
  return tidied;
}

ValueId id_of(const Statement& statement) {
  if (!statement.result) {
    throw InternalError("a statement that is worked on has no result");
  }
  return *statement.result;
}

const std::vector<TensorState>& first_arguments(const RunRecord& record) {
  return record.calls.empty() ? record.inputs : record.calls.front().arguments;
}

Statement* find_statement(Function& function, ValueId id) {
  const auto found = std::ranges::find(function.body, std::optional(id), &Statement::result);
  return found == function.body.end() ? nullptr : &*found;
}

bool returns_list(const Statement& statement) {
  const Call* call = statement.call();
  return call != nullptr && (call->op->schema.returns_many() || call->op->schema.returns.empty());
}

bool is_pure(const Statement& statement) {
  const Call* call = statement.call();
  return call == nullptr || (call->op->in_table() && call->op->form == Form::Pure);
}

bool is_table_write(const Statement& statement) {
  return !is_pure(statement) && statement.call()->op->in_table();
}

bool is_well_formed(const Program& program) {
  return std::ranges::all_of(program.functions, binds_what_it_uses) &&
         (!program.has_main() || calls_fit_forward(program));
}

void replace_uses(Function& function, ValueId from, ValueId to) {
  for (Statement& statement : function.body) {
    std::ranges::replace(statement.operands, from, to);
  }
  std::ranges::replace(function.returns, from, to);
}

StandIns find_stand_ins(const Function& forward, const RunRecord& record) {
  StandIns stand_ins(forward.value_names.size());
  for (size_t position = 0; position < forward.body.size(); ++position) {
    const Statement& statement = forward.body[position];
    const StatementRecord& seen = record.statements[position];
    if (statement.call() == nullptr || returns_list(statement) || seen.results.empty()) {
      continue;
    }
    const TensorState& result = seen.results.front();
    std::optional<ValueId>& stand_in = stand_ins[index_of(id_of(statement))];
    for (size_t slot = 0; slot < seen.operands.size(); ++slot) {
      const TensorState& operand = seen.operands[slot];
      const bool alike =
          operand.layout.size == result.layout.size && operand.layout.dtype == result.layout.dtype;
      if (operand.object == result.object || (alike && !stand_in)) {
        stand_in = statement.operands[slot];
      }
    }
  }
  return stand_ins;
}

void remove_statements(Function& function, const std::vector<ValueId>& ids,
                       const StandIns& stand_ins) {
  std::vector<bool> removed(function.value_names.size());
  for (const ValueId id : ids) {
    removed[index_of(id)] = true;
  }
  std::vector<std::optional<ValueId>> successors(removed.size());
  const auto rewire = [&](ValueId& value) {
    value = successors[index_of(value)].value_or(value);
    return !removed[index_of(value)];
  };
  std::vector<Statement> kept;
  for (Statement& statement : function.body) {
    const size_t id = index_of(id_of(statement));
    for (ValueId& operand : statement.operands) {
      removed[id] = !rewire(operand) || removed[id];
    }
    if (!removed[id]) {
      kept.push_back(std::move(statement));
    } else if (std::optional<ValueId> stand_in =
                   id < stand_ins.size() ? stand_ins[id] : std::nullopt;
               stand_in && rewire(*stand_in)) {
      successors[id] = stand_in;
    }
  }
  function.body = std::move(kept);
  std::ranges::for_each(function.returns, rewire);
  std::erase_if(function.returns, [&](ValueId value) { return removed[index_of(value)]; });
}

void remove_users(Function& function, ValueId id) {
  const ValueId gone = function.add_value();
  replace_uses(function, id, gone);
  remove_statements(function, {gone}, {});
}

void replace_call(Statement& statement, BoundCall<ValueId> bound) {
  statement.action = std::move(bound.call);
  statement.operands = std::move(bound.tensors);
}

bool retarget(Statement& statement, const Operator& op,
              std::initializer_list<NamedArgument> given) {
  const Call* old = statement.call();
  Call call{.op = &op};
  for (const Parameter& parameter : op.schema.parameters) {
    const auto* named = std::ranges::find(given, parameter.name, &NamedArgument::first);
    if (named != given.end()) {
      call.arguments.push_back(named->second);
    } else if (const Argument* own = old != nullptr ? old->find(parameter.name) : nullptr) {
      // An earlier edit of the same candidate may have made a foreach of the statement, or undone
      // one.
      if (!fits_as_list_or_not(*own, parameter.type)) {
        return false;
      }
      call.arguments.push_back(*own);
    } else if (parameter.default_value) {
      call.arguments.push_back(*parameter.default_value);
    } else {
      return false;
    }
  }
  statement.action = std::move(call);
  renumber_slots(statement);
  return true;
}

void renumber_slots(Statement& statement) {
  Handles<ValueId> operands;
  for (Argument& argument : std::get<Call>(statement.action).arguments) {
    for_each_slot(argument, [&](Slot& slot) {
      operands.push_back(statement.operands[slot]);
      slot = static_cast<Slot>(operands.size()) - 1;
    });
  }
  statement.operands = std::move(operands);
}

bool is_less_certain(const Observation& now, const Observation& before) {
  return (now.inexact && !before.inexact) ||
         (!now.convention.empty() && before.convention.empty()) ||
         (!now.overwritten.empty() && before.overwritten.empty());
}

bool drop_parameter(Program& program, ValueId parameter) {
  std::vector<ValueId>& parameters = program.forward().parameters;
  std::vector<ValueId>& arguments = program.inputs().returns;
  const auto found = std::ranges::find(parameters, parameter);
  if (found == parameters.end() || (!program.has_main() && arguments.size() != parameters.size())) {
    return false;
  }
  const ptrdiff_t position = found - parameters.begin();
  parameters.erase(found);
  if (!program.has_main()) {
    arguments.erase(arguments.begin() + position);
    drop_dead_statements(program.inputs());
    return true;
  }
  for (const size_t call : forward_calls(program)) {
    Statement& statement = program.inputs().body[call];
    Handles<ValueId> left = statement.operands;
    left.erase(left.begin() + position);
    replace_call(statement, BoundCall<ValueId>(*statement.call()->op, left));
  }
  return true;
}

void prune(Program& changed, const Program& before, const RunRecord& record) {
  for (Function& callee : callees_in(changed)) {
    const auto old = std::ranges::find(before.functions, callee.name, &Function::name);
    if (!callee.is_fake) {
      keep_needed(callee, old != before.functions.end() ? find_unused(*old) : std::vector<bool>());
    }
  }
  const std::vector<bool> unused_before = find_unused(before.forward());
  const std::vector<bool> needed = keep_needed(changed.forward(), unused_before);

  const std::vector<ValueId>& parameters = before.forward().parameters;
  std::vector<StorageId> used_storages;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (needed[index_of(parameters[i])]) {
      used_storages.push_back(record.inputs[i].storage);
    }
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!unused_before[index_of(parameters[i])] &&
        std::ranges::count(used_storages, record.inputs[i].storage) == 0) {
      drop_parameter(changed, parameters[i]);
    }
  }
  refit_main(changed);
  drop_unused_functions(changed);
}

}  // namespace viewsmith::minimizer
