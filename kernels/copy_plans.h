#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/ops/loops.h"
#include "kernels/plans.h"

// The loops that come down to strided copies. `plan_copies` calls `copy(plan, to, from, dtype)` for
// each block, with the source's dtype and a plan that walks the destination, then the source.
namespace viewsmith::kernels {

// A copy from one element.
inline LoopPlan<2> plan_fill(const Strided& out) {
  LoopPlan<2> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    plan.wrap(out.size(dim), {out.step(dim), 0});
  }
  return plan;
}

template <class CopyBlock>
void plan_copies(const loops::Copy& loop, const Strided& out, Tensors tensors, CopyBlock copy) {
  const Strided source = tensors[loop.source];
  LoopPlan<2> plan = plan_row_major(kAllDims, out, source);
  copy(plan, out.data(), source.data(), source.dtype());
}

template <class CopyBlock>
void plan_copies(const loops::Concat& loop, const Strided& out, Tensors tensors, CopyBlock copy) {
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
    copy(plan, out.data() + (start * out.step(loop.dim)), source.data(), source.dtype());
    start += source.size(loop.dim);
  }
}

template <class CopyBlock>
void plan_copies(const loops::Flip& loop, const Strided& out, Tensors tensors, CopyBlock copy) {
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
  copy(plan, out.data(), first, source.dtype());
}

// A shift cuts its dimension into two blocks that trade places, so a roll is a copy of blocks.
template <class CopyBlock>
class BlockRoll {
 public:
  BlockRoll(const Dims& shifts, const Strided& out, const Strided& source, CopyBlock copy)
      : shifts_(shifts), out_(out), source_(source), copy_(copy) {}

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
    copy_(plan, to, from, source_.dtype());
  }

  const Dims& shifts_;
  const Strided& out_;
  const Strided& source_;
  CopyBlock copy_;
  std::array<int64_t, kMaxRank> block_{};
};

template <class CopyBlock>
void plan_copies(const loops::Roll& loop, const Strided& out, Tensors tensors, CopyBlock copy) {
  const Strided source = tensors[loop.source];
  BlockRoll<CopyBlock>(loop.shifts, out, source, copy).copy_blocks(0, out.data(), source.data());
}

template <class CopyBlock>
void plan_copies(const loops::Repeat& loop, const Strided& out, Tensors tensors, CopyBlock copy) {
  const Strided source = tensors[loop.source];
  LoopPlan<2> plan;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    const int64_t tile = source.size(dim);
    plan.wrap(tile, {out.step(dim), source.step(dim)});
    plan.wrap(out.size(dim) / tile, {tile * out.step(dim), 0});
  }
  copy(plan, out.data(), source.data(), source.dtype());
}

}  // namespace viewsmith::kernels
