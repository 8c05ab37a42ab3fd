#pragma once

#include "core/program/program.h"
#include "functional/options.h"
#include "functional/report.h"

namespace viewsmith::functional {

// The program with a `forward` that no caller can tell from the given one, and whose body is pure.
// It holds for any input values, at the layouts and aliasing that `inputs()` gives. Takes every ok
// program, and throws EagerError where eager would. Each new statement has the location of the one
// that it stands for. For a program with a `main`, see calls.h.
Program functionalize(const Program& program, Remove remove, Report* report = nullptr);

}  // namespace viewsmith::functional
