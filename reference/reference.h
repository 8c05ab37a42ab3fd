#pragma once

#include "core/observation.h"
#include "core/program/program.h"
#include "core/run_record.h"

namespace viewsmith::reference {

// Runs `forward(*inputs())` or `main(forward)` eagerly. A fault of the program is a status, and
// never an exception, but see Observation::overwritten. std::bad_alloc is the machine's fault, and
// is thrown.
Observation run(const Program& program);

// The same, and an ok observation holds the record of the run.
Observation run_recorded(const Program& program);

}  // namespace viewsmith::reference
