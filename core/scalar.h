#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "core/dtype.h"

namespace viewsmith {

// A Python number: a bool, an int that fits 64 bits, or a float.
class Scalar {
 public:
  constexpr Scalar() = default;
  template <std::integral T>
  constexpr Scalar(T value)
      : category_(std::same_as<T, bool> ? Category::Bool : Category::Integer),
        integer_(static_cast<int64_t>(value)) {}
  constexpr Scalar(double value) : category_(Category::Float), real_(value) {}

  constexpr Category category() const { return category_; }
  constexpr bool is_float() const { return category_ == Category::Float; }

  // For bools and ints only: each executor converts floats by its own rules.
  constexpr int64_t integer() const { return integer_; }
  constexpr double real() const { return is_float() ? real_ : static_cast<double>(integer_); }
  constexpr bool truth() const { return is_float() ? real_ != 0 : integer_ != 0; }

  // The same literal: 1, 1.0 and True differ, as do the two zeros, and NaN equals NaN.
  friend bool operator==(const Scalar& a, const Scalar& b);

 private:
  Category category_ = Category::Integer;
  int64_t integer_ = 0;
  double real_ = 0;
};

// As a program spells it: "True", "3", "2.0", "-torch.inf".
std::string to_string(const Scalar& scalar);

}  // namespace viewsmith
