#pragma once

#include "core/program/program.h"
#include "functional/remove.h"

namespace viewsmith::functional {

// The program with a `forward` that no caller can tell from the given one, and whose body is pure.
// It holds for any input values, at the layouts and aliasing that `inputs()` gives. Takes every ok
// program, and throws EagerError where eager would.
Program functionalize(const Program& program, Remove remove);

}  // namespace viewsmith::functional
