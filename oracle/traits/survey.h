#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/program/effects.h"
#include "oracle/traits/traits.h"

// What the files of this folder share. Each finds the traits of one Topic.
namespace viewsmith::survey {

class Survey {
 public:
  Survey(const Program& program, const Observation& expected, const TraitSet& wanted)
      : program(program),
        forward(program.forward()),
        expected(expected),
        record(*expected.record),
        wanted(wanted) {}

  void note(Trait trait, bool holds = true) {
    if (holds && wanted.has(trait)) {
      found.traits.add(trait);
    }
  }

  void note_at(const TraitSite& site, bool holds = true) {
    if (holds && wanted.has(site.trait)) {
      found.traits.add(site.trait);
      found.sites.push_back(site);
    }
  }

  // For an essential of the whole program.
  void note_once(Trait trait, bool holds = true) {
    note_at({trait}, holds && !found.traits.has(trait));
  }

  // Calls `visit(call, seen, position)` for each call of `forward`.
  template <class Visit>
  void for_each_call(Visit visit) const {
    for (size_t position = 0; position < forward.body.size(); ++position) {
      if (const Call* call = forward.body[position].call()) {
        visit(*call, record.statements[position], position);
      }
    }
  }

  const Effects& effects() { return effects_ ? *effects_ : effects_.emplace(program); }

  const Program& program;
  const Function& forward;
  const Observation& expected;
  const RunRecord& record;
  const TraitSet& wanted;
  FoundTraits found;

 private:
  std::optional<Effects> effects_;
};

// A tensor that a call was given, by itself or in a list.
struct Passed {
  const TensorState* tensor = nullptr;
  std::optional<size_t> item;  // its position, in a list
  bool written = false;        // says the schema
};

SmallVector<Passed, 8> passed_to(const Call& call, const StatementRecord& seen);

void survey_boundary(Survey& survey);
void survey_calls(Survey& survey);
void survey_writes(Survey& survey);
void survey_flow(Survey& survey);
void survey_memory(Survey& survey);
void survey_mechanisms(Survey& survey);
void survey_caller(Survey& survey);

}  // namespace viewsmith::survey
