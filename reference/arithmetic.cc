#include "reference/arithmetic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/errors.h"

namespace viewsmith::reference {
namespace {

template <class T>
using Operands = std::array<T, 4>;

template <class T>
bool compare(Element element, T a, T b) {
  switch (element) {
    case Element::Eq:
      return a == b;
    case Element::Ne:
      return a != b;
    case Element::Lt:
      return a < b;
    case Element::Le:
      return a <= b;
    case Element::Gt:
      return a > b;
    case Element::Ge:
      return a >= b;
    case Element::LogicalAnd:
      return a != 0 && b != 0;
    case Element::LogicalOr:
      return a != 0 || b != 0;
    case Element::LogicalXor:
      return (a == 0) != (b == 0);
    default:
      return a == 0;
  }
}

// Arithmetic on bools and integers, in int64. Storing the result wraps it.
class Integers {
 public:
  Integers(DType dtype, Ambiguity& ambiguity) : dtype_(dtype), ambiguity_(ambiguity) {}

  int64_t evaluate(Element element, const Operands<int64_t>& operands) {
    const auto [a, b, c, d] = operands;
    switch (element) {
      case Element::Add:
        return add(a, multiply(b, c));
      case Element::Sub:
        return subtract(a, multiply(b, c));
      case Element::Mul:
        return multiply(a, b);
      case Element::DivTrunc:
      case Element::DivFloor:
      case Element::Remainder:
        return divide(element, a, b);
      case Element::Neg:
        return subtract(0, a);
      case Element::Abs:
        return a < 0 ? subtract(0, a) : a;
      case Element::Sign:
        return std::clamp<int64_t>(a, -1, 1);
      case Element::Relu:
        return std::max<int64_t>(a, 0);
      case Element::Clamp:
        return std::min(std::max(a, b), c);
      case Element::Minimum:
        return std::min(a, b);
      case Element::Maximum:
        return std::max(a, b);
      case Element::Addcmul:
        return add(a, multiply(multiply(d, b), c));
      case Element::BitwiseAnd:
        return a & b;
      case Element::BitwiseOr:
        return a | b;
      case Element::BitwiseXor:
        return a ^ b;
      case Element::BitwiseNot:
        return dtype_ == DType::Bool ? 1 - a : ~a;
      default:
        throw InternalError("a plan applies a float function to integers");
    }
  }

 private:
  // C++ widens the narrow types before it computes, so only the others can overflow.
  bool can_overflow() const { return item_size(dtype_) >= 4; }
  bool fits(int64_t value) const { return integer_of(integer_number(dtype_, value)) == value; }

  // Eager wraps, but a compiler may assume that signed overflow does not happen.
  int64_t noted(int64_t result, bool overflowed) {
    ambiguity_.inexact |= can_overflow() && (overflowed || !fits(result));
    return result;
  }

  int64_t add(int64_t a, int64_t b) {
    int64_t result = 0;
    const bool overflowed = __builtin_add_overflow(a, b, &result);
    return noted(result, overflowed);
  }

  int64_t subtract(int64_t a, int64_t b) {
    int64_t result = 0;
    const bool overflowed = __builtin_sub_overflow(a, b, &result);
    return noted(result, overflowed);
  }

  int64_t multiply(int64_t a, int64_t b) {
    int64_t result = 0;
    const bool overflowed = __builtin_mul_overflow(a, b, &result);
    return noted(result, overflowed);
  }

  int64_t divide(Element element, int64_t a, int64_t b) {
    if (b == 0) {
      fail("ZeroDivisionError: integer division by zero");
    }
    if (b == -1) {
      return divide_by_minus_one(element, a);
    }
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    if (element == Element::Remainder) {
      return rounded_up ? a % b + b : a % b;
    }
    return element == Element::DivFloor && rounded_up ? a / b - 1 : a / b;
  }

  // For the smallest integer, PyTorch guards floor division and the remainder, but traps otherwise.
  int64_t divide_by_minus_one(Element element, int64_t a) {
    const int64_t quotient = subtract(0, a);
    if (element == Element::DivTrunc && can_overflow() && a < 0 &&
        (quotient < 0 || !fits(quotient))) {
      ambiguity_.undefine("divides {} by -1, which overflows {}", a, dtype_name(dtype_));
    }
    return element == Element::Remainder ? 0 : quotient;
  }

  DType dtype_;
  Ambiguity& ambiguity_;
};

bool is_negative_zero(double real) { return real == 0 && std::signbit(real); }

// Whether a correct executor may treat the value in its own way, or lack it in `dtype`.
bool is_fragile(DType dtype, double real) {
  return round_to(dtype, real) != real || is_subnormal(dtype, real);  // NaN differs from itself
}

// Arithmetic on floats. Each step is done in double and then rounded to `working`, which gives what
// doing it in `working` would. A step is exact only if `dtype` itself holds its true result, as
// some executors round after every step.
class Reals {
 public:
  Reals(DType dtype, DType working, Ambiguity& ambiguity)
      : dtype_(dtype), working_(working), ambiguity_(ambiguity) {}

  double evaluate(Element element, const Operands<double>& operands) {
    const auto [a, b, c, d] = operands;
    switch (element) {
      case Element::Add:
        return multiply_add(b, c, a);
      case Element::Sub:
        return multiply_add(b, -c, a);
      case Element::Mul:
        return multiply(a, b);
      case Element::Div:
        return divide(a, b);
      case Element::DivTrunc:
        return divide_trunc(a, b);
      case Element::DivFloor:
        return divide_floor(a, b);
      case Element::Remainder:
        return remainder(a, b);
      case Element::Neg:
        return -a;
      case Element::Abs:
        return std::abs(a);
      case Element::Sign:
        return a == 0 || std::isnan(a) ? 0 : std::copysign(1.0, a);
      case Element::Relu:
        return maximum(a, 0);
      case Element::Clamp:
        return minimum(maximum(a, b), c);
      case Element::Minimum:
        return minimum(a, b);
      case Element::Maximum:
        return maximum(a, b);
      case Element::Addcmul:
        multiply(b, c);  // the other way to group the factors must be exact too
        return multiply_add(multiply(d, b), c, a);
      case Element::Addcdiv:
        divide(b, c);  // likewise
        return add(a, divide(multiply(d, b), c));
      case Element::Lerp:
        return lerp(a, b, c);
      default:
        throw InternalError("a plan applies an integer function to floats");
    }
  }

  double add(double a, double b) {
    const double sum = a + b;
    return step(sum, !std::isfinite(a) || !std::isfinite(b) || (sum - a == b && sum - b == a));
  }

  double multiply(double a, double b) {
    const double product = a * b;
    return step(product, is_trivial(a) || is_trivial(b) || is_product(a, b, product));
  }

 private:
  static bool is_trivial(double factor) { return factor == 0 || !std::isfinite(factor); }

  // Close to underflow, the residue that fma gives is itself rounded.
  static bool is_product(double a, double b, double product) {
    return std::abs(product) > 0x1p-960 && std::fma(a, b, -product) == 0;
  }

  static double minimum(double a, double b) { return std::isnan(b) || b < a ? b : a; }
  static double maximum(double a, double b) { return std::isnan(b) || b > a ? b : a; }

  double step(double result, bool exact) {
    ambiguity_.inexact |= !exact || is_fragile(dtype_, result);
    return round_to(working_, result);
  }

  double divide(double a, double b) {
    const double quotient = a / b;
    return step(quotient, is_trivial(a) || is_trivial(b) || is_product(quotient, b, a));
  }

  // Fused, as in PyTorch's CPU kernels, but exact only if it need not be.
  double multiply_add(double a, double b, double c) {
    add(multiply(a, b), c);
    if (working_ == DType::Float64) {
      return std::fma(a, b, c);
    }
    return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
  }

  // The quotient may be rounded, as long as that does not carry it to another integer.
  double divide_trunc(double a, double b) {
    const double whole = std::trunc(round_to(working_, a / b));
    if (!is_trivial(a) && !is_trivial(b)) {
      ambiguity_.inexact |= whole != divide(add(a, -std::fmod(a, b)), b) ||
                            whole != std::trunc(round_to(dtype_, a / b));
    }
    return whole;
  }

  // Python's algorithm, which keeps the quotient consistent with the remainder.
  double divide_floor(double a, double b) {
    if (b == 0) {
      return a / b;
    }
    const double rest = std::fmod(a, b);
    double quotient = divide(add(a, -rest), b);
    if (rest != 0 && (rest < 0) != (b < 0)) {
      quotient = add(quotient, -1);
    }
    double whole = quotient == 0 ? std::copysign(0.0, a / b) : std::floor(quotient);
    if (quotient - whole > 0.5) {
      whole = add(whole, 1);
    }
    ambiguity_.inexact |= whole != std::floor(round_to(dtype_, a / b));
    return whole;
  }

  double remainder(double a, double b) {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? add(rest, b) : rest;
  }

  // PyTorch starts from the nearer end.
  double lerp(double start, double end, double weight) {
    const double distance = add(end, -start);
    const double from_start = multiply_add(weight, distance, start);
    const double from_end = multiply_add(add(weight, -1), distance, end);
    ambiguity_.inexact |= from_start != from_end;
    return std::abs(weight) < 0.5 ? from_start : from_end;
  }

  DType dtype_;
  DType working_;
  Ambiguity& ambiguity_;
};

Number apply_to_integers(Element element, DType compute, std::span<const Number> operands,
                         Ambiguity& ambiguity) {
  Operands<int64_t> integers{};
  std::transform(operands.begin(), operands.end(), integers.begin(), integer_of);
  if (is_comparison(element)) {
    return integer_number(DType::Bool, compare(element, integers[0], integers[1]) ? 1 : 0);
  }
  return integer_number(compute, Integers(compute, ambiguity).evaluate(element, integers));
}

// PyTorch's rounding divisions of 16-bit floats round every step, unless the divisor came wide.
DType working_type(Element element, DType compute, std::span<const Number> operands) {
  const bool rounding_division = element == Element::DivTrunc || element == Element::DivFloor;
  return rounding_division ? operands[1].dtype : wide_type(compute);
}

Number apply_to_reals(Element element, DType compute, std::span<const Number> operands,
                      Ambiguity& ambiguity) {
  Operands<double> reals{};
  std::transform(operands.begin(), operands.end(), reals.begin(), real_of);
  if (is_comparison(element)) {
    ambiguity.inexact |= is_subnormal(compute, reals[0]) || is_subnormal(compute, reals[1]);
    return integer_number(DType::Bool, compare(element, reals[0], reals[1]) ? 1 : 0);
  }
  const double result =
      Reals(compute, working_type(element, compute, operands), ambiguity).evaluate(element, reals);
  const auto is_ambiguous = [&](double real) {
    return is_fragile(compute, real) || is_negative_zero(real);
  };
  ambiguity.inexact |=
      is_ambiguous(result) || std::any_of(reals.begin(), reals.end(), is_ambiguous);
  return real_number(compute, result);
}

}  // namespace

double granule_of(double real) {
  int exponent = 0;
  const auto significand = static_cast<uint64_t>(std::frexp(std::abs(real), &exponent) * 0x1p53);
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(significand));
}

Number apply(Element element, DType compute, std::span<const Number> operands,
             Ambiguity& ambiguity) {
  ensure(operands.size() <= Operands<double>().size(), "a plan gives too many operands");
  for (const Number& operand : operands) {
    if (!ambiguity.require_known(operand)) {
      return unknown_number(is_comparison(element) ? DType::Bool : compute);
    }
  }
  return is_float(compute) ? apply_to_reals(element, compute, operands, ambiguity)
                           : apply_to_integers(element, compute, operands, ambiguity);
}

void OrderCheck::include(double term) {
  if (term == 0 || !std::isfinite(term)) {
    return;
  }
  ++terms_;
  const double magnitude = std::abs(term);
  (term > 0 ? positive_sum_ : negative_sum_) += magnitude;
  (magnitude > 1 ? growth_ : decay_) *= magnitude;
  granule_ = std::min(granule_, granule_of(term));
}

// Every partial sum is a multiple of the granule between the negative and the positive sum.
bool OrderCheck::sum_may_differ(DType dtype) const {
  const FloatFormat& format = float_format(dtype);
  const double reach = std::max(positive_sum_, negative_sum_);
  return terms_ > 2 && (reach >= std::ldexp(granule_, format.digits) || reach > format.largest ||
                        granule_ < format.smallest_normal);
}

// If one order loses no digits, another can differ only by leaving the range.
bool OrderCheck::product_may_differ(DType dtype) const {
  const FloatFormat& format = float_format(dtype);
  return growth_ > format.largest || decay_ < format.smallest_normal;
}

Sum::Sum(DType dtype, DType running, Ambiguity& ambiguity)
    : dtype_(dtype), running_(running), ambiguity_(ambiguity), total_{0, running} {}

void Sum::add(const Number& term) {
  if (!is_float(dtype_)) {
    const std::array operands{total_, term, integer_number(dtype_, 1)};
    total_ = apply(Element::Add, dtype_, operands, ambiguity_);
  } else if (ambiguity_.require_known(term)) {
    add_real(real_of(term));
  }
}

void Sum::add_product(const Number& left, const Number& right) {
  if (!is_float(dtype_)) {
    add(apply(Element::Mul, dtype_, std::array{left, right}, ambiguity_));
  } else if (ambiguity_.require_known(left) && ambiguity_.require_known(right)) {
    ambiguity_.inexact |= is_fragile(dtype_, real_of(left)) || is_fragile(dtype_, real_of(right));
    add_real(Reals(dtype_, running_, ambiguity_).multiply(real_of(left), real_of(right)));
  }
}

void Sum::add_real(double term) {
  ambiguity_.inexact |= is_fragile(dtype_, term);
  total_ = real_number(running_, Reals(dtype_, running_, ambiguity_).add(real_of(total_), term));
  order_.include(term);
  only_negative_zeros_ = (empty_ || only_negative_zeros_) && is_negative_zero(term);
  empty_ = false;
}

Number Sum::total() const {
  if (is_float(dtype_)) {
    // Negative zeros add up to one only if the sum starts from the first of them.
    ambiguity_.inexact |= only_negative_zeros_ || order_.sum_may_differ(dtype_);
  }
  return cast(total_, dtype_, ambiguity_);
}

}  // namespace viewsmith::reference
