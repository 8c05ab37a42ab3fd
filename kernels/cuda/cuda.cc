#include "kernels/cuda/cuda.h"

#include <variant>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/loops.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cuda {

void run(Device& device, const steps::Compute& step, std::span<const Buffer> tensors) {
  const Strided out(tensors[step.destination]);
  if (has_work(step, out)) {
    std::visit([&](const auto& loop) { run_loop(device, loop, out, Tensors(tensors)); }, step.loop);
  }
}

void FaultRecord::check() const {
  Fault fault{};
  device_.download(&fault, data(), sizeof(fault));
  if (fault.kind == Fault::kOutOfBounds) {
    fail_out_of_bounds(fault.index, fault.size);
  }
  if (fault.kind == Fault::kDivisionByZero) {
    fail_division_by_zero();
  }
}

#ifndef VIEWSMITH_WITH_CUDA
Device& gpu() { throw DeviceError("this viewsmith was built without the CUDA Toolkit"); }
#endif

}  // namespace viewsmith::kernels::cuda
