#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "oracle/traits/table.h"

namespace viewsmith {

// What the picker needs to know of a program.
struct NoveltyCandidate {
  std::vector<Trait> traits;  // the counted ones, in the order of the table
  size_t statements = 0;
  double promise = 1;  // scales its score
};

// Spends a slow target's time on small programs whose traits, alone and in pairs, it has
// seldom picked before. Its picks depend only on the candidates that it has been shown.
class NoveltyPicker {
 public:
  NoveltyPicker();

  // The position of the best of one or more candidates, whose traits then count as seen.
  size_t pick(std::span<const NoveltyCandidate> candidates);
  uint64_t picks() const { return picks_; }

 private:
  uint64_t score(const NoveltyCandidate& candidate) const;

  std::vector<uint16_t> seen_;  // by pair of traits
  uint64_t picks_ = 0;
};

}  // namespace viewsmith
