#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "core/layout.h"
#include "fuzz/generator/choices.h"

namespace viewsmith::generator {

// The ways in which the generator decides. A choice of zero gives false, the least or the first.
//
// C++ leaves the order of a call's arguments and of most operands open, so no expression may throw
// the dice twice, except across `&&`, `||`, `?:` or a braced list.
class Dice {
 public:
  explicit Dice(Choices& choices) : choices_(choices) {}

  int64_t below(int64_t bound) {
    return bound <= 1 ? 0 : choices_.below(static_cast<uint32_t>(bound));
  }

  // Both ends are included.
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }

  bool chance(int percent) { return percent > 0 && below(100) >= 100 - percent; }

  template <class Items>
  auto pick(const Items& items) {
    return *(std::begin(items) + below(static_cast<int64_t>(std::size(items))));
  }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return pick<std::initializer_list<T>>(items);
  }

  // An item, in proportion to `weigh(item)`; null if all weigh nothing.
  template <class Items, class Weigh>
  auto weighted(const Items& items, Weigh weigh) -> decltype(&*std::begin(items)) {
    SmallVector<int, 48> totals;
    int total = 0;
    for (const auto& item : items) {
      total += weigh(item);
      totals.push_back(total);
    }
    const int64_t point = below(total);
    for (size_t i = 0; i < totals.size(); ++i) {
      if (point < totals[i]) {
        return &*(std::begin(items) + static_cast<std::ptrdiff_t>(i));
      }
    }
    return nullptr;
  }

  // The numbers below `count`, in any order.
  Dims permutation(int64_t count) {
    Dims order;
    for (int64_t i = 0; i < count; ++i) {
      order.push_back(i);
      std::swap(order[i], order[i - below(i + 1)]);
    }
    return order;
  }

 private:
  Choices& choices_;
};

}  // namespace viewsmith::generator
