// The loops that only place elements. Most are copies under a suitable plan.

#include <algorithm>
#include <optional>

#include "kernels/arithmetic.h"
#include "kernels/copy_plans.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/transpose.h"
#include "kernels/cpu/walk.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {
namespace {

// Below this, both tensors stay in the first cache in any order.
constexpr int64_t kFewestTiled = 1024;

struct Copier {
  DType to_dtype;

  void operator()(LoopPlan<2>& plan, std::byte* to, const std::byte* from, DType from_dtype) const {
    plan.order_by_memory();
    const CastRow cast = find_cast(to_dtype, from_dtype);
    const auto& row = plan.row();
    const auto copy_piece = [&](const Offsets<2>& at, int64_t count) {
      cast({to + at[0], row.step[0]}, {from + at[1], row.step[1]}, count);
    };
    if (plan.count() < kFewestTiled) {
      for_each_row(plan, [&](const Offsets<2>& at) { copy_piece(at, row.size); });
    } else if (const std::optional<TransposePlan> tiles =
                   plan_transpose(plan, item_size(to_dtype), item_size(from_dtype))) {
      transpose(*tiles, cast, to, from);
    } else {
      in_parallel(plan.count(), 1,
                  [&](Range range) { for_each_piece(plan, range, row.size, copy_piece); });
    }
  }
};

// Stores `value_at(i)` in the i-th element.
template <class ValueAt>
void tabulate(const Strided& out, ValueAt value_at) {
  const CastRow move = find_cast(out.dtype(), out.dtype());
  int64_t next = 0;
  for_each_element(plan_row_major(kAllDims, out), [&](const Offsets<1>& at) {
    const Cell cell = cast_scalar(out.dtype(), value_at(next++));
    move({out.data() + at[0], 0}, {cell.data(), 0}, 1);
  });
}

}  // namespace

void run_loop(const loops::Copy& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, Copier{out.dtype()});
}

void run_loop(const loops::Concat& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, Copier{out.dtype()});
}

void run_loop(const loops::Flip& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, Copier{out.dtype()});
}

void run_loop(const loops::Roll& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, Copier{out.dtype()});
}

void run_loop(const loops::Repeat& loop, const Strided& out, Tensors tensors) {
  plan_copies(loop, out, tensors, Copier{out.dtype()});
}

void run_loop(const loops::Fill& loop, const Strided& out, Tensors /*tensors*/) {
  LoopPlan<2> plan = plan_fill(out);
  Copier{out.dtype()}(plan, out.data(), cast_scalar(out.dtype(), loop.value).data(), out.dtype());
}

void run_loop(const loops::Literal& loop, const Strided& out, Tensors /*tensors*/) {
  tabulate(out, [&](int64_t i) { return (*loop.values)[i]; });
}

void run_loop(const loops::Arange& loop, const Strided& out, Tensors /*tensors*/) {
  tabulate(out, [&](int64_t i) -> Scalar {
    if (is_float(out.dtype())) {
      return loop.start.real() + (static_cast<double>(i) * loop.step.real());
    }
    return add_scaled(whole_part(loop.start), i, whole_part(loop.step));
  });
}

void run_loop(const loops::Triangle& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  const int across = out.rank() - 1;
  const int down = across - 1;
  const int64_t width = out.size(across);
  const int64_t diagonal = std::clamp(loop.diagonal, -out.size(down), width);
  const CastRow copy = find_cast(out.dtype(), source.dtype());
  const CastRow clear = find_cast(out.dtype(), out.dtype());
  const Cell zero{};

  const auto place = [&](OutRow to, InRow from, int64_t begin, int64_t end, bool keep) {
    if (begin < end) {
      const InRow values = keep ? InRow{from.at(begin), from.step} : InRow{zero.data(), 0};
      (keep ? copy : clear)({to.at(begin), to.step}, values, end - begin);
    }
  };
  const uint64_t batch_dims = dim_bit(down) - 1;
  for_each_element(plan_row_major(batch_dims, out, source), [&](const Offsets<2>& at) {
    for (int64_t row = 0; row < out.size(down); ++row) {
      const OutRow to{out.data() + at[0] + (row * out.step(down)), out.step(across)};
      const InRow from{source.data() + at[1] + (row * source.step(down)), source.step(across)};
      const int64_t cut = std::clamp<int64_t>(row + diagonal + (loop.upper ? 0 : 1), 0, width);
      place(to, from, 0, cut, !loop.upper);
      place(to, from, cut, width, loop.upper);
    }
  });
}

}  // namespace viewsmith::kernels::cpu
