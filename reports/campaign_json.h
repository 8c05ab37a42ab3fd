#pragma once

#include <string>

#include "oracle/finding.h"

// A campaign's summary.json and finding.json files, in both directions.
namespace viewsmith {

inline constexpr int kCampaignFormat = 1;

std::string summary_json(const Summary& summary);
std::string finding_json(const Summary& summary, const Finding& finding);

// Reads a campaign's folder back, whether that finished, was killed or still runs. Throws
// InputError, with the file and the cause, if it is none, is damaged or has a later format.
Summary load_campaign(const std::string& folder);

}  // namespace viewsmith
