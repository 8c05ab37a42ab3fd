#include "reference/autograd/derivatives.h"

#include <algorithm>
#include <cmath>

namespace viewsmith::reference {
namespace {

Partials of_larger(double a, double b, double tie) {
  const double share = a == b ? tie : a > b ? 1 : 0;
  return {{share, 1 - share}, a == b};
}

Partials of_clamp(double a, double low, double high, double tie) {
  const Partials raised = of_larger(a, low, tie);
  const Partials lowered = of_larger(-std::max(a, low), -high, tie);
  return {{raised.by[0] * lowered.by[0], raised.by[1] * lowered.by[0], lowered.by[1]},
          lowered.at_kink || (raised.at_kink && lowered.by[0] != 0)};
}

}  // namespace

Partials partials_of(Element element, const Reals4& operands, double tie) {
  const auto [a, b, c, d] = operands;
  switch (element) {
    case Element::Add:
      return {{1, c}};
    case Element::Sub:
      return {{1, -c}};
    case Element::Mul:
      return {{b, a}};
    case Element::Div:
      return {{1 / b, -a / b / b}};
    case Element::Remainder:
      return {{1, -std::floor(a / b)}};
    case Element::Neg:
      return {{-1}};
    case Element::Abs:
      return {{a == 0 ? 0 : std::copysign(1.0, a)}, a == 0};
    case Element::Relu:
      return {{a > 0 ? 1.0 : 0.0}, a == 0};
    case Element::Clamp:
      return of_clamp(a, b, c, tie);
    case Element::Minimum:
      return of_larger(-a, -b, tie);
    case Element::Maximum:
      return of_larger(a, b, tie);
    case Element::Addcmul:
      return {{1, d * c, d * b}};
    case Element::Addcdiv:
      return {{1, d / c, -d * b / c / c}};
    case Element::Lerp:
      return {{1 - c, c, b - a}};
    default:
      return {};  // it is constant between its jumps
  }
}

}  // namespace viewsmith::reference
