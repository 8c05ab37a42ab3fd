#pragma once

#include <sstream>
#include <string>

#include "core/spelling.h"

namespace viewsmith {

// printable() for each line. The last one has no line break.
inline std::string printable_lines(const std::string& lines) {
  std::string shown;
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    shown += (shown.empty() ? "" : "\n") + printable(line);
  }
  return shown;
}

}  // namespace viewsmith
