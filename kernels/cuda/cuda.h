#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/ops/plan.h"
#include "kernels/buffer.h"
#include "kernels/cuda/device.h"

// As kernels/cpu/cpu.h, for tensors in a device's memory.
namespace viewsmith::kernels::cuda {

// Returns before the kernels have finished, unless the loop is one that can raise.
void run(Device& device, const steps::Compute& step, std::span<const Buffer> tensors);

int64_t count_nonzero(Device& device, const Buffer& tensor);

void copy_bytes(Device& device, std::byte* to, const std::byte* from, int64_t bytes);

}  // namespace viewsmith::kernels::cuda
