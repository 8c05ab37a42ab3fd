#include "fuzz/campaign/steering.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/program/callers.h"

namespace viewsmith::campaign {
namespace {

std::tuple<bool, bool, size_t> caller_kind_of(const Program& program) {
  return {makes_leaves(program), differentiates(program), forward_calls(program).size()};
}

}  // namespace

bool should_skip(const std::vector<Signature>& avoided, const TraitSet& traits, uint64_t index) {
  const bool is_let_through = (index * 0x9e3779b97f4a7c15) >> 61 == 0;
  return std::ranges::any_of(avoided, [&](const Signature& signature) {
    return (!is_let_through || signature.symptom.kind == MismatchKind::Hang) &&
           traits.has_all(signature.essentials);
  });
}

Pick Picker::pick(uint64_t run, const Scope& scope) {
  const auto count = static_cast<uint64_t>(options_.candidates);
  GeneratorOptions options = options_.generator();
  options.records = true;
  options.scope = scope;
  std::vector<Pick> picks;
  std::vector<NoveltyCandidate> candidates;
  for (uint64_t i = 0; i < count; ++i) {
    Pick next{run * count + i, generate(options_.seed, run * count + i, options)};
    // A `main` adds traits and would win too often, so the first candidate settles its kind.
    if (i > 0 &&
        caller_kind_of(next.generated.program) != caller_kind_of(picks[0].generated.program)) {
      continue;
    }
    if (count > 1) {
      candidates.push_back(novelty_candidate(next.generated));
    }
    picks.push_back(std::move(next));
  }
  return std::move(picks[count > 1 ? novelty_.pick(candidates) : 0]);
}

}  // namespace viewsmith::campaign
