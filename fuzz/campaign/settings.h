#pragma once

#include <optional>
#include <string>

#include "fuzz/campaign/campaign.h"

// What makes a campaign the one that it is.
namespace viewsmith::campaign {

// Leaves no zeros in the options. `earlier` is the campaign that is being resumed.
CampaignOptions with_defaults(CampaignOptions options, const Target& target,
                              const std::optional<Summary>& earlier);

Summary empty_summary(const CampaignOptions& options, const std::string& target,
                      const std::string& folder);

// Stands for the programs that this version makes of a seed and an index. It samples them, so a
// change that it misses touches few.
const std::string& generator_fingerprint(const Summary& summary);

// Throws InputError unless the two differ at most in seed, shard and limits, and so can be merged.
void require_same_settings(const Summary& a, const Summary& b);

// Throws InputError unless `now` can go on from `earlier`.
void require_same_programs(const Summary& earlier, const Summary& now);

}  // namespace viewsmith::campaign
