// The loops that only place elements. Most are copies under a suitable plan.

#include <algorithm>

#include "kernels/arithmetic.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/walk.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {
namespace {

// The plan walks the destination, then the source.
void copy_planned(LoopPlan<2>& plan, CastRow cast, std::byte* to, const std::byte* from) {
  plan.order_by_memory();
  const auto& row = plan.row();
  for_each_row(plan, [&](const Offsets<2>& at) {
    cast({to + at[0], row.step[0]}, {from + at[1], row.step[1]}, row.size);
  });
}

CastRow cast_between(const Strided& out, const Strided& source) {
  return find_cast(out.dtype(), source.dtype());
}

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

int64_t whole_part(const Scalar& value) {
  return value.is_float() ? truncate(value.real()) : value.integer();
}

// A shift cuts its dimension into two blocks that trade places, so a roll is a copy of blocks.
class BlockRoll {
 public:
  BlockRoll(const Dims& shifts, const Strided& out, const Strided& source)
      : shifts_(shifts), out_(out), source_(source) {}

  // `block_` holds the sizes already chosen for the dimensions before `dim`.
  void copy_blocks(int dim, std::byte* to, const std::byte* from) {
    if (dim == out_.rank()) {
      copy_block(to, from);
      return;
    }
    const int64_t shift = shifts_[dim];
    const int64_t rest = out_.size(dim) - shift;
    block_[dim] = rest;
    copy_blocks(dim + 1, to + (shift * out_.step(dim)), from);
    if (shift != 0) {
      block_[dim] = shift;
      copy_blocks(dim + 1, to, from + (rest * source_.step(dim)));
    }
  }

 private:
  void copy_block(std::byte* to, const std::byte* from) const {
    LoopPlan<2> plan;
    for (int dim = out_.rank() - 1; dim >= 0; --dim) {
      plan.wrap(block_[dim], {out_.step(dim), source_.step(dim)});
    }
    copy_planned(plan, cast_between(out_, source_), to, from);
  }

  const Dims& shifts_;
  const Strided& out_;
  const Strided& source_;
  std::array<int64_t, kMaxRank> block_{};
};

}  // namespace

void run_loop(const loops::Copy& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  LoopPlan<2> plan = plan_row_major(kAllDims, out, source);
  copy_planned(plan, cast_between(out, source), out.data(), source.data());
}

void run_loop(const loops::Fill& loop, const Strided& out, Tensors /*tensors*/) {
  LoopPlan<2> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    plan.wrap(out.size(dim), {out.step(dim), 0});
  }
  const Cell value = cast_scalar(out.dtype(), loop.value);
  copy_planned(plan, find_cast(out.dtype(), out.dtype()), out.data(), value.data());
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

void run_loop(const loops::Concat& loop, const Strided& out, Tensors tensors) {
  int64_t start = 0;
  for (const Slot slot : loop.sources) {
    const Strided source = tensors[slot];
    if (source.empty()) {
      continue;
    }
    LoopPlan<2> plan;
    for (int dim = out.rank() - 1; dim >= 0; --dim) {
      plan.wrap(source.size(dim), {out.step(dim), source.step(dim)});
    }
    copy_planned(plan, cast_between(out, source), out.data() + (start * out.step(loop.dim)),
                 source.data());
    start += source.size(loop.dim);
  }
}

void run_loop(const loops::Flip& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  const std::byte* first = source.data();
  LoopPlan<2> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    int64_t step = source.step(dim);
    if (has_dim(loop.dims, dim)) {
      first += (out.size(dim) - 1) * step;
      step = -step;
    }
    plan.wrap(out.size(dim), {out.step(dim), step});
  }
  copy_planned(plan, cast_between(out, source), out.data(), first);
}

void run_loop(const loops::Roll& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  BlockRoll(loop.shifts, out, source).copy_blocks(0, out.data(), source.data());
}

void run_loop(const loops::Repeat& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  LoopPlan<2> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    const int64_t tile = source.size(dim);
    plan.wrap(tile, {out.step(dim), source.step(dim)});
    plan.wrap(out.size(dim) / tile, {tile * out.step(dim), 0});
  }
  copy_planned(plan, cast_between(out, source), out.data(), source.data());
}

void run_loop(const loops::Triangle& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  const int across = out.rank() - 1;
  const int down = across - 1;
  const int64_t width = out.size(across);
  const int64_t diagonal = std::clamp(loop.diagonal, -out.size(down), width);
  const CastRow copy = cast_between(out, source);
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
