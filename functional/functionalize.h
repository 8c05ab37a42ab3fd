#pragma once

#include <cstdint>

#include "core/program/program.h"

namespace viewsmith::functional {

enum class Remove : uint8_t { Mutations, MutationsAndViews };

// The program with a `forward` that no caller can tell from the given one, and whose body is pure.
// It holds for any input values, at the layouts and aliasing that `inputs()` gives. Takes every ok
// program, and throws EagerError where eager would.
Program functionalize(const Program& program, Remove remove);

}  // namespace viewsmith::functional
