#include "oracle/contract.h"

#include <algorithm>
#include <span>

#include "core/program/callers.h"
#include "oracle/traits/traits.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

bool are_alike_and_apart(std::span<const TensorState> earlier, std::span<const TensorState> later) {
  for (size_t i = 0; i < later.size(); ++i) {
    for (size_t j = 0; j < later.size(); ++j) {
      if (later[i].layout != earlier[i].layout || later[i].storage == earlier[j].storage ||
          (later[i].storage == later[j].storage) != (earlier[i].storage == earlier[j].storage) ||
          (later[i].object == later[j].object) != (earlier[i].object == earlier[j].object)) {
        return false;
      }
    }
  }
  return true;
}

// As `second_call_in_main` writes it: the arguments, two calls, and the second's results.
bool only_calls_again(const Program& program, const Observation& expected) {
  const std::vector<size_t> calls = forward_calls(program);
  if (calls.size() != 2 || calls[0] + 1 != calls[1] || program.forward().returns_bare) {
    return false;
  }
  const Function& main = program.inputs();
  const Statement& second = main.body[calls[1]];
  std::vector<ValueId> results;
  for (const Statement& statement : std::span(main.body).subspan(calls[1] + 1)) {
    if (statement.call() != nullptr || statement.operands[0] != second.result ||
        !statement.result) {
      return false;
    }
    results.push_back(*statement.result);
  }
  const auto record = expected.record ? expected.record : reference::run_recorded(program).record;
  return main.returns == results && main.body[calls[0]].mode == GradMode::Enabled &&
         second.mode == GradMode::Enabled && !main.body[calls[0]].result &&
         are_alike_and_apart(record->calls.at(0).arguments, record->calls.at(1).arguments);
}

}  // namespace

Scope Contract::scope_within(const Scope& wanted) const {
  Scope both = scope & wanted;
  if (!both.is_everything()) {
    for (const Exclusion& exclusion : unsupported) {
      both.barred.add(exclusion.trait);
    }
  }
  return both;
}

Observation Contract::expect(const Program& program) const {
  return unsupported.empty() && scope.is_everything() ? reference::run(program)
                                                      : reference::run_recorded(program);
}

std::optional<std::string> Contract::why_unsupported(const Program& program,
                                                     const Observation& expected) const {
  if (const std::optional<std::string> reason = scope.why_outside(program, expected)) {
    return text("outside the target's profile: it {}", *reason);
  }
  if (unsupported.empty()) {
    return std::nullopt;
  }
  TraitSet excluded;
  for (const Exclusion& exclusion : unsupported) {
    excluded.add(exclusion.trait);
  }
  if (takes_repeated_calls && program.has_main() && only_calls_again(program, expected)) {
    excluded = excluded - TraitSet{Trait::Main};
  }
  const TraitSet found = find_traits(program, expected, excluded).traits;
  for (const Exclusion& exclusion : unsupported) {
    if (excluded.has(exclusion.trait) && found.has(exclusion.trait)) {
      return exclusion.reason;
    }
  }
  return std::nullopt;
}

}  // namespace viewsmith
