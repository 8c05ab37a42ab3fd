#pragma once

#include <string>
#include <vector>

#include "oracle/finding.h"

namespace viewsmith {

// Joins the campaigns in `folders`, which it leaves as they are, by root cause. It runs no target,
// and their order does not matter. Throws InputError if their settings differ or programs overlap.
Summary merge_campaigns(const std::vector<std::string>& folders, const std::string& out);

// Adds the tally, effort, reasons and coverage.
void add_totals(Summary& total, const Summary& part);

}  // namespace viewsmith
