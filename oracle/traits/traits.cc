#include "oracle/traits/traits.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/program/callers.h"
#include "oracle/traits/survey.h"
#include "reference/reference.h"

namespace viewsmith {

SmallVector<survey::Passed, 8> survey::passed_to(const Call& call, const StatementRecord& seen) {
  SmallVector<Passed, 8> passed;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const bool is_lone = std::holds_alternative<TensorSlot>(call.arguments[i]);
    size_t item = 0;
    for_each_slot(call.arguments[i], [&](Slot slot) {
      const auto list = seen.lists.find(slot);
      for (const TensorState& tensor : list != seen.lists.end()
                                           ? std::span(list->second)
                                           : std::span(&seen.operands[slot], 1)) {
        passed.push_back({&tensor, is_lone ? std::nullopt : std::optional(item++),
                          call.parameter(i).alias.written});
      }
    });
  }
  return passed;
}

namespace {

// A call's own run numbers storages as the whole does, since it starts alike.
void add_traits_of_calls(const Program& program, const TraitSet& wanted, FoundTraits& found) {
  for (size_t call = 0, count = forward_calls(program).size(); call < count; ++call) {
    const FoundTraits own = find_traits(call_alone(program, call), wanted);
    for (const TraitSite& site : own.sites) {
      if (!found.traits.has(site.trait)) {
        found.sites.push_back(site);
      }
    }
    found.traits = found.traits | own.traits;
    for (size_t i = 0; i < own.written_storages.size(); ++i) {
      found.written_storages[i] = found.written_storages[i] || own.written_storages[i];
    }
  }
}

}  // namespace

FoundTraits find_traits(const Program& program, const Observation& expected,
                        const TraitSet& wanted) {
  constexpr std::array kByTopic{survey::survey_boundary, survey::survey_calls,
                                survey::survey_writes,   survey::survey_flow,
                                survey::survey_memory,   survey::survey_mechanisms};
  if (expected.status != Status::Ok || wanted.empty()) {
    return {};
  }
  if (expected.record == nullptr) {
    return find_traits(program, wanted);
  }
  ensure(expected.record->statements.size() == program.forward().body.size(),
         "the record is that of another program");
  survey::Survey survey(program, expected, wanted);
  if (program.has_main()) {
    survey::survey_caller(survey);
    survey.found.written_storages.resize(expected.record->storage_count);
    if (const TraitSet others = wanted - traits_about(Topic::Caller); !others.empty()) {
      add_traits_of_calls(program, others, survey.found);
    }
    return std::move(survey.found);
  }
  for (size_t topic = 0; topic < kByTopic.size(); ++topic) {
    if (wanted.has_any(traits_about(static_cast<Topic>(topic)))) {
      kByTopic[topic](survey);
    }
  }
  return std::move(survey.found);
}

FoundTraits find_traits(const Program& program, const TraitSet& wanted) {
  return find_traits(program, reference::run_recorded(program), wanted);
}

bool is_selector(const Parameter& parameter) {
  const std::string& name = parameter.name;
  return name == "index" || name == "indices" || name == "mask" || name == "condition" ||
         name == "pred";
}

bool is_selector(const Statement& statement, size_t slot) {
  const Call* call = statement.call();
  for (size_t i = 0; call != nullptr && i < call->arguments.size(); ++i) {
    if (is_selector(call->parameter(i))) {
      return std::ranges::count(slots_of(call->arguments[i]), static_cast<Slot>(slot)) > 0;
    }
  }
  return false;
}

}  // namespace viewsmith
