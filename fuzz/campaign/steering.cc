#include "fuzz/campaign/steering.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/program/callers.h"
#include "oracle/traits/traits.h"

namespace viewsmith::campaign {
namespace {

// One pick in so many pays no heed to failures, as new bugs may lie among the old ones.
constexpr uint64_t kPicksPerBoldOne = 7;

// Novelty favours what is seldom picked, so it takes a high power of the chance to outweigh that.
constexpr double kCaution = 5;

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
  const bool is_bold = novelty_.picks() % kPicksPerBoldOne == kPicksPerBoldOne - 1;
  const TraitSet counted = traits_tagged(TraitTag::Counted);
  std::vector<Pick> picks;
  std::vector<NoveltyCandidate> candidates;
  for (uint64_t i = 0; i < count; ++i) {
    Pick next{run * count + i, generate(options_.seed, run * count + i, options)};
    // A `main` adds traits and would win too often, so the first candidate settles its kind.
    if (i > 0 &&
        caller_kind_of(next.generated.program) != caller_kind_of(picks[0].generated.program)) {
      continue;
    }
    const auto& [program, expected] = next.generated;
    next.traits =
        find_traits(program, expected, traits_tagged(TraitTag::Essential) | counted).traits;
    if (count > 1) {
      next.features = WasteRates::features_of(program, next.traits);
      const double chance = is_bold ? 1 : 1 - waste_.risk(next.features);
      candidates.push_back({(next.traits & counted).in_table_order(), program.forward().body.size(),
                            std::pow(chance, kCaution)});
    }
    picks.push_back(std::move(next));
  }
  return std::move(picks[count > 1 ? novelty_.pick(candidates) : 0]);
}

// What a backend hands back says nothing either, but steering round it would flatter the backend.
void Picker::note(const WasteRates::Features& features, const Verdict& verdict, bool is_learning) {
  using enum Verdict::Kind;
  if (!features.empty() && verdict.kind != Unsupported &&
      !(is_learning && verdict.kind == Refused)) {
    waste_.note(features, verdict.kind != Pass);
  }
}

}  // namespace viewsmith::campaign
