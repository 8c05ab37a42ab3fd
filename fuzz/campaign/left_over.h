#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/output.h"

namespace viewsmith::campaign {

// A failure that an earlier run left unsorted.
struct LeftOver {
  uint64_t index = 0;
  Program program;
  bool is_pack = false;
  bool is_on_disk = false;
};

// Not all are saved. Another version's generator makes other programs, and so does a scope that the
// flags alone do not give, so then those are lost.
std::vector<LeftOver> left_over_from(const Summary& earlier, const CampaignOptions& options,
                                     const Target& target, const Output& output);

}  // namespace viewsmith::campaign
