#include <array>
#include <concepts>
#include <optional>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/loops.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cuda {
namespace {

using Nest = LoopPlan<PointwisePlan::kTensors>;

constexpr int64_t kStripPacks = 8;

template <class T>
std::array<T, kMaxOperands> widened_constants(const PointwisePlan& plan) {
  std::array<T, kMaxOperands> constants{};
  for (int i = 0; i < plan.arity; ++i) {
    constants[i] = with_type(plan.operands[i].dtype, [&]<class From>(From) {
      return cast<T>(load<From>(plan.operands[i].constant.data()));
    });
  }
  return constants;
}

bool suits_packed_kernel(const PointwisePlan& plan) {
  const DType dtype = plan.rounded;
  bool suits = suits_packs(plan.element) && plan.out_dtype == dtype &&
               rows_are_packed(plan.loops, 0, plan.out, item_size(dtype));
  for (int i = 0; i < plan.arity; ++i) {
    suits = suits && (plan.operands[i].data == nullptr || plan.operands[i].dtype == dtype);
  }
  return suits;
}

// The loop along which a transposed operand is dense, or 0 if there is no such operand.
int find_transposed_loop(const Nest& loops, int64_t item_bytes) {
  for (size_t tensor = 1; tensor < PointwisePlan::kTensors; ++tensor) {
    for (int level = 1; level < loops.depth(); ++level) {
      if (loops.row().step[tensor] > item_bytes && loops.loop(level).step[tensor] == item_bytes) {
        return level;
      }
    }
  }
  return 0;
}

// Cuts the rows into strips, and walks each down the loop `down`. A block then covers a patch that
// is dense in both directions, and so uses all of each cache line that it reads.
Nest in_strips(const Nest& loops, int down) {
  Offsets<PointwisePlan::kTensors> strip_step{};
  advance(strip_step, loops.row().step, kStripPacks);
  Nest strips;
  strips.wrap(kStripPacks, loops.row().step);
  strips.wrap(loops.loop(down).size, loops.loop(down).step);
  strips.wrap(loops.row().size / kStripPacks, strip_step);
  for (int level = 1; level < loops.depth(); ++level) {
    strips.wrap(level == down ? 1 : loops.loop(level).size, loops.loop(level).step);
  }
  return strips;
}

// Does the whole Packs or strips of each row, and leaves the rest in `plan`.
template <class Stored>
void launch_packs(Device& device, PointwisePlan& plan) {
  using Kernel = PackedPointwiseKernel<Stored>;
  const Nest::Loop row = plan.loops.row();
  int64_t packs = row.size / Kernel::kLanes;
  const int down = packs < kStripPacks ? 0 : find_transposed_loop(plan.loops, sizeof(Stored));
  packs -= down == 0 ? 0 : packs % kStripPacks;
  const int64_t done = packs * Kernel::kLanes;

  Kernel kernel{0, widened_constants<Wide<Stored>>(plan), {}, {}, plan};
  for (int i = 0; i < plan.arity; ++i) {
    kernel.is_packed[i] = rows_are_packed(plan.loops, i + 1, plan.operands[i].data, sizeof(Stored));
    kernel.lane_steps[i] = row.step[i + 1];
  }
  kernel.plan.loops.regroup_row(packs, Kernel::kLanes);
  if (down != 0) {
    kernel.plan.loops = in_strips(kernel.plan.loops, down);
  }
  kernel.count = kernel.plan.loops.count();
  launch(device, kernel);

  plan.out += done * row.step[0];
  for (int i = 0; i < plan.arity; ++i) {
    if (plan.operands[i].data != nullptr) {
      plan.operands[i].data += done * row.step[i + 1];
    }
  }
  plan.loops.regroup_row(row.size - done, 1);
}

}  // namespace

void run_loop(Device& device, const loops::Pointwise& loop, const Strided& out, Tensors tensors) {
  PointwisePlan plan = plan_pointwise(loop, out, tensors);
  std::optional<FaultRecord> fault;
  if (divides_integers(loop.element) && !is_float(loop.compute)) {
    fault.emplace(device);
  }
  with_type(loop.compute, [&]<class Stored>(Stored) {
    if constexpr (!std::same_as<Stored, bool>) {
      if (suits_packed_kernel(plan)) {
        launch_packs<Stored>(device, plan);
      }
    }
    using T = Wide<Stored>;
    launch(device, PointwiseKernel<T>{plan.loops.count(), fault ? fault->data() : nullptr,
                                      widened_constants<T>(plan), plan});
  });
  if (fault) {
    fault->check();
  }
}

}  // namespace viewsmith::kernels::cuda
