#pragma once

#include "cli/command.h"
#include "oracle/finding.h"
#include "reports/campaign_report.h"

namespace viewsmith::cli {

// `--verbose`, for the commands that print a campaign's findings.
void declare_detail(Options& options, Detail& detail);

// Prints the findings and the totals, and gives the exit code that they call for.
Exit conclude_campaign(const Summary& summary, Detail detail);

}  // namespace viewsmith::cli
