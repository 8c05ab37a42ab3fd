#include "fuzz/minimizer/essentials.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/input_plan.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {
namespace {

// Taking a trait away in one place may bring it up in another.
constexpr int kMaxRounds = 6;

ValueId insert_clone(Function& forward, size_t position, ValueId value) {
  const ValueId copy = forward.add_call(BoundCall<ValueId>(aten<"clone.default">(), value));
  std::rotate(forward.body.begin() + static_cast<ptrdiff_t>(position), forward.body.end() - 1,
              forward.body.end());
  return copy;
}

// The copy is returned, so that a wrong write to it still shows.
void clone_input(Function& forward, size_t input) {
  const ValueId parameter = forward.parameters[input];
  const ValueId copy = insert_clone(forward, 0, parameter);
  replace_uses(forward, parameter, copy);
  forward.body.front().operands[0] = parameter;
  forward.returns.push_back(copy);
}

void cut_statement(Program& program, ValueId id, const StandIns& stand_ins) {
  std::vector<ValueId> lifted;
  for (const Statement& statement : program.forward().body) {
    const bool is_its_item = statement.call() == nullptr && statement.operands[0] == id;
    if (is_its_item || (statement.result == id && is_pure(statement))) {
      lifted.push_back(id_of(statement));
    }
  }
  for (const ValueId each : lifted) {
    lift_to_input(program, each, false);
  }
  if (find_statement(program.forward(), id) != nullptr) {
    remove_statements(program.forward(), {id}, stand_ins);
  }
}

// Puts an operator in the statement's place that uses the same tensors in the same way.
bool swap_operator(Statement& statement, const StatementFacts& seen) {
  const Operator& op = *statement.call()->op;
  const ValueId self = statement.operands[0];
  if (op.stem == "add") {
    const Operator* sub = find_operator("sub" + op.full_name.substr(op.stem.size()));
    return sub != nullptr && retarget(statement, *sub);
  }
  if (op.form == Form::Out) {
    return false;
  }
  const Operator& add = op.form == Form::Pure ? aten<"add.Tensor">() : aten<"add_.Tensor">();
  if (op.stem == "alias") {
    replace_call(statement,
                 BoundCall<ValueId>(aten<"view.default">(), self, seen.operands[0].layout.size));
  } else if (statement.operands.size() > 1) {
    replace_call(statement, BoundCall<ValueId>(add, self, statement.operands[1]));
  } else {
    replace_call(statement, BoundCall<ValueId>(add, self, 1));
  }
  return true;
}

void apply_remedy(Program& program, const Trait& trait, const Function& before, const Facts& facts,
                  const StandIns& stand_ins) {
  Function& forward = program.forward();
  if (trait.remedy == Remedy::PlainInput) {
    replan_inputs(program, [&](InputPlan& plan) {
      PlannedInput& input = plan.inputs[trait.place];
      plan.relocate(input, contiguous_layout(input.layout.dtype, input.layout.size),
                    plan.values(input));
      return true;
    });
    return;
  }
  if (trait.remedy == Remedy::CloneInput) {
    clone_input(forward, trait.place);
    return;
  }
  if (trait.remedy == Remedy::CloneOutput) {
    forward.returns[trait.place] =
        insert_clone(forward, forward.body.size(), forward.returns[trait.place]);
    return;
  }
  const ValueId id = id_of(before.body[trait.place]);
  Statement* statement = find_statement(forward, id);
  if (statement == nullptr) {
    return;
  }
  if (trait.remedy == Remedy::FreshOperand) {
    const auto position = static_cast<size_t>(statement - forward.body.data());
    if (const std::optional<ValueId> copy =
            copy_to_input(program, statement->operands[trait.slot], position, false)) {
      statement->operands[trait.slot] = *copy;
    }
  } else if (trait.remedy == Remedy::LeaveBlock) {
    statement->mode = GradMode::Enabled;
  } else if (trait.remedy == Remedy::Inline) {
    inline_call(program, id);
  } else if (trait.remedy == Remedy::Drop) {
    remove_statements(forward, {id}, stand_ins);
  } else if (trait.remedy == Remedy::Cut ||
             !swap_operator(*statement, facts.statements[trait.place])) {
    cut_statement(program, id, stand_ins);
  }
}

// Drops the statements that are not ok, with their users.
void drop_broken_statements(Program& program) {
  const auto forward_number = static_cast<int32_t>(program.functions.size()) - 1;
  while (true) {
    const std::optional<StatementRef> blamed = reference::run(program).statement;
    if (!blamed || blamed->function != forward_number) {
      return;
    }
    Function& forward = program.forward();
    remove_statements(forward, {id_of(forward.body[static_cast<size_t>(blamed->statement)])}, {});
  }
}

}  // namespace

std::optional<Program> take_away(const Program& program, const std::string& trait, bool may_drop) {
  Program changed = with_all_results(program);
  std::optional<Facts> facts = study(changed);
  const bool was_exact = facts && !facts->observation.inexact;
  for (int round = 0; facts && round < kMaxRounds; ++round) {
    // From the back, so that each cut sees the values that it saw before.
    std::multimap<size_t, Trait, std::greater<>> places;
    for (const Trait& each : find_traits(changed, *facts)) {
      if (each.name == trait) {
        places.emplace(each.place, each);
      }
    }
    if (places.empty()) {
      return was_exact && facts->observation.inexact ? std::nullopt : std::optional(tidy(changed));
    }
    const Function before = changed.forward();
    const StandIns stand_ins = find_stand_ins(before, *facts);
    std::set<std::pair<size_t, size_t>> done;
    for (const auto& [position, place] : places) {
      if (done.emplace(position, place.slot).second) {
        apply_remedy(changed, place, before, *facts, stand_ins);
      }
    }
    if (!is_well_formed(changed)) {
      return std::nullopt;
    }
    drop_unused_functions(changed);
    facts = study(changed);
    if (!facts && may_drop) {
      drop_broken_statements(changed);
      facts = study(changed);
    }
  }
  return std::nullopt;
}

bool may_be_incidental(const Trait& trait) { return trait.remedy >= Remedy::CloneInput; }

bool has_all(const TraitNames& traits, const TraitNames& wanted) {
  return std::ranges::includes(traits, wanted);
}

bool is_broad(const TraitNames& essentials) { return std::ranges::none_of(essentials, is_telling); }

}  // namespace viewsmith::minimizer
