#include "core/scalar.h"

#include <cmath>

#include "core/text.h"

namespace viewsmith {

bool operator==(const Scalar& a, const Scalar& b) {
  if (a.category_ != b.category_ || a.integer_ != b.integer_) {
    return false;
  }
  if (std::isnan(a.real_) || std::isnan(b.real_)) {
    return std::isnan(a.real_) && std::isnan(b.real_);
  }
  return a.real_ == b.real_ && std::signbit(a.real_) == std::signbit(b.real_);
}

std::string to_string(const Scalar& scalar) {
  if (scalar.category() == Category::Bool) {
    return scalar.truth() ? "True" : "False";
  }
  if (!scalar.is_float()) {
    return std::to_string(scalar.integer());
  }
  const double value = scalar.real();
  if (std::isnan(value)) {
    return "torch.nan";
  }
  if (std::isinf(value)) {
    return value > 0 ? "torch.inf" : "-torch.inf";
  }
  const std::string shortest = text("{}", value);
  return shortest.find_first_of(".e") == std::string::npos ? shortest + ".0" : shortest;
}

}  // namespace viewsmith
