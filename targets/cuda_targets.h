#pragma once

#include <memory>

#include "core/observation.h"
#include "core/program/program.h"
#include "kernels/cuda/device.h"
#include "targets/target.h"

namespace viewsmith {

// Throws TargetError, with the reason, if no GPU can be used.
kernels::cuda::Device& require_gpu();

// As dispatch::run_program, on the CUDA backend.
Observation run_on_gpu(const Program& program);
Observation run_on_emulator(const Program& program);

// CUDA cannot be used in a fork of a process that has used it, and campaigns fork freely. So a
// target that needs the GPU runs in a process of its own, which forks no further.
std::unique_ptr<Target> in_own_process(std::unique_ptr<Target> target, double timeout_seconds);

}  // namespace viewsmith
