#pragma once

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// Fills `inputs()` and gives the arguments.  At least one is no scaffold.
Variables build_inputs(Builder& b);

}  // namespace viewsmith::generator
