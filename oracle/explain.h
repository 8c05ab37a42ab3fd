#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// One sentence that names the element, the statement that wrote it and the views between, and then
// those statements, each on an indented line. Runs the reference again, to build the program's full
// alias graph.
std::string explain(const Program& program, const Mismatch& mismatch);

// The same for several mismatches, from one run.
std::vector<std::string> explain_all(const Program& program, std::span<const Mismatch> mismatches);

}  // namespace viewsmith
