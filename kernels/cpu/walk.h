#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/threads.h"
#include "kernels/loop_plan.h"

// Runs loop plans, or parts of them, on one thread and in the plan's order.
namespace viewsmith::kernels::cpu {

// The start of one row after another.
template <size_t kTensors>
class RowCursor {
 public:
  explicit RowCursor(const LoopPlan<kTensors>& plan, int64_t row = 0) : plan_(plan) {
    for (int level = 1; level < plan.depth(); ++level) {
      position_[level] = 0;
      if (row != 0) {
        position_[level] = row % plan.loop(level).size;
        row /= plan.loop(level).size;
        advance(at_, plan.loop(level).step, position_[level]);
      }
    }
  }

  const Offsets<kTensors>& at() const { return at_; }

  // False after the last row.
  bool next() {
    for (int level = 1; level < plan_.depth(); ++level) {
      if (++position_[level] < plan_.loop(level).size) {
        advance(at_, plan_.loop(level).step, 1);
        return true;
      }
      advance(at_, plan_.loop(level).step, 1 - position_[level]);
      position_[level] = 0;
    }
    return false;
  }

 private:
  const LoopPlan<kTensors>& plan_;
  Offsets<kTensors> at_{};
  std::array<int64_t, LoopPlan<kTensors>::kMaxDepth> position_;
};

// Calls `visit(offsets)` at the start of each row.
template <size_t kTensors, class Visit>
void for_each_row(const LoopPlan<kTensors>& plan, Visit visit) {
  RowCursor<kTensors> cursor(plan);
  do {
    visit(cursor.at());
  } while (cursor.next());
}

// Calls `visit(offsets, count)` for each piece of a row that lies in `range` of the plan's
// elements. None is longer than `longest`.
template <size_t kTensors, class Visit>
void for_each_piece(const LoopPlan<kTensors>& plan, Range range, int64_t longest, Visit visit) {
  const auto& row = plan.row();
  const int64_t first_row = range.begin == 0 ? 0 : range.begin / row.size;
  RowCursor<kTensors> cursor(plan, first_row);
  int64_t column = range.begin - (first_row * row.size);
  for (int64_t left = range.end - range.begin; left > 0;) {
    const int64_t count = std::min(std::min(left, longest), row.size - column);
    Offsets<kTensors> at = cursor.at();
    if (column != 0) {
      advance(at, row.step, column);
    }
    visit(at, count);
    left -= count;
    column += count;
    if (column == row.size) {
      column = 0;
      cursor.next();
    }
  }
}

template <size_t kTensors, class Visit>
void for_each_piece(const LoopPlan<kTensors>& plan, int64_t longest, Visit visit) {
  for_each_piece(plan, Range{0, plan.count()}, longest, visit);
}

// Calls `visit(offsets)` at each element.
template <size_t kTensors, class Visit>
void for_each_element(const LoopPlan<kTensors>& plan, Visit visit) {
  const auto& row = plan.row();
  for_each_row(plan, [&](Offsets<kTensors> at) {
    for (int64_t i = 0; i < row.size; ++i) {
      visit(at);
      advance(at, row.step, 1);
    }
  });
}

}  // namespace viewsmith::kernels::cpu
