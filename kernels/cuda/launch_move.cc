#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "kernels/cell.h"
#include "kernels/copy_plans.h"
#include "kernels/cuda/cuda.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/loops.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cuda {
namespace {

// Without a source, every element gets the first bytes of `pattern`.
void launch_move(Device& device, LoopPlan<2>& plan, std::byte* to, const std::byte* from,
                 int64_t item_bytes, const Pack& pattern = {}) {
  const int64_t lanes = static_cast<int64_t>(sizeof(Pack)) / item_bytes;
  const int64_t length = plan.row().size;
  if (length >= lanes && rows_are_packed(plan, 0, to, item_bytes) &&
      (from == nullptr || rows_are_packed(plan, 1, from, item_bytes))) {
    MoveKernel<Pack> packs{0, to, from, pattern, plan};
    packs.loops.regroup_row(length / lanes, lanes);
    packs.count = packs.loops.count();
    launch(device, packs);
    const int64_t done = length / lanes * static_cast<int64_t>(sizeof(Pack));
    to += done;
    from = from == nullptr ? nullptr : from + done;
    plan.regroup_row(length % lanes, 1);
  }
  with_bits(item_bytes, [&]<class Bits>(Bits constant) {
    std::memcpy(&constant, &pattern, sizeof(Bits));
    launch(device, MoveKernel<Bits>{plan.count(), to, from, constant, plan});
  });
}

void launch_transpose(Device& device, const TransposePlan& plan, std::byte* to,
                      const std::byte* from) {
  with_bits(plan.across.step[0], [&]<class Bits>(Bits) {
    constexpr int kSide = TransposeKernel<Bits>::kSide;
    const int64_t tiles =
        plan.batch.count() * divide_up(plan.across.size, kSide) * divide_up(plan.down.size, kSide);
    launch(device, TransposeKernel<Bits>{tiles, to, from, plan});
  });
}

struct DeviceCopier {
  Device& device;
  DType to_dtype;

  void operator()(LoopPlan<2>& plan, std::byte* to, const std::byte* from, DType from_dtype) const {
    plan.order_by_memory();
    const int64_t bytes = item_size(to_dtype);
    if (to_dtype != from_dtype) {
      with_type(to_dtype, [&]<class To>(To) {
        launch(device, CastKernel<Wide<To>>{plan.count(), to, from, to_dtype, from_dtype, plan});
      });
    } else if (const std::optional<TransposePlan> tiles = plan_transpose(plan, bytes, bytes)) {
      launch_transpose(device, *tiles, to, from);
    } else {
      launch_move(device, plan, to, from, bytes);
    }
  }
};

}  // namespace

void copy_bytes(Device& device, std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes > 0) {
    LoopPlan<2> plan;
    plan.wrap(bytes, {1, 1});
    launch_move(device, plan, to, from, 1);
  }
}

void run_loop(Device& device, const loops::Copy& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, DeviceCopier{device, out.dtype()});
}

void run_loop(Device& device, const loops::Concat& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, DeviceCopier{device, out.dtype()});
}

void run_loop(Device& device, const loops::Flip& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, DeviceCopier{device, out.dtype()});
}

void run_loop(Device& device, const loops::Roll& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, DeviceCopier{device, out.dtype()});
}

void run_loop(Device& device, const loops::Repeat& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, DeviceCopier{device, out.dtype()});
}

void run_loop(Device& device, const loops::Fill& loop, const Strided& out, Tensors /*tensors*/) {
  const Cell value = cast_scalar(out.dtype(), loop.value);
  const int64_t bytes = item_size(out.dtype());
  std::array<std::byte, sizeof(Pack)> pattern;
  for (size_t i = 0; i < pattern.size(); ++i) {
    pattern[i] = value[i % bytes];
  }
  LoopPlan<2> plan = plan_fill(out);
  plan.order_by_memory();
  launch_move(device, plan, out.data(), nullptr, bytes, std::bit_cast<Pack>(pattern));
}

void run_loop(Device& device, const loops::Literal& loop, const Strided& out, Tensors /*tensors*/) {
  const int64_t bytes = item_size(out.dtype());
  std::vector<std::byte> values;
  for (const Scalar& value : *loop.values) {
    const Cell cell = cast_scalar(out.dtype(), value);
    values.insert(values.end(), cell.begin(), cell.begin() + bytes);
  }
  const DeviceMemory staged(device, std::ssize(values));
  device.upload(staged.data(), values.data(), std::ssize(values));
  LoopPlan<2> plan;
  int64_t step = bytes;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    plan.wrap(out.size(dim), {out.step(dim), step});
    step *= out.size(dim);
  }
  launch_move(device, plan, out.data(), staged.data(), bytes);
}

void run_loop(Device& device, const loops::Arange& loop, const Strided& out, Tensors /*tensors*/) {
  const LoopPlan<1> plan = plan_row_major(kAllDims, out);
  const auto count_from = [&]<class T>(T start, T step) {
    launch(device, ArangeKernel<T>{plan.count(), out.data(), out.dtype(), start, step, plan});
  };
  if (is_float(out.dtype())) {
    count_from(loop.start.real(), loop.step.real());
  } else {
    count_from(whole_part(loop.start), whole_part(loop.step));
  }
}

void run_loop(Device& device, const loops::Triangle& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  LoopPlan<3> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    const int64_t slope = (dim == out.rank() - 1 ? 1 : 0) - (dim == out.rank() - 2 ? 1 : 0);
    plan.wrap(out.size(dim), {out.step(dim), source.step(dim), slope});
  }
  launch(device, TriangleKernel{plan.count(), out.data(), source.data(), out.dtype(),
                                source.dtype(), loop.upper, loop.diagonal, plan});
}

}  // namespace viewsmith::kernels::cuda
