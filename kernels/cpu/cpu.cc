#include "kernels/cpu/cpu.h"

#include <variant>

#include "kernels/cpu/loops.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {

void run(const steps::Compute& step, std::span<const Buffer> tensors) {
  const Strided out(tensors[step.destination]);
  if (has_work(step, out)) {
    std::visit([&](const auto& loop) { run_loop(loop, out, Tensors(tensors)); }, step.loop);
  }
}

}  // namespace viewsmith::kernels::cpu
