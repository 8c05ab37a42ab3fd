#pragma once

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// Fills `inputs()` and gives the arguments. The first is never a scaffold.
Variables build_inputs(Builder& b);

}  // namespace viewsmith::generator
