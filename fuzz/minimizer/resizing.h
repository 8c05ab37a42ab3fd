#pragma once

#include <cstdint>

#include "fuzz/minimizer/axes.h"

// Changes the sizes of a program in every place that has to agree: inputs, literals and arguments.
// `axes` must be those of the program as it is. Both give false unless it is ok afterwards.
namespace viewsmith::minimizer {

bool drop_axis(Program& program, const Axes& axes, Extent axis);
bool resize_group(Program& program, const Axes& axes, Extent group, int64_t size);

// The groups whose size an input, a literal or an argument gives, in order.
Extents free_groups(const Axes& axes);

}  // namespace viewsmith::minimizer
