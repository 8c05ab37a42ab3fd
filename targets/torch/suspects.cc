#include "targets/torch/suspects.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/program/parser.h"
#include "oracle/compare.h"
#include "oracle/rewrite.h"
#include "oracle/symptom.h"

namespace viewsmith::pytorch {
namespace {

struct Meaning {
  const Stage* stage = nullptr;
  std::optional<Program> program;  // if the reference can judge it
  Observation observed;
};

Meaning read(const Stage& stage) {
  try {
    Program program = parse_program(stage.program, "<stage>");
    Observation observed = run_stage(program);
    if (observed.status != Status::Invalid) {
      return {&stage, std::move(program), std::move(observed)};
    }
  } catch (const InputError&) {
    return {&stage};
  }
  return {&stage};
}

// The differences that can end in this kind of failure, from the most direct.
std::vector<MismatchFilter> relevant_to(MismatchKind kind) {
  const auto only = [](MismatchKind wanted) {
    return [wanted](const Mismatch& each) { return each.kind == wanted; };
  };
  if (kind == MismatchKind::Layout || kind == MismatchKind::Alias) {
    return {only(kind)};
  }
  // Shared memory gives wrong values once the graph's caller writes its results back.
  return {[](const Mismatch& each) { return each.kind <= MismatchKind::Effects; },
          only(MismatchKind::Alias)};
}

// Whether the pass between two stages kept the meaning, or nothing if there is no telling.
std::optional<bool> judge(const Meaning& before, const Meaning& after, const MismatchFilter& counts,
                          Suspect& suspect) {
  if (before.program && after.program && before.observed.status == Status::Ok) {
    std::optional<Rewrite> rewrite = find_wrong_rewrite(*before.program, *after.program, counts);
    if (!rewrite) {
      return after.observed.status == Status::Ok ? std::optional(true) : std::nullopt;
    }
    suspect.cause.defect = std::move(rewrite->defect);
    suspect.cause.rewrite = std::move(rewrite->sentence);
    suspect.before = before.observed;
    suspect.mismatches = std::move(rewrite->mismatches);
    return false;
  }
  if (!before.stage->eager || !after.stage->eager) {
    return std::nullopt;
  }
  suspect.before = *before.stage->eager;
  suspect.mismatches = compare(suspect.before, *after.stage->eager);
  std::erase_if(suspect.mismatches, std::not_fn(counts));
  suspect.cause.rewrite = "changed what the graph gives in eager mode";
  return suspect.mismatches.empty();
}

}  // namespace

bool Suspect::shows_in(const Observation& result) const {
  const auto is_its = [&](const Mismatch& real) {
    return std::ranges::any_of(mismatches, [&](const Mismatch& own) {
      return own.kind == real.kind && own.place == real.place && own.position == real.position &&
             own.other == real.other && own.actual == real.actual;
    });
  };
  // Wrong data that it does not account for may be the very failure at hand.
  const std::vector<Mismatch> found = compare(before, result);
  return std::ranges::any_of(found, is_its) &&
         std::ranges::all_of(found, [&](const Mismatch& real) {
           return !is_wrong_data(real.kind) || only_shares() || is_its(real);
         });
}

bool Suspect::only_shares() const {
  return !mismatches.empty() && mismatches.front().kind == MismatchKind::Alias;
}

bool Suspect::has_other_values(const Observation& result) const {
  const std::vector<Mismatch> found = compare(before, result);
  return !found.empty() && found.front().kind < MismatchKind::Alias;
}

Suspects find_suspects(const std::vector<Pipeline>& pipelines, MismatchKind kind) {
  std::vector<std::vector<Meaning>> meanings;
  for (const Pipeline& pipeline : pipelines) {
    std::ranges::transform(pipeline.stages, std::back_inserter(meanings.emplace_back()), read);
  }
  Suspects found;
  std::set<std::string> doubted;
  for (const MismatchFilter& counts : relevant_to(kind)) {
    std::vector<Suspect> meaningless;  // which a compiler may yet compile to the right code
    for (size_t pipeline = 0; pipeline < meanings.size(); ++pipeline) {
      const std::vector<Meaning>& stages = meanings[pipeline];
      for (size_t i = 1; i < stages.size(); ++i) {
        const Stage& stage = *stages[i].stage;
        Suspect suspect{.cause = {.pass = stage.name,
                                  .before = stages[i - 1].stage->graph,
                                  .after = stage.graph},
                        .pipeline = pipeline};
        const std::optional<bool> is_right = judge(stages[i - 1], stages[i], counts, suspect);
        (is_right == true ? found.cleared : doubted).insert(stage.name);
        if (is_right == false && !stage.name.empty()) {
          (suspect.mismatches.empty() ? meaningless : found.list).push_back(std::move(suspect));
        }
      }
    }
    std::ranges::move(meaningless, std::back_inserter(found.list));
  }
  std::erase_if(found.cleared, [&](const std::string& name) { return doubted.contains(name); });
  return found;
}

}  // namespace viewsmith::pytorch
