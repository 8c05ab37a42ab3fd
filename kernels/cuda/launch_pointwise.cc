#include <array>
#include <concepts>
#include <optional>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/loops.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cuda {
namespace {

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

bool has_packed_rows(const PointwisePlan& plan) {
  const DType dtype = plan.rounded;
  bool packed = suits_packs(plan.element) && plan.out_dtype == dtype &&
                rows_are_packed(plan.loops, 0, plan.out, item_size(dtype));
  for (int i = 0; i < plan.arity; ++i) {
    const PointwisePlan::Operand& operand = plan.operands[i];
    packed = packed && (operand.data == nullptr ||
                        (operand.dtype == dtype &&
                         rows_are_packed(plan.loops, i + 1, operand.data, item_size(dtype))));
  }
  return packed;
}

// Does the whole Packs of each row, and leaves the rest in `plan`.
template <class Stored>
void launch_packs(Device& device, PointwisePlan& plan) {
  using Kernel = PackedPointwiseKernel<Stored>;
  const int64_t length = plan.loops.row().size;
  Kernel kernel{0, widened_constants<Wide<Stored>>(plan), plan};
  kernel.plan.loops.regroup_row(length / Kernel::kLanes, Kernel::kLanes);
  kernel.count = kernel.plan.loops.count();
  launch(device, kernel);

  const int64_t done = length / Kernel::kLanes * static_cast<int64_t>(sizeof(Pack));
  plan.out += done;
  for (int i = 0; i < plan.arity; ++i) {
    if (plan.operands[i].data != nullptr) {
      plan.operands[i].data += done;
    }
  }
  plan.loops.regroup_row(length % Kernel::kLanes, 1);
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
      if (has_packed_rows(plan)) {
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
