#include "fuzz/minimizer/essentials.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "core/program/callers.h"
#include "fuzz/minimizer/call_plans.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/caller_surgery.h"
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
bool swap_operator(Statement& statement, const StatementRecord& seen) {
  const Operator& op = *statement.call()->op;
  const ValueId self = statement.operands[0];
  if (trait_of(op) == Trait::Add) {
    const Operator* sub = find_operator("sub" + op.full_name.substr(op.stem.size()));
    return sub != nullptr && retarget(statement, *sub);
  }
  if (op.form == Form::Out) {
    return false;
  }
  const Operator& add = op.form == Form::Pure ? aten<"add.Tensor">() : aten<"add_.Tensor">();
  if (trait_of(op) == Trait::Alias) {
    replace_call(statement,
                 BoundCall<ValueId>(aten<"view.default">(), self, seen.operands[0].layout.size));
  } else if (statement.operands.size() > 1) {
    replace_call(statement, BoundCall<ValueId>(add, self, statement.operands[1]));
  } else {
    replace_call(statement, BoundCall<ValueId>(add, self, 1));
  }
  return true;
}

// False if it is no remedy for a `main`.
bool change_caller(Program& program, Remedy remedy) {
  switch (remedy) {
    case Remedy::NoLeaves:
      drop_leaves(program);
      return true;
    case Remedy::NoBackward:
      drop_backward_passes(program);
      return true;
    case Remedy::LastCall:
      keep_only_call(program, forward_calls(program).size() - 1);
      return true;
    case Remedy::CallAlike:
      call_as_at_first(program);
      return true;
    case Remedy::NoCallerWrites:
      drop_callers_writes(program);
      return true;
    case Remedy::ReturnTuple:
      program.forward().returns_bare = false;
      return true;
    default:
      return false;
  }
}

void apply_remedy(Program& program, const TraitSite& site, const Function& before,
                  const RunRecord& record, const StandIns& stand_ins) {
  Function& forward = program.forward();
  const Remedy remedy = site.in_callee ? Remedy::Inline : row_of(site.trait).remedy;
  if (change_caller(program, remedy)) {
    return;
  }
  if (remedy == Remedy::PlainInput) {
    replan_inputs(program, [&](InputPlan& plan) {
      PlannedInput& input = plan.inputs[site.place];
      plan.relocate(input, contiguous_layout(input.layout.dtype, input.layout.size),
                    plan.values(input));
      return true;
    });
    return;
  }
  if (remedy == Remedy::CloneInput) {
    clone_input(forward, site.place);
    return;
  }
  if (remedy == Remedy::CloneOutput) {
    forward.returns[site.place] =
        insert_clone(forward, forward.body.size(), forward.returns[site.place]);
    return;
  }
  const ValueId id = id_of(before.body[site.place]);
  Statement* statement = find_statement(forward, id);
  if (statement == nullptr) {
    return;
  }
  if (remedy == Remedy::FreshOperand) {
    const auto position = static_cast<size_t>(statement - forward.body.data());
    if (const std::optional<ValueId> copy =
            copy_to_input(program, statement->operands[site.slot], position, false)) {
      statement->operands[site.slot] = *copy;
    }
  } else if (remedy == Remedy::LeaveBlock) {
    statement->mode = GradMode::Enabled;
  } else if (remedy == Remedy::Inline) {
    inline_call(program, id);
  } else if (remedy == Remedy::Drop) {
    remove_statements(forward, {id}, stand_ins);
  } else if (remedy == Remedy::Cut || !swap_operator(*statement, record.statements[site.place])) {
    cut_statement(program, id, stand_ins);
  }
}

// With its users. False if no statement of `forward` is to blame.
bool drop_blamed_statement(Program& program, const Observation& seen) {
  if (!seen.statement || seen.statement->function + 1 != std::ssize(program.functions)) {
    return false;
  }
  Function& forward = program.forward();
  const std::vector<ValueId> returns = forward.returns;
  remove_statements(forward, {id_of(forward.body[seen.statement->statement])}, {});
  follow_results(program, returns);
  refit_main(program);
  return true;
}

}  // namespace

TraitSet possible_essentials(const Program& program) {
  return find_traits(program, traits_tagged(TraitTag::Essential)).traits;
}

std::optional<Program> take_away(const Program& program, Trait trait, bool may_drop) {
  Program changed = with_all_results(program);
  Observation seen = reference::run_recorded(changed);
  const Observation first = seen;
  for (int round = 0; seen.status == Status::Ok && round < kMaxRounds; ++round) {
    std::vector<TraitSite> sites = find_traits(changed, seen, {trait}).sites;
    if (sites.empty()) {
      return is_less_certain(seen, first) ? std::nullopt : std::optional(tidy(changed));
    }
    // From the back, so that each cut sees the values that it saw before.
    std::ranges::sort(sites, [](const TraitSite& a, const TraitSite& b) {
      return std::tie(b.place, a.slot, a.in_callee) < std::tie(a.place, b.slot, b.in_callee);
    });
    const Function before = changed.forward();
    const StandIns stand_ins = find_stand_ins(before, *seen.record);
    std::set<std::pair<size_t, size_t>> done;
    for (const TraitSite& site : sites) {
      if (done.emplace(site.place, site.slot).second) {
        const std::vector<ValueId> returns = changed.forward().returns;
        apply_remedy(changed, site, before, *seen.record, stand_ins);
        follow_results(changed, returns);
      }
    }
    refit_main(changed);
    if (!is_well_formed(changed)) {
      return std::nullopt;
    }
    drop_unused_functions(changed);
    seen = reference::run_recorded(changed);
    while (may_drop && drop_blamed_statement(changed, seen)) {
      if (!is_well_formed(changed)) {
        return std::nullopt;
      }
      seen = reference::run_recorded(changed);
    }
  }
  return std::nullopt;
}

bool may_be_incidental(Trait trait) { return row_of(trait).remedy >= Remedy::CloneInput; }

bool is_broad(const TraitSet& essentials) {
  return !essentials.has_any(traits_tagged(TraitTag::Telling));
}

}  // namespace viewsmith::minimizer
