#pragma once

#include <cstddef>

#include "kernels/cpu/rows.h"
#include "kernels/loop_plan.h"

namespace viewsmith::kernels::cpu {

// Copies tile by tile, so that whole cache lines are used on both sides.
void transpose(const TransposePlan& plan, CastRow cast, std::byte* to, const std::byte* from);

}  // namespace viewsmith::kernels::cpu
