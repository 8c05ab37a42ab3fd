#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/limits.h"
#include "kernels/host_device.h"

namespace viewsmith::kernels {

// A byte count for each tensor that a loop walks.
template <size_t kTensors>
using Offsets = std::array<int64_t, kTensors>;

template <size_t kTensors>
VIEWSMITH_HOST_DEVICE void advance(Offsets<kTensors>& at, const Offsets<kTensors>& step,
                                   int64_t times) {
  for (size_t tensor = 0; tensor < kTensors; ++tensor) {
    at[tensor] += step[tensor] * times;
  }
}

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

// A nest of loops that walks several tensors in step, as plain data. It has at least one element.
//
// Loops of size 1 are dropped, and a loop that carries on where the one inside it ends is merged
// into it. So a contiguous tensor of any rank is one loop. The innermost loop is called a row.
template <size_t kTensors>
class LoopPlan {
 public:
  struct Loop {
    int64_t size;
    Offsets<kTensors> step;
  };

  // `repeat` walks each dimension with two loops.
  static constexpr int kMaxDepth = 2 * kMaxRank;

  // Only the loops in use are ever set: clearing the rest would cost more than a small tensor does.
  VIEWSMITH_HOST_DEVICE LoopPlan() { loops_[0] = {1, {}}; }

  // Puts a loop around the nest. Wrapping dimensions from last to first gives row-major order.
  VIEWSMITH_HOST_DEVICE void wrap(int64_t size, const Offsets<kTensors>& step) {
    if (size == 1) {
      return;
    }
    Loop& outermost = loops_[depth_ - 1];
    if (outermost.size == 1) {
      outermost = {size, step};
    } else if (ends_at(outermost, step)) {
      outermost.size *= size;
    } else {
      loops_[depth_++] = {size, step};
    }
  }

  // For loops whose order is free: follows the first tensor's memory, and merges what then adjoins.
  VIEWSMITH_HOST_DEVICE void order_by_memory() {
    int sorted = 1;
    while (sorted < depth_ && loops_[sorted - 1].step[0] <= loops_[sorted].step[0]) {
      ++sorted;
    }
    if (sorted == depth_) {
      return;
    }
    for (int next = sorted; next < depth_; ++next) {
      const Loop moving = loops_[next];
      int place = next;
      for (; place > 0 && loops_[place - 1].step[0] > moving.step[0]; --place) {
        loops_[place] = loops_[place - 1];
      }
      loops_[place] = moving;
    }
    const int unmerged = depth_;
    depth_ = 1;
    for (int level = 1; level < unmerged; ++level) {
      wrap(loops_[level].size, loops_[level].step);
    }
  }

  VIEWSMITH_HOST_DEVICE int depth() const { return depth_; }
  VIEWSMITH_HOST_DEVICE const Loop& loop(int level) const { return loops_[level]; }
  VIEWSMITH_HOST_DEVICE const Loop& row() const { return loops_[0]; }

  VIEWSMITH_HOST_DEVICE int64_t count() const {
    int64_t elements = loops_[0].size;
    for (int level = 1; level < depth_; ++level) {
      elements *= loops_[level].size;
    }
    return elements;
  }

  // Where the walk is after `position` elements.
  VIEWSMITH_HOST_DEVICE Offsets<kTensors> offsets_at(int64_t position) const {
    Offsets<kTensors> at{};
    int level = 0;
    VIEWSMITH_ROLLED
    for (; level < depth_ - 1; ++level) {
      const int64_t outer = position / loops_[level].size;
      advance(at, loops_[level].step, position - (outer * loops_[level].size));
      position = outer;
    }
    advance(at, loops_[level].step, position);
    return at;
  }

  // Makes each row `size` elements long, and each of them `width` of the old ones wide.
  void regroup_row(int64_t size, int64_t width) {
    loops_[0].size = size;
    for (int64_t& step : loops_[0].step) {
      step *= width;
    }
  }

 private:
  VIEWSMITH_HOST_DEVICE static bool ends_at(const Loop& inner, const Offsets<kTensors>& step) {
    for (size_t tensor = 0; tensor < kTensors; ++tensor) {
      if (inner.size * inner.step[tensor] != step[tensor]) {
        return false;
      }
    }
    return true;
  }

  int depth_ = 1;
  std::array<Loop, kMaxDepth> loops_;  // innermost first
};

// A copy whose destination is dense along one loop and whose source is dense along another. It is
// fastest in square tiles.
struct TransposePlan {
  LoopPlan<2>::Loop across;  // dense in the destination
  LoopPlan<2>::Loop down;    // dense in the source
  LoopPlan<2> batch;
};

}  // namespace viewsmith::kernels
