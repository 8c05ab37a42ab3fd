#include "kernels/plans.h"

#include <array>
#include <variant>

#include "core/errors.h"

namespace viewsmith::kernels {
namespace {

// A narrower tile wastes most of what it moves.
constexpr int64_t kNarrowestTile = 16;

IndexSource index_source(const Strided& index, int64_t size, int64_t step, bool wrap_negative) {
  return {index.data(), index.dtype() == DType::Int32, wrap_negative, size, step};
}

// For each p of `index`, pairs indexed[p with p[dim] replaced by index[p]] with plain[p].
IndexedPlan plan_along(const Strided& indexed, int64_t dim, const Strided& index,
                       bool wrap_negative, const Strided* plain) {
  IndexedPlan plan;
  plan.index = index_source(index, indexed.size(dim), indexed.step(dim), wrap_negative);
  plan.indexed = indexed.data();
  plan.indexed_dtype = indexed.dtype();
  plan.plain = plain == nullptr ? nullptr : plain->data();
  plan.plain_dtype = plain == nullptr ? indexed.dtype() : plain->dtype();
  for (int d = index.rank() - 1; d >= 0; --d) {
    plan.loops.wrap(index.size(d), {index.step(d), d == dim ? 0 : indexed.step(d),
                                    plain == nullptr ? 0 : plain->step(d)});
  }
  return plan;
}

PickPlan plan_pick(const IndexSource& source, const Strided& index) {
  PickPlan plan;
  plan.index = source;
  int64_t table_step = sizeof(int64_t);
  for (int dim = index.rank() - 1; dim >= 0; --dim) {
    plan.loops.wrap(index.size(dim), {index.step(dim), table_step});
    table_step *= index.size(dim);
  }
  return plan;
}

}  // namespace

PointwisePlan plan_pointwise(const loops::Pointwise& loop, const Strided& out, Tensors tensors) {
  const bool is_where = loop.element == Element::Where;
  // With a wide operand, PyTorch keeps the steps of a division wide too.
  const bool narrow_steps = rounds_quotient(loop.element) && loop.wide_operands == 0;
  PointwisePlan plan;
  plan.element = loop.element;
  plan.arity = static_cast<int>(loop.operands.size());
  plan.argument = is_where ? loop.compute : wide_dtype(loop.compute);
  plan.step = narrow_steps ? loop.compute : plan.argument;
  plan.result = is_comparison(loop.element) ? DType::Bool : plan.argument;
  plan.rounded = is_comparison(loop.element) ? DType::Bool : loop.compute;
  plan.out_dtype = out.dtype();
  plan.out = out.data();

  std::array<Offsets<PointwisePlan::kTensors>, kMaxRank> steps;
  for (int dim = 0; dim < out.rank(); ++dim) {
    steps[dim] = {out.step(dim)};
  }
  for (int i = 0; i < plan.arity; ++i) {
    const DType cast_to = ((loop.wide_operands >> i) & 1) != 0 ? plan.argument : loop.compute;
    const DType first = is_where && i == 0 ? DType::Bool : cast_to;
    if (const auto* scalar = std::get_if<Scalar>(&loop.operands[i])) {
      plan.operands[i] = {nullptr, cast_scalar(first, *scalar), first, first};
      continue;
    }
    const Strided tensor = tensors[std::get<Slot>(loop.operands[i])];
    plan.operands[i] = {tensor.data(), {}, tensor.dtype(), first};
    for (int dim = 0; dim < out.rank(); ++dim) {
      steps[dim][i + 1] = tensor.broadcast_step(dim, out.rank());
    }
  }
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    plan.loops.wrap(out.size(dim), steps[dim]);
  }
  plan.loops.order_by_memory();
  return plan;
}

std::optional<TransposePlan> plan_transpose(const LoopPlan<2>& copy, int64_t to_bytes,
                                            int64_t from_bytes) {
  const auto& row = copy.row();
  if (row.size < kNarrowestTile || row.step[0] != to_bytes || row.step[1] <= from_bytes) {
    return std::nullopt;
  }
  for (int down = 1; down < copy.depth(); ++down) {
    if (copy.loop(down).step[1] == from_bytes && copy.loop(down).size >= kNarrowestTile) {
      TransposePlan plan{.across = row, .down = copy.loop(down)};
      for (int level = 1; level < copy.depth(); ++level) {
        plan.batch.wrap(level == down ? 1 : copy.loop(level).size, copy.loop(level).step);
      }
      return plan;
    }
  }
  return std::nullopt;
}

int64_t whole_part(const Scalar& value) {
  return value.is_float() ? truncate(value.real()) : value.integer();
}

IndexedPlan plan_gather(const loops::Gather& loop, const Strided& out, Tensors tensors) {
  return plan_along(tensors[loop.source], loop.dim, tensors[loop.index], false, &out);
}

IndexedPlan plan_scatter(const loops::Scatter& loop, const Strided& out, Tensors tensors) {
  if (std::holds_alternative<Scalar>(loop.source)) {
    return plan_along(out, loop.dim, tensors[loop.index], loop.wrap_negative, nullptr);
  }
  const Strided source = tensors[std::get<Slot>(loop.source)];
  return plan_along(out, loop.dim, tensors[loop.index], loop.wrap_negative, &source);
}

PickPlan plan_check(const loops::CheckIndices& loop, const Strided& index) {
  return plan_pick(index_source(index, loop.size, 0, loop.wrap_negative), index);
}

PickPlanner::PickPlanner(const Strided& indexed, const loops::Indices& indices,
                         const Strided& plain, Tensors tensors)
    : indexed_(indexed),
      indices_(indices),
      plain_(plain),
      tensors_(tensors),
      after_(indices.first_dim + std::ssize(indices.tensors) + plain.rank() - indexed.rank()) {}

int64_t PickPlanner::table_length() const {
  int64_t length = indices_.tensors.size() == 1 ? 0 : 1;
  for (int64_t dim = indices_.first_dim; dim < after_; ++dim) {
    length *= plain_.size(dim);
  }
  return length;
}

IndexSource PickPlanner::source(size_t position) const {
  const int64_t dim = indices_.first_dim + static_cast<int64_t>(position);
  return index_source(tensors_[indices_.tensors[position]], indexed_.size(dim), indexed_.step(dim),
                      true);
}

PickPlan PickPlanner::pick(size_t position) const {
  return plan_pick(source(position), tensors_[indices_.tensors[position]]);
}

IndexedPlan PickPlanner::plan(const std::byte* table) const {
  const bool is_lone = indices_.tensors.size() == 1;
  IndexedPlan plan;
  plan.index = is_lone ? source(0) : IndexSource{table, false, false, INT64_MAX, 1};
  plan.indexed = indexed_.data();
  plan.indexed_dtype = indexed_.dtype();
  plan.plain = plain_.data();
  plan.plain_dtype = plain_.dtype();
  const int extra_rank = plain_.rank() - indexed_.rank();
  int64_t table_step = sizeof(int64_t);
  for (int dim = plain_.rank() - 1; dim >= 0; --dim) {
    Offsets<3> step{0, 0, plain_.step(dim)};
    if (dim >= after_ || dim < indices_.first_dim) {
      step[1] = indexed_.step(dim >= after_ ? dim - extra_rank : dim);
    } else {
      step[0] = is_lone ? tensors_[indices_.tensors[0]].step(dim - indices_.first_dim) : table_step;
      table_step *= plain_.size(dim);
    }
    plan.loops.wrap(plain_.size(dim), step);
  }
  return plan;
}

void fail_out_of_bounds(int64_t index, int64_t size) {
  fail("index {} is out of bounds for a dimension of size {}", index, size);
}

void fail_division_by_zero() { fail("ZeroDivisionError: integer division by zero"); }

}  // namespace viewsmith::kernels
