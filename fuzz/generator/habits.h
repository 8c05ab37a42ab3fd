#pragma once

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// Fills `forward`, one habit after another.
void build_forward(Builder& b);

// One habit of the policy, on this tensor.
void follow_any_habit(Builder& b, Variable* tensor);

}  // namespace viewsmith::generator
