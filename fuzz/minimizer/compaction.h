#pragma once

#include "fuzz/minimizer/input_plan.h"

namespace viewsmith::minimizer {

// After inputs have shrunk in place, takes out of their storages what they reached `before` and no
// longer do. Overlaps, gaps and offsets remain, and an input that is its whole storage stays so.
void compact_pools(InputPlan& plan, const InputPlan& before);

}  // namespace viewsmith::minimizer
