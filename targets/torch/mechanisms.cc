#include "targets/torch/mechanisms.h"

#include <algorithm>

#include "core/ops/higher_order.h"
#include "core/program/effects.h"

namespace viewsmith::pytorch {
namespace {

void note_callee(const Function& callee, Mechanisms& found) {
  const bool is_branch = !callee.op;
  for (const Statement& statement : callee.body) {
    const Call* call = statement.call();
    if (call == nullptr) {
      continue;
    }
    found.prints_in_callee |= call->op == &print_operator();
    found.calls_wrapper |= call->inner != nullptr;
    if (!call->op->in_table() || callee.is_fake) {
      continue;
    }
    const std::string& stem = call->op->stem;
    found.callee_sees_memory |=
        stem.starts_with("as_strided") || stem.starts_with("resize") || stem == "set";
    found.branch_may_race |=
        is_branch && call->op->family == Family::Foreach && call->op->form != Form::Pure;
    found.branch_lifts |= is_branch && stem == "lift_fresh";
  }
}

bool mixes_into_plain_tensor(const Function& forward, const Effects& effects) {
  std::vector<bool> descends(forward.value_names.size());
  for (const ValueId parameter : forward.parameters) {
    descends[index_of(parameter)] = true;
  }
  const auto is_plain = [&](ValueId value) { return !descends[index_of(value)]; };
  for (const Statement& statement : forward.body) {
    const Handles<ValueId>& operands = statement.operands;
    if (std::ranges::all_of(operands, is_plain)) {
      continue;
    }
    if (statement.result) {
      descends[index_of(*statement.result)] = true;
    }
    const Call* call = statement.call();
    if (call == nullptr) {
      continue;
    }
    const auto is_plain_slot = [&](Slot slot) { return is_plain(operands[slot]); };
    if (std::ranges::any_of(written_slots(*call), is_plain_slot) ||
        (call->op->family == Family::Composite && is_plain(operands.front())) ||
        (call->op == &cond_operator() && effects.writes(*call) &&
         std::ranges::any_of(operands, is_plain))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Mechanisms find_mechanisms(const Program& program) {
  const Effects effects(program);
  Mechanisms found{.mixes_into_plain_tensor = mixes_into_plain_tensor(program.forward(), effects)};
  for (const Function& function : program.functions) {
    if (&function != &program.inputs() && &function != &program.forward()) {
      note_callee(function, found);
    }
  }
  for (const Statement& statement : program.forward().body) {
    if (const Call* call = statement.call()) {
      found.prints |= effects.prints(*call);
      found.calls_wrapper |= call->inner != nullptr;
    }
  }
  return found;
}

}  // namespace viewsmith::pytorch
