#include "fuzz/generator/novelty.h"

#include <algorithm>
#include <limits>

#include "fuzz/generator/feature_space.h"

namespace viewsmith {
namespace {

// Exotic features lose to the many combinations of ordinary ones, so each fourth pick is theirs.
constexpr uint64_t kExoticTurn = 4;

// Gives each unordered pair a place, and a feature alone that of its pair with itself.
size_t pair_position(size_t low, size_t high) { return high * (high + 1) / 2 + low; }

// An exotic feature may keep a target from ever reaching the rest of the program, so it counts only
// alone.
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
  constexpr uint64_t kUnseen = 1 << 24;
  const auto rarity = [&](size_t pair) { return kUnseen / (1 + seen_[pair]); };
  uint64_t novelty = 0;
  size_t counted = 0;
  if (picks_ % kExoticTurn == kExoticTurn - 1) {
    for (const FeatureId feature : candidate.features) {
      if (features::is_exotic(feature)) {
        novelty += rarity(pair_position(feature, feature));
        ++counted;
      }
    }
  } else {
    for_each_combination(candidate.features, [&](size_t pair) { novelty += rarity(pair); });
    counted = candidate.features.size();
  }
  return novelty / (counted + 1) / (candidate.statements + 2);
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
  ++picks_;
  return best;
}

}  // namespace viewsmith
