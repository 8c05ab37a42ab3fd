#pragma once

#include <cstdint>

#include "kernels/loop_plan.h"
#include "kernels/strided.h"

// The loop plans that several kernels start from.
namespace viewsmith::kernels {

// A set of dimensions: bit d stands for dimension d.
inline constexpr uint64_t kAllDims = ~uint64_t{0};

constexpr uint64_t dim_bit(int64_t dim) { return uint64_t{1} << dim; }
constexpr bool has_dim(uint64_t dims, int64_t dim) { return (dims & dim_bit(dim)) != 0; }

// Walks `dims` of `lead` in row-major order, with the other tensors broadcast to it. None of those
// dimensions may have size 0.
template <class... Others>
LoopPlan<1 + sizeof...(Others)> plan_row_major(uint64_t dims, const Strided& lead,
                                               const Others&... others) {
  LoopPlan<1 + sizeof...(Others)> plan;
  for (int dim = lead.rank() - 1; dim >= 0; --dim) {
    if (has_dim(dims, dim)) {
      plan.wrap(lead.size(dim), {lead.step(dim), others.broadcast_step(dim, lead.rank())...});
    }
  }
  return plan;
}

}  // namespace viewsmith::kernels
