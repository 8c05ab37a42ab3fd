#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/loop_plan.h"

// Runs loop plans on one thread, in the plan's order.
namespace viewsmith::kernels::cpu {

template <size_t kTensors>
void advance(Offsets<kTensors>& at, const Offsets<kTensors>& step, int64_t times) {
  for (size_t tensor = 0; tensor < kTensors; ++tensor) {
    at[tensor] += step[tensor] * times;
  }
}

// Calls `visit(offsets)` at the start of each row.
template <size_t kTensors, class Visit>
void for_each_row(const LoopPlan<kTensors>& plan, Visit visit) {
  std::array<int64_t, LoopPlan<kTensors>::kMaxDepth> position;
  std::fill_n(position.begin(), plan.depth(), 0);
  Offsets<kTensors> at{};
  while (true) {
    visit(at);
    int level = 1;
    for (; level < plan.depth() && position[level] + 1 == plan.loop(level).size; ++level) {
      advance(at, plan.loop(level).step, -position[level]);
      position[level] = 0;
    }
    if (level == plan.depth()) {
      return;
    }
    ++position[level];
    advance(at, plan.loop(level).step, 1);
  }
}

// Calls `visit(offsets, count)` for each piece of a row, none longer than `longest`.
template <size_t kTensors, class Visit>
void for_each_piece(const LoopPlan<kTensors>& plan, int64_t longest, Visit visit) {
  const auto& row = plan.row();
  for_each_row(plan, [&](Offsets<kTensors> at) {
    for (int64_t left = row.size; left > 0; left -= longest) {
      visit(at, std::min(left, longest));
      advance(at, row.step, longest);
    }
  });
}

// Calls `visit(offsets)` at each element.
template <size_t kTensors, class Visit>
void for_each_element(const LoopPlan<kTensors>& plan, Visit visit) {
  for_each_piece(plan, 1, [&](const Offsets<kTensors>& at, int64_t /*count*/) { visit(at); });
}

}  // namespace viewsmith::kernels::cpu
