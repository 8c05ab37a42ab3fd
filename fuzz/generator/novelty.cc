#include "fuzz/generator/novelty.h"

#include <algorithm>
#include <limits>

namespace viewsmith {
namespace {

// Gives each unordered pair a place, and a feature alone that of its pair with itself.
size_t pair_position(size_t low, size_t high) { return high * (high + 1) / 2 + low; }

template <class Visit>
void for_each_pair(const std::vector<FeatureId>& ascending, Visit visit) {
  for (size_t high = 0; high < ascending.size(); ++high) {
    for (size_t low = 0; low <= high; ++low) {
      visit(pair_position(ascending[low], ascending[high]));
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
  for_each_pair(candidate.features, [&](size_t pair) { novelty += kUnseen / (1 + seen_[pair]); });
  return novelty / (candidate.features.size() + 1) / (candidate.statements + 2);
}

size_t NoveltyPicker::pick(std::span<const NoveltyCandidate> candidates) {
  ensure(!candidates.empty(), "there is no candidate to pick");
  std::vector<uint64_t> scores;
  scores.reserve(candidates.size());
  for (const NoveltyCandidate& candidate : candidates) {
    scores.push_back(score(candidate));
  }
  const auto best = static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
  for_each_pair(candidates[best].features, [&](size_t pair) {
    seen_[pair] += seen_[pair] < std::numeric_limits<uint16_t>::max() ? 1 : 0;
  });
  return best;
}

}  // namespace viewsmith
