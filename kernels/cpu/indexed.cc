// The loops whose addresses come from index tensors.

#include <variant>

#include "core/errors.h"
#include "kernels/arithmetic.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/walk.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {
namespace {

// Reads an index tensor's elements as places in a dimension of `size`.
struct IndexReader {
  const Strided& index;
  int64_t size;
  bool wrap_negative;

  int64_t operator()(int64_t offset) const {
    const std::byte* address = index.data() + offset;
    const int64_t value =
        index.dtype() == DType::Int32 ? load<int32_t>(address) : load<int64_t>(address);
    if (value >= size || value < (wrap_negative ? -size : 0)) {
      fail("index {} is out of bounds for a dimension of size {}", value, size);
    }
    return value < 0 ? value + size : value;
  }
};

using CombineElement = void (*)(std::byte* target, const Cell& value, const Cell& alpha);

template <class T, loops::Combine kCombine>
void combine_element(std::byte* target, const Cell& value, const Cell& alpha) {
  const auto widen = [](const std::byte* address) { return cast<Wide<T>>(load<T>(address)); };
  if constexpr (kCombine == loops::Combine::Add) {
    store(target, cast<T>(add_scaled(widen(target), widen(alpha.data()), widen(value.data()))));
  } else {
    store(target, cast<T>(multiply(widen(target), widen(value.data()))));
  }
}

// Assigns, adds or multiplies one element into another. Each result is rounded to the target.
class Combiner {
 public:
  Combiner(DType target, DType source, loops::Combine how = loops::Combine::Assign,
           const Scalar& alpha = 1)
      : cast_(find_cast(target, source)), alpha_(cast_scalar(target, alpha)) {
    if (how != loops::Combine::Assign) {
      combine_ = with_type(target, [how]<class T>(T) -> CombineElement {
        return how == loops::Combine::Add ? combine_element<T, loops::Combine::Add>
                                          : combine_element<T, loops::Combine::Multiply>;
      });
    }
  }

  void operator()(std::byte* target, const std::byte* source) const {
    if (combine_ == nullptr) {
      cast_({target, 0}, {source, 0}, 1);
      return;
    }
    Cell value;
    cast_({value.data(), 0}, {source, 0}, 1);
    combine_(target, value, alpha_);
  }

 private:
  CastRow cast_;
  Cell alpha_;
  CombineElement combine_ = nullptr;
};

// Gather and scatter alike: for each position p of `index`, calls `visit(picked, plain)` with the
// byte offsets of indexed[p with p[dim] replaced by index[p]] and of plain[p].
template <class Visit>
void for_each_along(const Strided& indexed, int64_t dim, const IndexReader& read,
                    const Strided* plain, Visit visit) {
  const Strided& index = read.index;
  LoopPlan<3> plan;
  for (int d = index.rank() - 1; d >= 0; --d) {
    plan.wrap(index.size(d), {index.step(d), d == dim ? 0 : indexed.step(d),
                              plain == nullptr ? 0 : plain->step(d)});
  }
  const int64_t step = indexed.step(dim);
  for_each_element(plan, [&](const Offsets<3>& at) { visit(at[1] + (read(at[0]) * step), at[2]); });
}

using PickTable = SmallVector<int64_t, 32>;

// For each of the `count` positions of the index tensors, the offset that they pick in `indexed`.
PickTable pick_offsets(const Strided& indexed, const loops::Indices& indices, int64_t count,
                       Tensors tensors) {
  PickTable picks(count, 0);
  int64_t dim = indices.first_dim;
  for (const Slot slot : indices.tensors) {
    const Strided index = tensors[slot];
    const IndexReader read{index, indexed.size(dim), true};
    const int64_t step = indexed.step(dim++);
    int64_t* pick = picks.data();
    for_each_element(plan_row_major(kAllDims, index),
                     [&](const Offsets<1>& at) { *pick++ += read(at[0]) * step; });
  }
  return picks;
}

// Index and index_put alike: for each element of `plain`, of size [before, B, after] and not empty,
// calls `visit(picked, plain)` with the byte offsets of its partner in `indexed` and of itself.
template <class Visit>
void for_each_picked(const Strided& indexed, const loops::Indices& indices, const Strided& plain,
                     Tensors tensors, Visit visit) {
  const int extra_rank = plain.rank() - indexed.rank();
  const int64_t after = indices.first_dim + std::ssize(indices.tensors) + extra_rank;
  LoopPlan<3> plan;  // walks `indexed`, `plain`, and the table by element
  int64_t count = 1;
  for (int dim = plain.rank() - 1; dim >= 0; --dim) {
    if (dim >= after || dim < indices.first_dim) {
      const int64_t step = indexed.step(dim >= after ? dim - extra_rank : dim);
      plan.wrap(plain.size(dim), {step, plain.step(dim), 0});
    } else {
      plan.wrap(plain.size(dim), {0, plain.step(dim), count});
      count *= plain.size(dim);
    }
  }
  const PickTable picks = pick_offsets(indexed, indices, count, tensors);
  for_each_element(plan, [&](const Offsets<3>& at) { visit(at[0] + picks[at[2]], at[1]); });
}

}  // namespace

void run_loop(const loops::CheckIndices& loop, const Strided& index, Tensors /*tensors*/) {
  const IndexReader read{index, loop.size, loop.wrap_negative};
  for_each_element(plan_row_major(kAllDims, index), [&](const Offsets<1>& at) { read(at[0]); });
}

void run_loop(const loops::Gather& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  const Strided index = tensors[loop.index];
  const Combiner assign(out.dtype(), source.dtype());
  for_each_along(
      source, loop.dim, {index, source.size(loop.dim), false}, &out,
      [&](int64_t picked, int64_t plain) { assign(out.data() + plain, source.data() + picked); });
}

void run_loop(const loops::Scatter& loop, const Strided& out, Tensors tensors) {
  const Strided index = tensors[loop.index];
  if (index.empty()) {
    return;
  }
  const auto scatter = [&](const std::byte* values, DType dtype, const Strided* layout) {
    const Combiner combine(out.dtype(), dtype, loop.combine, loop.alpha);
    for_each_along(
        out, loop.dim, {index, out.size(loop.dim), loop.wrap_negative}, layout,
        [&](int64_t picked, int64_t plain) { combine(out.data() + picked, values + plain); });
  };
  if (const auto* scalar = std::get_if<Scalar>(&loop.source)) {
    scatter(cast_scalar(out.dtype(), *scalar).data(), out.dtype(), nullptr);
  } else {
    const Strided source = tensors[std::get<Slot>(loop.source)];
    scatter(source.data(), source.dtype(), &source);
  }
}

void run_loop(const loops::Index& loop, const Strided& out, Tensors tensors) {
  const Strided source = tensors[loop.source];
  const Combiner assign(out.dtype(), source.dtype());
  for_each_picked(source, loop.indices, out, tensors, [&](int64_t picked, int64_t plain) {
    assign(out.data() + plain, source.data() + picked);
  });
}

void run_loop(const loops::IndexPut& loop, const Strided& out, Tensors tensors) {
  const Strided values = tensors[loop.values];
  if (values.empty()) {
    return;
  }
  const Combiner combine(out.dtype(), values.dtype(),
                         loop.accumulate ? loops::Combine::Add : loops::Combine::Assign);
  for_each_picked(out, loop.indices, values, tensors, [&](int64_t picked, int64_t plain) {
    combine(out.data() + picked, values.data() + plain);
  });
}

}  // namespace viewsmith::kernels::cpu
