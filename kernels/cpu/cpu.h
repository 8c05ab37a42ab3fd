#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/ops/plan.h"
#include "kernels/buffer.h"

namespace viewsmith::kernels::cpu {

// Runs one loop, with the tensors by slot. Throws EagerError for an index out of range and for an
// integer division by zero. On an undefined program it gives some answer and stays in bounds.
void run(const steps::Compute& step, std::span<const Buffer> tensors);

// self[i] = self[i] + other[i], and likewise for Sub and Mul, on dense rows that do not overlap.
// The dtype is its own wide type.
void combine_rows(Element element, DType dtype, std::byte* self, const std::byte* other,
                  int64_t count);

int64_t count_nonzero(const Buffer& tensor);

void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes);

}  // namespace viewsmith::kernels::cpu
