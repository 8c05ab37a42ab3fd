#pragma once

#include <array>
#include <cstddef>

#include "core/dtype.h"
#include "core/ops/element.h"
#include "kernels/cell.h"
#include "kernels/element_functions.h"
#include "kernels/loop_plan.h"

namespace viewsmith::kernels {

// A pointwise loop as plain data: where each value comes from, and the dtypes that it passes.
struct PointwisePlan {
  static constexpr size_t kTensors = 1 + kMaxOperands;

  struct Operand {
    const std::byte* data;  // null for a scalar,
    Cell constant;          // which is here
    DType dtype;
    DType first;  // what it is cast to before it is widened
  };

  Element element;
  int arity;
  std::array<Operand, kMaxOperands> operands;
  DType argument;  // what the element function takes,
  DType step;      // what it rounds its steps to,
  DType result;    // what it gives,
  DType rounded;   // and what that is rounded to before it is stored
  DType out_dtype;
  std::byte* out;
  LoopPlan<kTensors> loops;  // the destination, then the operands
};

}  // namespace viewsmith::kernels
