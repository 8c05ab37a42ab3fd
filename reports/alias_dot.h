#pragma once

#include <string>

#include "oracle/alias_sketch.h"

namespace viewsmith {

// A cluster for each storage, solid edges for views, and dashed ones from what a statement read to
// what it wrote.
std::string alias_dot(const AliasSketch& sketch, const std::string& title);

}  // namespace viewsmith
