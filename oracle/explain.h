#pragma once

#include <string>

#include "core/program/program.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// Names the element, the statement that wrote it and the views between. Runs the reference again,
// to build the program's full alias graph.
std::string explain(const Program& program, const Mismatch& mismatch);

}  // namespace viewsmith
