#pragma once

#include <string>

#include "oracle/finding.h"

// A finding's cause in words, for every form of report.
namespace viewsmith {

// For a table: the layer that the target named, and the pass if that is known.
std::string place_of_fault(const Finding& finding);

// The pass with what backs its name, such as "remove_noop_ops (confirmed)". Empty if there is none.
std::string pass_text(const Cause& cause);

// A line for the pass, and one for what it does wrong. Empty unless a pass was looked for.
std::string render_cause(const Cause& cause);

}  // namespace viewsmith
