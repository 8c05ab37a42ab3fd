#pragma once

#include "core/observation.h"
#include "core/program/program.h"

namespace viewsmith {

// Runs the program on TwoTensors whose halves are a plain tensor's WrapperSubclass, eagerly or
// functionalized. Layouts and aliasing are those of the outermost wrappers, and elements those of
// the leaves. Throws EagerError if the two halves disagree.
Observation run_on_subclasses(const Program& program, bool functionalized);

}  // namespace viewsmith
