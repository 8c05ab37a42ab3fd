#include "fuzz/generator/novelty.h"

#include <algorithm>
#include <limits>

#include "fuzz/generator/feature_space.h"

namespace viewsmith {
namespace {

// Gives each unordered pair a place, and a feature alone that of its pair with itself.
size_t pair_position(size_t low, size_t high) { return high * (high + 1) / 2 + low; }

// An exotic feature may keep a target from ever reaching the rest of the program, so it counts only
// alone, and what it appears with is worth less.
template <class Visit>
void for_each_combination(const std::vector<FeatureId>& ascending, Visit visit) {
  std::vector<FeatureId> ordinary;
  for (const FeatureId feature : ascending) {
    if (features::is_exotic(feature)) {
      visit(pair_position(feature, feature));
      continue;
    }
    ordinary.push_back(feature);
    for (const FeatureId earlier : ordinary) {
      visit(pair_position(earlier, feature));
    }
  }
}

}  // namespace

NoveltyCandidate novelty_candidate(const Program& program) {
  return {alias_features(program), program.forward().body.size()};
}

NoveltyPicker::NoveltyPicker() : seen_(pair_position(0, feature_names().size())) {}

uint64_t NoveltyPicker::score(const NoveltyCandidate& candidate) const {
  constexpr uint64_t kUnseen = 1 << 20;
  uint64_t novelty = 0;
  for_each_combination(candidate.features,
                       [&](size_t pair) { novelty += kUnseen / (1 + seen_[pair]); });
  const bool is_exotic = std::ranges::any_of(candidate.features, features::is_exotic);
  return novelty * (is_exotic ? 7 : 8) / (candidate.features.size() + 1) /
         (candidate.statements + 2);
}

size_t NoveltyPicker::pick(std::span<const NoveltyCandidate> candidates) {
  ensure(!candidates.empty(), "there is no candidate to pick");
  std::vector<uint64_t> scores;
  scores.reserve(candidates.size());
  for (const NoveltyCandidate& candidate : candidates) {
    scores.push_back(score(candidate));
  }
  const auto best = static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
  for_each_combination(candidates[best].features, [&](size_t pair) {
    seen_[pair] += seen_[pair] < std::numeric_limits<uint16_t>::max() ? 1 : 0;
  });
  return best;
}

}  // namespace viewsmith
