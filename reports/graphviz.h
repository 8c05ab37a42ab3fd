#pragma once

#include <string>

namespace viewsmith {

// Runs Graphviz's `dot`. Throws InputError, with the command that installs it, if there is none.
std::string dot_to_svg(const std::string& dot);

}  // namespace viewsmith
