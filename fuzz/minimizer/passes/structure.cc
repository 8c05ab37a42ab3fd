// Passes that drop statements, outputs and inputs.

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <set>

#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

using SharedStandIns = std::shared_ptr<const StandIns>;

SharedStandIns share_stand_ins(const Proposals& proposals) {
  return std::make_shared<const StandIns>(find_stand_ins(proposals.forward, proposals.record));
}

// The statements that, in the reference, cannot change what the storage holds in the end.
std::vector<ValueId> irrelevant_to(StorageId storage, const Proposals& proposals) {
  std::set<StorageId> relevant{storage};
  const auto touches = [&](const std::vector<TensorState>& tensors) {
    return std::ranges::any_of(
        tensors, [&](const TensorState& tensor) { return relevant.contains(tensor.storage); });
  };
  std::vector<ValueId> irrelevant;
  for (size_t position = proposals.forward.body.size(); position-- > 0;) {
    const StatementRecord& seen = proposals.record.statements[position];
    if (touches(seen.written) || touches(seen.results)) {
      for (const TensorState& operand : seen.operands) {
        relevant.insert(operand.storage);
      }
    } else {
      irrelevant.push_back(id_of(proposals.forward.body[position]));
    }
  }
  return irrelevant;
}

// Drops all unused statements and inputs, and not only those that an edit left unused.
bool drop_unused(Program& program) {
  Function& forward = program.forward();
  drop_dead_statements(forward);
  std::set<ValueId> used(forward.returns.begin(), forward.returns.end());
  for (const Statement& statement : forward.body) {
    used.insert(statement.operands.begin(), statement.operands.end());
  }
  for (const ValueId parameter : std::vector(forward.parameters)) {
    if (!used.contains(parameter)) {
      drop_parameter(program, parameter);
    }
  }
  return true;
}

// drop_dead_statements() takes the results off writes, which are their names here.
bool drop_unused_keeping_names(Program& program) {
  std::vector<ValueId> writes;
  for (const Statement& statement : program.forward().body) {
    if (!is_pure(statement)) {
      writes.push_back(id_of(statement));
    }
  }
  drop_unused(program);
  auto write = writes.begin();
  for (Statement& statement : program.forward().body) {
    if (!is_pure(statement)) {
      statement.result = *write++;
    }
  }
  return true;
}

// Later statements may know a written tensor by its first name.
void rename_after(Statement& statement, Function& forward, ValueId from, ValueId to) {
  for (Statement* later = &statement + 1; later != forward.body.data() + forward.body.size();
       ++later) {
    std::ranges::replace(later->operands, from, to);
  }
  std::ranges::replace(forward.returns, from, to);
}

}  // namespace

void slice_to_focus(Proposals& proposals) {
  const RunRecord& record = proposals.record;
  const auto index = static_cast<size_t>(proposals.focus.index);
  std::optional<StorageId> storage;
  std::vector<ValueId> returns;
  if (proposals.focus.part == Place::Part::Output && index < record.returns.size() &&
      !proposals.program.has_main()) {
    storage = record.returns[index].storage;
    returns.push_back(proposals.forward.returns[index]);
  } else if (proposals.focus.part == Place::Part::Input && index < first_arguments(record).size()) {
    storage = record.inputs[index].storage;
  }
  if (storage) {
    for (const bool thorough : {true, false}) {
      proposals.add(Proposals::key("slice", thorough),
                    [=, ids = irrelevant_to(*storage, proposals)](Program& program) {
                      program.forward().returns = returns;
                      remove_statements(program.forward(), ids, {});
                      return !thorough || drop_unused_keeping_names(program);
                    });
    }
  }
  proposals.add(Proposals::key("drop unused"), drop_unused_keeping_names);
}

// Chunks are ranges of ValueIds rather than of positions, so that one which was needed keeps its
// key while others go.
void drop_chunks(Proposals& proposals) {
  const SharedStandIns stand_ins = share_stand_ins(proposals);
  const size_t count = proposals.forward.body.size();
  for (size_t width = std::bit_floor(proposals.forward.value_names.size()); width > 0; width /= 2) {
    std::map<size_t, std::vector<ValueId>, std::greater<>> chunks;
    for (const Statement& statement : proposals.forward.body) {
      chunks[index_of(id_of(statement)) / width].push_back(id_of(statement));
    }
    for (auto& [number, ids] : chunks) {
      // In a short program, dropping statements one by one takes fewer tries.
      if (width == 1 || (ids.size() > 1 && count > 8)) {
        proposals.add(Proposals::key("chunk", width, number),
                      [stand_ins, ids = std::move(ids)](Program& program) {
                        remove_statements(program.forward(), ids, *stand_ins);
                        return true;
                      });
      }
    }
  }
}

void drop_outputs_and_inputs(Proposals& proposals) {
  const std::vector<ValueId>& returns = proposals.forward.returns;
  for (size_t width = std::bit_ceil(returns.size()); width > 0; width /= 2) {
    for (size_t first = 0; first < returns.size(); first += width) {
      const auto from = returns.begin() + static_cast<ptrdiff_t>(first);
      const std::vector<ValueId> dropped(
          from, from + static_cast<ptrdiff_t>(std::min(width, returns.size() - first)));
      proposals.add(Proposals::key("outputs", dropped.front(), dropped.back(), dropped.size()),
                    [dropped](Program& program) {
                      std::vector<ValueId>& left = program.forward().returns;
                      for (const ValueId value : dropped) {
                        if (const auto found = std::ranges::find(left, value);
                            found != left.end()) {
                          left.erase(found);
                        }
                      }
                      return true;
                    });
    }
  }
  const std::vector<ValueId>& parameters = proposals.forward.parameters;
  const std::vector<TensorState>& inputs = proposals.record.inputs;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ValueId parameter = parameters[i];
    proposals.add(Proposals::key("parameter", parameter),
                  [=](Program& program) { return drop_parameter(program, parameter); });
    for (size_t j = 0; j < parameters.size(); ++j) {
      if (j != i && inputs[j].storage == inputs[i].storage) {
        proposals.add(Proposals::key("use alias", parameter, parameters[j]),
                      [parameter, alias = parameters[j]](Program& program) {
                        replace_uses(program.forward(), parameter, alias);
                        return drop_parameter(program, parameter);
                      });
      }
    }
  }
}

// Returns an earlier value, where the wrong one may first appear.
void stop_early(Proposals& proposals) {
  if (proposals.focus.part == Place::Part::Input || proposals.focus.part == Place::Part::Storage) {
    return;
  }
  for (const Statement& statement : proposals.forward.body) {
    const ValueId id = id_of(statement);
    if (returns_list(statement)) {
      continue;
    }
    proposals.add_for(id, Proposals::key("stop"), [id](Statement& last, Program& program) {
      Function& forward = program.forward();
      forward.body.resize(static_cast<size_t>(&last - forward.body.data()) + 1);
      forward.returns = {id};
      return true;
    });
  }
}

// Lets a statement's users take its operand, of whatever shape. This shortens view chains.
void bypass_statements(Proposals& proposals) {
  const Function& forward = proposals.forward;
  std::map<ValueId, const Statement*> lists;
  for (const Statement& statement : forward.body) {
    const ValueId id = id_of(statement);
    if (returns_list(statement)) {
      lists[id] = &statement;
      continue;
    }
    const Statement& source =
        statement.call() != nullptr ? statement : *lists.at(statement.operands[0]);
    for (size_t slot = 0; slot < source.operands.size(); ++slot) {
      if (is_selector(source, slot)) {
        continue;
      }
      const ValueId operand = source.operands[slot];
      proposals.add_for(
          id, Proposals::key("bypass", operand), [=](Statement& bypassed, Program& program) {
            if (is_table_write(bypassed) && bypassed.call()->op->family == Family::Metadata) {
              rename_after(bypassed, program.forward(), bypassed.operands[0], id);
            }
            replace_uses(program.forward(), id, operand);
            remove_statements(program.forward(), {id}, {});
            return true;
          });
    }
    if (is_table_write(statement)) {
      const ValueId target = statement.operands[written_slots(*statement.call()).front()];
      proposals.add(Proposals::key("first name", id), [=](Program& program) {
        replace_uses(program.forward(), id, target);
        return true;
      });
    }
  }
}

void lift_statements(Proposals& proposals) {
  for (size_t position = proposals.forward.body.size(); position-- > 0;) {
    const Statement& statement = proposals.forward.body[position];
    const std::vector<TensorState>& results = proposals.record.statements[position].results;
    if (returns_list(statement) || results.empty()) {
      continue;
    }
    const Layout& layout = results[0].layout;
    const bool is_plain = layout == contiguous_layout(layout.dtype, layout.size);
    const ValueId id = id_of(statement);
    const ValueId name = is_table_write(statement)
                             ? statement.operands[written_slots(*statement.call()).front()]
                             : id;
    for (const bool keep_layout : {false, true}) {
      if (keep_layout && is_plain) {
        continue;
      }
      proposals.add_for(id, Proposals::key("lift", keep_layout),
                        [=](Statement& lifted, Program& program) {
                          rename_after(lifted, program.forward(), name, id);
                          return lift_to_input(program, id, keep_layout);
                        });
    }
  }
}

void drop_set_up(Proposals& proposals) {
  for (const bool keeps_views : {false, true}) {
    proposals.add(Proposals::key("plain set-up", keeps_views), [=](Program& program) {
      return replan_inputs(program, [&](InputPlan& plan) {
        for (PlannedInput& input : plan.inputs) {
          input.stays_a_view &= keeps_views;
        }
        return true;
      });
    });
  }
  const std::vector<Statement>& body = proposals.program.inputs().body;
  for (size_t position = proposals.program.has_main() ? 0 : body.size(); position-- > 0;) {
    if (body[position].operands.empty()) {
      continue;
    }
    proposals.add(Proposals::key("set-up", position, body.size()), [position](Program& program) {
      Function& inputs = program.inputs();
      if (position >= inputs.body.size() || inputs.body[position].operands.empty()) {
        return false;
      }
      const Statement dropped = inputs.body[position];
      inputs.body.erase(inputs.body.begin() + static_cast<ptrdiff_t>(position));
      if (dropped.result) {
        replace_uses(inputs, *dropped.result, dropped.operands[0]);
      }
      drop_dead_statements(inputs);
      return true;
    });
  }
}

}  // namespace viewsmith::minimizer
