#include "fuzz/generator/novelty.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"

namespace viewsmith {
namespace {

// Exotic traits lose to the many combinations of ordinary ones, so each fourth pick is theirs.
constexpr uint64_t kExoticTurn = 4;

// Gives each unordered pair a place, and a trait alone that of its pair with itself.
size_t pair_position(Trait low, Trait high) {
  return index_of(high) * (index_of(high) + 1) / 2 + index_of(low);
}

bool is_exotic(Trait trait) { return traits_tagged(TraitTag::Exotic).has(trait); }

// An exotic trait may keep a target from ever reaching the rest of the program, so it counts only
// alone.
template <class Visit>
void for_each_combination(const std::vector<Trait>& ascending, Visit visit) {
  std::vector<Trait> ordinary;
  for (const Trait trait : ascending) {
    if (is_exotic(trait)) {
      visit(pair_position(trait, trait));
      continue;
    }
    ordinary.push_back(trait);
    for (const Trait earlier : ordinary) {
      visit(pair_position(earlier, trait));
    }
  }
}

}  // namespace

NoveltyPicker::NoveltyPicker() {
  const Trait last = traits_tagged(TraitTag::Counted).in_table_order().back();
  seen_.resize(pair_position(last, last) + 1);
}

uint64_t NoveltyPicker::score(const NoveltyCandidate& candidate) const {
  constexpr uint64_t kUnseen = 1 << 24;
  const auto rarity = [&](size_t pair) { return kUnseen / (1 + seen_[pair]); };
  uint64_t novelty = 0;
  size_t counted = 0;
  if (picks_ % kExoticTurn == kExoticTurn - 1) {
    for (const Trait trait : candidate.traits) {
      if (is_exotic(trait)) {
        novelty += rarity(pair_position(trait, trait));
        ++counted;
      }
    }
  } else {
    for_each_combination(candidate.traits, [&](size_t pair) { novelty += rarity(pair); });
    counted = candidate.traits.size();
  }
  const uint64_t per_statement = novelty / (counted + 1) / (candidate.statements + 2);
  return static_cast<uint64_t>(static_cast<double>(per_statement) * candidate.promise);
}

size_t NoveltyPicker::pick(std::span<const NoveltyCandidate> candidates) {
  ensure(!candidates.empty(), "there is no candidate to pick");
  std::vector<uint64_t> scores;
  scores.reserve(candidates.size());
  for (const NoveltyCandidate& candidate : candidates) {
    scores.push_back(score(candidate));
  }
  const auto best = static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
  for_each_combination(candidates[best].traits, [&](size_t pair) {
    seen_[pair] += seen_[pair] < std::numeric_limits<uint16_t>::max() ? 1 : 0;
  });
  ++picks_;
  return best;
}

}  // namespace viewsmith
