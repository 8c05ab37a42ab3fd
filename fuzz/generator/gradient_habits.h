#pragma once

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// A habit that matters only where some tensors require grad. It starts at the tensor if that suits.
void follow_gradient_habit(Builder& b, Variable* tensor);

}  // namespace viewsmith::generator
