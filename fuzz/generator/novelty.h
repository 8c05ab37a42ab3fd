#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/program/program.h"
#include "fuzz/generator/features.h"

namespace viewsmith {

// What the picker needs to know of a program.
struct NoveltyCandidate {
  std::vector<FeatureId> features;
  size_t statements = 0;
};

// Runs the reference on the program, which must be ok.
NoveltyCandidate novelty_candidate(const Program& program);

// Spends a slow target's time on small programs whose alias features, alone and in pairs, it has
// seldom picked before. Its picks depend only on the candidates that it has been shown.
class NoveltyPicker {
 public:
  NoveltyPicker();

  // The position of the best of one or more candidates, whose features then count as seen.
  size_t pick(std::span<const NoveltyCandidate> candidates);

 private:
  uint64_t score(const NoveltyCandidate& candidate) const;

  std::vector<uint16_t> seen_;  // by pair of features
  uint64_t picks_ = 0;
};

}  // namespace viewsmith
