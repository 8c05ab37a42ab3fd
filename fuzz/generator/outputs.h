#pragma once

#include <vector>

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// What `forward` returns: the results that nothing uses, and enough to show every write.
std::vector<Variable*> choose_outputs(Builder& b);

}  // namespace viewsmith::generator
