#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "core/ops/element.h"
#include "reference/number.h"

namespace viewsmith::reference {

// Any element function but Where. The operands are of `compute` or of its wide type, and the result
// is of `compute`, or a bool. Throws EagerError on an integer division by zero.
Number apply(Element element, DType compute, std::span<const Number> operands,
             Ambiguity& ambiguity);

// The value of the lowest set bit of a finite number other than zero.
double granule_of(double real);

// Decides whether floats have one sum, or one product, in whichever order they are combined.
class OrderCheck {
 public:
  void include(double term);

  bool sum_may_differ(DType dtype) const;
  bool product_may_differ(DType dtype) const;

 private:
  int64_t terms_ = 0;  // those that are finite and not zero, like all that follow
  double positive_sum_ = 0;
  double negative_sum_ = 0;
  double granule_ =
      std::numeric_limits<double>::infinity();  // a power of two that divides them all
  double growth_ = 1;                           // product of the magnitudes above 1
  double decay_ = 1;                            // and of those below
};

// Adds numbers of `dtype` in the type `running`.
class Sum {
 public:
  Sum(DType dtype, DType running, Ambiguity& ambiguity);

  void add(const Number& term);
  void add_product(const Number& left, const Number& right);
  Number total() const;

 private:
  void add_real(double term);

  DType dtype_;
  DType running_;
  Ambiguity& ambiguity_;
  Number total_;
  OrderCheck order_;
  bool empty_ = true;
  bool only_negative_zeros_ = false;
};

}  // namespace viewsmith::reference
