#pragma once

#include <span>
#include <string>

#include "core/program/fx/annotation.h"

namespace viewsmith::fx {

// A `def inputs()` that returns such tensors, with values that are in no order: rising ones would
// hide a wrong `argmax` or `sort`. Floats and small integers lie between 1 and 31. Each row of an
// int32 or int64 tensor holds the numbers below its length, so that it can serve as indices.
std::string spell_inputs(const syntax::Source& source, std::span<const Described> tensors);

}  // namespace viewsmith::fx
