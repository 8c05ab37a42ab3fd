#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/waste.h"
#include "fuzz/generator/generator.h"
#include "fuzz/generator/novelty.h"

// Which programs a target gets to see.
namespace viewsmith::campaign {

// Skips 7 in 8 of the programs that have an avoided signature's essentials, and all that would
// hang. The choice hangs on the index alone, so knowing more never lets other programs through.
bool should_skip(const std::vector<Signature>& avoided, const TraitSet& traits, uint64_t index);

struct Pick {
  uint64_t index = 0;
  Generated generated;
  TraitSet traits;                // the essential and the counted ones
  WasteRates::Features features;  // empty if there was no choice
};

// For a slow target: run number n is the most novel of the programs from n * candidates on, as
// weighed by its chance to pass.
class Picker {
 public:
  explicit Picker(const CampaignOptions& options) : options_(options) {}

  Pick pick(uint64_t run, const Scope& scope);

  // While `is_learning`, what the target refuses is the learner's to leave out, and to report.
  void note(const WasteRates::Features& features, const Verdict& verdict, bool is_learning);

 private:
  const CampaignOptions& options_;
  NoveltyPicker novelty_;
  WasteRates waste_;
};

}  // namespace viewsmith::campaign
