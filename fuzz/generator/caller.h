#pragma once

#include <optional>

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// A whole program with the `main` that the builder's policy asks for. Nothing, if this attempt
// does not give one that is ok and exact.
std::optional<Generated> build_with_main(Builder& b, bool records);

}  // namespace viewsmith::generator
