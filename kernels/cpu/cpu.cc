#include "kernels/cpu/cpu.h"

#include <variant>

#include "kernels/cpu/loops.h"

namespace viewsmith::kernels::cpu {

void run(const steps::Compute& step, std::span<const Buffer> tensors) {
  const Strided out(tensors[step.destination]);
  const bool walks_indices = std::holds_alternative<loops::Scatter>(step.loop) ||
                             std::holds_alternative<loops::IndexPut>(step.loop);
  if (!out.empty() || walks_indices) {
    std::visit([&](const auto& loop) { run_loop(loop, out, Tensors(tensors)); }, step.loop);
  }
}

}  // namespace viewsmith::kernels::cpu
