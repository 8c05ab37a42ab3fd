#pragma once

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// Fills `forward`, one habit after another.
void build_forward(Builder& b);

}  // namespace viewsmith::generator
