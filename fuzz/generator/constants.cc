#include "fuzz/generator/constants.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace viewsmith::generator {
namespace {

Variable* literal(Builder& b, std::vector<Scalar> values, const Dims& size, DType dtype) {
  if (values.empty()) {
    // Nested lists cannot spell every empty size.
    return b.call(aten<"zeros.default">(), size, dtype);
  }
  return b.call(literal_operator(), std::move(values), size, dtype);
}

bool is_signed(DType dtype) { return dtype != DType::Bool && dtype != DType::UInt8; }

Dims index_line(Dice& dice, const IndexNeed& need, int64_t length) {
  Dims line(length);
  if (need.identity) {
    std::iota(line.begin(), line.end(), 0);
  } else if (need.repeats) {
    std::ranges::generate(line, [&] { return dice.below(need.bound); });
  } else {
    line = dice.permutation(need.bound);
    line.resize(length);
  }
  return line;
}

bool meets(const Builder& b, const Variable& index, const IndexNeed& need) {
  if (!index.scaffold || index.dtype() != DType::Int64 || index.rank() != 1 || index.numel() == 0 ||
      (need.length != 0 && index.numel() != need.length) || overlap(&index, need.destination)) {
    return false;
  }
  Dims seen;
  for (int64_t i = 0; i < index.numel(); ++i) {
    const int64_t value = b.session().value(index.object->id, i).integer();
    if (value < 0 || value >= need.bound) {
      return false;
    }
    seen.push_back(value);
  }
  std::sort(seen.begin(), seen.end());
  return need.repeats || std::adjacent_find(seen.begin(), seen.end()) == seen.end();
}

// A compiler sees through an index that comes from `arange`, and treats it as an address formula.
Variable* computed_index(Builder& b, const IndexNeed& need, int64_t length) {
  const Operator& arange = aten<"arange.start_step">();
  if (need.identity) {
    return b.call(aten<"arange.default">(), length);
  }
  if (need.repeats && length > 1) {
    Variable* count = as_scaffold(b.call(aten<"arange.default">(), length));
    if (length <= 2 * need.bound && b.dice.chance(35)) {
      return b.call(aten<"floor_divide.Scalar">(), count, 2);
    }
    const int64_t period = b.dice.between(1, std::min(need.bound, length - 1));
    return b.call(aten<"remainder.Scalar">(), count, period);
  }
  const int64_t step = 2 * length - 1 <= need.bound && b.dice.chance(40) ? 2 : 1;
  const int64_t span = (length - 1) * step;
  const int64_t low = b.dice.below(need.bound - span);
  return b.dice.chance(50) ? b.call(arange, low + span, low - 1, -step)
                           : b.call(arange, low, low + span + 1, step);
}

// Too many values to spell out. Their period is a prime, so that it lines up with no size.
Variable* computed_values(Builder& b, const Dims& size, DType dtype) {
  constexpr int64_t kPeriod = 113;
  const int64_t step = b.dice.pick({1, 5, 7, 11, 13});
  const int64_t start = b.take_numbers(1);
  Variable* line = b.call(aten<"arange.start_step">(), start, start + (numel(size) * step), step);
  Variable* grid = b.call(aten<"view.default">(), as_scaffold(line), size);
  // A negative divisor gives negative values.
  const bool negative = is_signed(dtype) && b.dice.chance(20);
  Variable* values = as_scaffold(
      b.call(aten<"remainder.Scalar">(), as_scaffold(grid), negative ? -kPeriod : kPeriod));
  return dtype == DType::Bool ? b.call(aten<"gt.Scalar">(), values, kPeriod / 2)
                              : b.call(aten<"_to_copy.default">(), values, dtype);
}

}  // namespace

Scalar small_number(Builder& b, DType dtype) {
  if (dtype == DType::Bool) {
    return true;
  }
  if (is_float(dtype) && b.dice.chance(15)) {
    return b.dice.pick({2.0, 0.5, 1.5, -2.0});
  }
  return is_signed(dtype) && b.dice.chance(15) ? b.dice.pick({-1, -2, -3})
                                               : b.dice.pick({2, 3, 2, 4, 5, 10});
}

Scalar marker(Builder& b, DType dtype) {
  if (dtype == DType::Bool) {
    return !b.dice.chance(50);
  }
  if (b.dice.chance(12)) {
    return b.dice.below(2);
  }
  if (!is_signed(dtype) || b.dice.chance(30)) {
    return b.dice.between(70, 99);
  }
  const int64_t value = -b.dice.between(1, 40);
  return is_float(dtype) && b.dice.chance(20) ? Scalar(static_cast<double>(value) + 0.5) : value;
}

Scalar threshold(Builder& b, const Variable& tensor) {
  if (tensor.numel() == 0) {
    return 1;
  }
  const Scalar value = b.session().value(tensor.object->id, b.dice.below(tensor.numel()));
  return std::isnan(value.real()) ? 1 : value;
}

Scalar power_of_two(Builder& b, DType dtype) {
  if (dtype == DType::Bool) {
    return true;
  }
  const int power = b.dice.pick({2, 4, 2, 8});
  return is_signed(dtype) && b.dice.chance(25) ? -power : power;
}

DType some_dtype(Builder& b, DType usual) {
  return b.takes(Trait::MixedDtypes, 45) ? b.pick_dtype() : usual;
}

bool can_spell(const Builder& b, const Dims& size) {
  return !b.policy.is_large() || numel(size) <= 4 * kUsualMaxElements;
}

std::vector<Scalar> distinct_numbers(Builder& b, int64_t count, DType dtype) {
  const int64_t start = b.take_numbers(count);
  int64_t step = b.dice.pick({1, 5, 7, 11, 13});
  if (std::gcd(step, count) != 1) {
    step = 1;
  }
  const bool mixed_signs = is_signed(dtype) && b.dice.chance(25);
  const bool halves = is_float(dtype) && b.dice.chance(12);
  std::vector<Scalar> values;
  values.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t magnitude = (start - 1 + i * step % count) % 120 + 1;
    const int64_t value = mixed_signs && magnitude % 3 == 0 ? -magnitude : magnitude;
    if (dtype == DType::Bool) {
      values.emplace_back(!b.dice.chance(50));
    } else {
      values.push_back(halves ? Scalar(static_cast<double>(value) + 0.5) : value);
    }
  }
  if (is_float(dtype) && count > 0 && b.takes(Trait::InfiniteInput, 70)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const int64_t position = b.dice.below(count);
    values[position] = b.dice.chance(30) ? -kInfinity : kInfinity;
  }
  return values;
}

Variable* distinct_values(Builder& b, const Dims& size, DType dtype) {
  return can_spell(b, size) ? literal(b, distinct_numbers(b, numel(size), dtype), size, dtype)
                            : computed_values(b, size, dtype);
}

Variable* weights_for(Builder& b, const Dims& size, DType dtype) {
  if (!can_spell(b, size)) {
    return computed_values(b, size, dtype);
  }
  // A prime period lines up with few sizes.
  const int64_t period = numel(size) > 7 ? 13 : 7;
  const int64_t step = b.dice.between(1, period - 1);
  const int64_t start = b.dice.below(period);
  std::vector<Scalar> values;
  values.reserve(numel(size));
  for (int64_t i = 0; i < numel(size); ++i) {
    values.emplace_back((start + i * step) % period + 1);
  }
  return literal(b, std::move(values), size, dtype);
}

Variable* as_scaffold(Variable* tensor) {
  if (tensor != nullptr) {
    tensor->scaffold = true;
  }
  return tensor;
}

Variable* tensor_of(Builder& b, const Dims& size, DType dtype, Scalar (*number)(Builder&, DType)) {
  if (b.may_call(aten<"full.default">(), dtype) && b.dice.chance(35)) {
    return as_scaffold(b.call(aten<"full.default">(), size, number(b, dtype), dtype));
  }
  const Dims own = size.size() > 1 && b.dice.chance(50) ? Dims{size.back()} : size;
  std::vector<Scalar> values(numel(own));
  std::ranges::generate(values, [&] { return number(b, dtype); });
  return as_scaffold(literal(b, std::move(values), own, dtype));
}

Variable* mask_for(Builder& b, Variable* like, bool broadcasts) {
  Variable* found = b.pick([&](const Variable& each) {
    return each.dtype() == DType::Bool && each.size() == like->size() && !overlap(&each, like);
  });
  if (found != nullptr && !b.dice.chance(25)) {
    return found;
  }
  const auto comparisons = {&aten<"gt.Scalar">(), &aten<"le.Scalar">(), &aten<"ge.Scalar">()};
  const bool may_compare =
      b.may_use(DType::Bool) &&
      std::ranges::any_of(comparisons, [&](const Operator* op) { return b.may_call(*op); });
  if (!may_compare || b.dice.chance(25)) {
    const Dims size = broadcasts && like->rank() > 1 ? Dims{like->size().back()} : like->size();
    return as_scaffold(distinct_values(b, size, DType::Bool));
  }
  Variable* compared = b.pick([&](const Variable& each) {
    return each.size() != like->size() ? 0 : &each == like ? 4 : 1;
  });
  compared = compared == nullptr ? like : compared;
  const Operator& comparison = b.pick_operator(comparisons);
  return as_scaffold(b.call(comparison, compared, threshold(b, *compared)));
}

Variable* index_vector(Builder& b, const IndexNeed& need) {
  if (need.bound == 0 || (need.length > need.bound && !need.repeats)) {
    return nullptr;
  }
  if (!need.identity && !b.dice.chance(30)) {
    if (Variable* found = b.pick([&](const Variable& each) { return meets(b, each, need); })) {
      return found;
    }
  }
  int64_t length = need.identity ? need.bound : need.length;
  if (length == 0) {
    length = b.dice.between(std::min<int64_t>(2, need.bound), need.bound + (need.repeats ? 2 : 0));
    length = b.dice.chance(12) ? 1 : length;
  }
  if (b.dice.chance(45)) {
    Variable* computed = computed_index(b, need, length);
    if (computed != nullptr || !b.is_confined()) {
      return as_scaffold(computed);
    }
  }
  const bool negative = need.negatives && b.dice.chance(15);
  std::vector<Scalar> values;
  for (const int64_t value : index_line(b.dice, need, length)) {
    values.emplace_back(negative && value % 2 == 1 ? value - need.bound : value);
  }
  return as_scaffold(literal(b, std::move(values), {length}, DType::Int64));
}

Variable* index_grid(Builder& b, const Dims& size, int64_t dim, const IndexNeed& need) {
  IndexNeed line_need = need;
  line_need.length = size[dim];
  if (size.size() == 1) {
    return index_vector(b, line_need);
  }
  if (dim + 1 == std::ssize(size) && b.may_call(aten<"expand.default">(), DType::Int64) &&
      b.dice.chance(35)) {
    return as_scaffold(b.call(aten<"expand.default">(), index_vector(b, line_need), size));
  }
  const int64_t stride = contiguous_strides(size)[dim];
  std::vector<Scalar> values(numel(size));
  for (int64_t start = 0; start < std::ssize(values); ++start) {
    if (start / stride % size[dim] == 0) {
      const Dims line = index_line(b.dice, need, size[dim]);
      for (int64_t i = 0; i < size[dim]; ++i) {
        values[start + i * stride] = line[i];
      }
    }
  }
  return as_scaffold(literal(b, std::move(values), size, DType::Int64));
}

}  // namespace viewsmith::generator
