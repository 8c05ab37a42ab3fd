#pragma once

#include <string>
#include <vector>

#include "functional/functionalize.h"

namespace viewsmith {

// The pass's line for each input and output of an ok program, for callers that only see targets.
inline std::vector<std::string> report_mutations(const Program& program) {
  functional::Report report;
  functional::functionalize(program, functional::Remove::Mutations, &report);
  return functional::describe(report, std::vector<std::string>(report.inputs.size(), "input"));
}

}  // namespace viewsmith
