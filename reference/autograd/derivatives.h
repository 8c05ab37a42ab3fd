#pragma once

#include <array>

#include "core/ops/element.h"

namespace viewsmith::reference {

using Reals4 = std::array<double, 4>;

// The partial derivatives of an element function by its first three operands.
struct Partials {
  std::array<double, 3> by{};
  bool at_kink = false;
};

// `tie` is the share that the first operand of a maximum, a minimum or a clamp gets where it equals
// its bound.
Partials partials_of(Element element, const Reals4& operands, double tie);

}  // namespace viewsmith::reference
