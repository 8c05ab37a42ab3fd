#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "core/ops/element.h"
#include "kernels/cpu/rows.h"
#include "kernels/element_functions.h"

// The element functions as loops over rows that need no conversion.
namespace viewsmith::kernels::cpu {

using OperandRows = std::array<InRow, kMaxOperands>;

struct ElementRows {
  void (*plain)(OutRow out, const OperandRows& operands, int64_t count) = nullptr;

  // For whole blocks of a dense destination. Each operand is dense too, or has step 0 and holds one
  // block of its value. Null where vectors do not help.
  void (*blocks)(std::byte* out, const OperandRows& operands, int64_t blocks) = nullptr;

  // The same where all rows take every other element, as the halves of interleaved data do.
  void (*alternate_blocks)(std::byte* out, const OperandRows& operands, int64_t blocks) = nullptr;

  // The same for a dense first operand, and a second that has step 0 and holds one element.
  void (*constant_blocks)(std::byte* out, const OperandRows& operands, int64_t blocks) = nullptr;
};

// `step` is as in PointwisePlan.
ElementRows find_element_rows(Element element, DType step);

constexpr bool is_scaled(Element element) {
  return element == Element::Add || element == Element::Sub;
}

// For those two with an `alpha` of 1, which is then no operand.
ElementRows find_unscaled_rows(Element element, DType step);

}  // namespace viewsmith::kernels::cpu
