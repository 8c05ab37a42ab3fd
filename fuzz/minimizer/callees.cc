#include "fuzz/minimizer/callees.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/program/interpreter.h"
#include "fuzz/minimizer/input_plan.h"
#include "fuzz/minimizer/unrolling.h"

namespace viewsmith::minimizer {
namespace {

template <class Items>
auto at(Items& items, size_t position) {
  return items.begin() + static_cast<ptrdiff_t>(position);
}

// Calls `change(argument, statement)` for each argument that is just this name.
template <class Change>
void change_mentions(Function& function, ValueId value, Change change) {
  for (Statement& statement : function.body) {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr || std::ranges::count(statement.operands, value) == 0) {
      continue;
    }
    for (Argument& argument : call->arguments) {
      if (auto* list = std::get_if<TensorSlots>(&argument)) {
        const auto is_it = [&](Slot slot) {
          return slot != kNoSlot && statement.operands[slot] == value;
        };
        std::ranges::replace_if(list->slots, is_it, kNoSlot);  // only a None can be here
      } else if (const auto slots = slots_of(argument);
                 !slots.empty() && statement.operands[slots.front()] == value) {
        change(argument, statement);
      }
    }
    renumber_slots(statement);
  }
}

// Puts the items in the place of a list, wherever the function uses it.
bool spell_out(Function& function, ValueId list, const std::vector<ValueId>& items) {
  std::vector<ValueId> taken;
  for (const Statement& statement : function.body) {
    const auto* item = std::get_if<Item>(&statement.action);
    if (item == nullptr || statement.operands[0] != list) {
      continue;
    }
    const int64_t index = item->index < 0 ? item->index + std::ssize(items) : item->index;
    if (index < 0 || index >= std::ssize(items)) {
      return false;
    }
    taken.push_back(id_of(statement));
    replace_uses(function, taken.back(), items[index]);
  }
  remove_statements(function, taken, {});
  change_mentions(function, list, [&](Argument& argument, Statement& statement) {
    TensorSlots slots;
    for (const ValueId item : items) {
      slots.slots.push_back(static_cast<Slot>(statement.operands.size()));
      statement.operands.push_back(item);
    }
    argument = std::move(slots);
  });
  std::vector<ValueId> returns;
  for (const ValueId value : function.returns) {
    const std::span<const ValueId> values = value == list ? std::span(items) : std::span(&value, 1);
    returns.insert(returns.end(), values.begin(), values.end());
  }
  function.returns = std::move(returns);
  return true;
}

std::optional<Definition> definition_of(const Program& program, const Statement& statement) {
  const Call* call = statement.call();
  const Function* body = call != nullptr ? program.find_body(*call->op) : nullptr;
  if (body == nullptr) {
    return std::nullopt;
  }
  const Schema& schema = call->op->schema;
  const bool as_list = schema.returns.size() == 1 && schema.returns_many();
  return Definition{*body,
                    schema.parameters,
                    {schema.returns.size(), as_list},
                    call->arguments,
                    statement.operands};
}

// A function of plain tensors, and what is passed for them.
struct PlainCall {
  Function function;
  std::vector<ValueId> arguments;
};

std::optional<PlainCall> plain_body(const Program& program, const Statement& statement) {
  std::optional<Definition> definition = definition_of(program, statement);
  if (!definition) {
    return std::nullopt;
  }
  for (size_t i = definition->parameters.size(); i-- > 0;) {
    if (!definition->make_plain(i)) {
      return std::nullopt;
    }
  }
  PlainCall plain{std::move(definition->body), {}};
  for (const Argument& argument : definition->arguments) {
    plain.arguments.push_back(definition->operands[std::get<TensorSlot>(argument).slot]);
  }
  return plain;
}

std::optional<PlainCall> taken_branch(const Program& program, size_t position) {
  const Statement& statement = program.forward().body[position];
  const Call& call = *statement.call();
  const std::optional<ObservedTensor> pred = value_before(program, statement.operands[0], position);
  if (!pred || !std::holds_alternative<TensorSlots>(call.at("operands"))) {
    return std::nullopt;
  }
  return PlainCall{
      program.at(call.get<FunctionRef>(pred->value(0).truth() ? "true_fn" : "false_fn")),
      {statement.operands.begin() + 1, statement.operands.end()}};
}

// Gives what the function returns, under the names that it now has in `forward`.
std::vector<ValueId> splice(Function& forward, size_t position, PlainCall plain) {
  const GradMode mode = forward.body[position].mode;
  std::vector<ValueId> names(plain.function.value_names.size());
  for (size_t i = 0; i < plain.arguments.size(); ++i) {
    names[index_of(plain.function.parameters[i])] = plain.arguments[i];
  }
  const auto rename = [&](ValueId& value) { value = names[index_of(value)]; };
  for (Statement& statement : plain.function.body) {
    std::ranges::for_each(statement.operands, rename);
    ValueId& name = names[index_of(id_of(statement))];
    statement.result = name = forward.add_value();
    statement.mode = stricter(mode, statement.mode);
  }
  forward.body.insert(forward.body.erase(at(forward.body, position)), plain.function.body.begin(),
                      plain.function.body.end());
  std::ranges::for_each(plain.function.returns, rename);
  return std::move(plain.function.returns);
}

// Writes to elements change no layout, so a fake can do without them.
Function fake_from(Function body) {
  std::vector<ValueId> effects;
  StandIns written(body.value_names.size());
  for (Statement& statement : body.body) {
    statement.mode = GradMode::Enabled;
    const Operator* op = statement.call() != nullptr ? statement.call()->op : nullptr;
    if (op != nullptr && op->schema.returns.empty()) {
      effects.push_back(id_of(statement));
    } else if (is_table_write(statement) && op->form == Form::InPlace &&
               op->family != Family::Metadata) {
      effects.push_back(id_of(statement));
      written[index_of(effects.back())] = statement.operands[0];
    }
  }
  remove_statements(body, effects, written);
  drop_dead_statements(body);
  body.is_fake = true;
  return body;
}

}  // namespace

Function* find_callee(Program& program, std::string_view name) {
  const std::span<Function> callees = callees_in(program);
  const auto found = std::ranges::find(callees, name, &Function::name);
  return found == callees.end() ? nullptr : &*found;
}

bool replace_by_function(Program& program, ValueId id, Function function) {
  Function& forward = program.forward();
  const Statement* statement = find_statement(forward, id);
  if (statement == nullptr || statement->operands.size() != function.parameters.size()) {
    return false;
  }
  PlainCall plain{std::move(function), {statement->operands.begin(), statement->operands.end()}};
  const auto position = static_cast<size_t>(statement - forward.body.data());
  return spell_out(forward, id, splice(forward, position, std::move(plain)));
}

bool inline_call(Program& program, ValueId id) {
  Function& forward = program.forward();
  const Statement* statement = find_statement(forward, id);
  if (statement == nullptr || statement->call() == nullptr) {
    return false;
  }
  if (const Operator* op = statement->call()->op;
      op == &while_operator() || op == &apply_operator()) {
    return op == &while_operator() ? unroll_fully(program, id) : inline_method(program, id);
  }
  const auto position = static_cast<size_t>(statement - forward.body.data());
  std::optional<PlainCall> plain = statement->call()->op == &cond_operator()
                                       ? taken_branch(program, position)
                                       : plain_body(program, *statement);
  if (!plain || plain->arguments.size() != plain->function.parameters.size()) {
    return false;
  }
  const bool is_list = returns_list(*statement);
  const std::vector<ValueId> results = splice(forward, position, std::move(*plain));
  if (is_list) {
    return spell_out(forward, id, results);
  }
  replace_uses(forward, id, results.at(0));
  return true;
}

bool Definition::make_plain(size_t parameter) {
  const ValueId value = body.parameters[parameter];
  const Parameter declared = parameters[parameter];
  const Argument given = arguments[parameter];
  if (std::holds_alternative<TensorSlot>(given)) {
    parameters[parameter].optional = false;
    return true;
  }
  if (const auto* list = std::get_if<TensorSlots>(&given)) {
    std::vector<ValueId> items;
    for (const Slot slot : list->slots) {
      items.push_back(body.add_value());
      const size_t place = parameter + items.size();
      body.parameters.insert(at(body.parameters, place), items.back());
      parameters.insert(at(parameters, place), Parameter{.alias = declared.alias});
      arguments.insert(at(arguments, place), TensorSlot{slot});
    }
    if (!spell_out(body, value, items)) {
      return false;
    }
  } else if (slots_of(given).empty()) {
    const auto* number = std::get_if<Scalar>(&given);
    change_mentions(body, value, [&](Argument& argument, const Statement& statement) {
      const Call& call = *statement.call();
      const Parameter& taker = call.parameter(&argument - call.arguments.data());
      argument = number != nullptr ? number_for(taker, number_for(declared, *number)) : given;
    });
  } else {
    return false;
  }
  drop(parameter);
  return true;
}

void Definition::drop(size_t parameter) {
  remove_statements(body, {body.parameters[parameter]}, {});
  body.parameters.erase(at(body.parameters, parameter));
  parameters.erase(at(parameters, parameter));
  arguments.erase(at(arguments, parameter));
}

bool redefine(Program& program, ValueId id, const std::function<bool(Definition&)>& change) {
  Statement* statement = find_statement(program.forward(), id);
  std::optional<Definition> definition =
      statement != nullptr ? definition_of(program, *statement) : std::nullopt;
  if (!definition || !change(*definition) ||
      (!definition->results.as_list &&
       definition->body.returns.size() != definition->results.count)) {
    return false;
  }
  // PyTorch finds an operator's kernel by the device of its tensors.
  if (std::ranges::all_of(definition->arguments,
                          [](const Argument& each) { return slots_of(each).empty(); })) {
    return false;
  }
  const auto op = new_operator(program, definition->parameters, definition->results);
  statement->action = Call{op.get(), std::move(definition->arguments)};
  statement->operands = std::move(definition->operands);
  renumber_slots(*statement);
  add_definition(program, op, definition->body, /*is_fake=*/false);
  if (!op->schema.returns.empty()) {
    add_definition(program, op, fake_from(std::move(definition->body)), /*is_fake=*/true);
  }
  return true;
}

bool refit_fakes(Program& program) {
  bool found = false;
  for (Function& function : callees_in(program)) {
    if (const Function* body = function.is_fake ? program.find_body(*function.op) : nullptr) {
      std::string name = std::move(function.name);
      function = fake_from(*body);
      function.name = std::move(name);
      found = true;
    }
  }
  return found;
}

}  // namespace viewsmith::minimizer
