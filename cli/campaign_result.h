#pragma once

#include "cli/command.h"
#include "oracle/finding.h"

namespace viewsmith::cli {

// Prints the findings and the totals, and gives the exit code that they call for.
Exit conclude_campaign(const Summary& summary);

}  // namespace viewsmith::cli
