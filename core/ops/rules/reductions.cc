// The operators that combine many elements into one.

#include <algorithm>

#include "core/errors.h"
#include "core/limits.h"
#include "core/ops/planner.h"
#include "core/ops/rules/checks.h"
#include "core/ops/rules/rules.h"
#include "core/ops/rules/shapes.h"
#include "core/ops/rules/writes.h"

namespace viewsmith::rules {
namespace {

// An input as it is now. PyTorch lets these operators resize an `out` that is also an input, which
// must not change what the loop reads.
Slot pinned_input(Planner& plan, std::string_view parameter) {
  const Slot input = plan.tensor(parameter);
  return plan.form() == Form::Out ? plan.view(input, plan.layout(input)) : input;
}

// No dimensions stand for all of them.
uint64_t reduced_dims(const Planner& plan, const Layout& source) {
  const uint64_t all = (uint64_t{1} << source.rank()) - 1;
  const Dims dims = plan.dims("dim");
  return dims.empty() ? all : dim_set(dims, source.rank()) & all;
}

// Gives the result, with size 1 at each reduced dimension.
Slot reduce(Planner& plan, Slot source, loops::Reducer reducer, DType dtype,
            std::string_view out = "out") {
  const Layout& layout = plan.layout(source);
  const uint64_t dims = reduced_dims(plan, layout);
  const bool keep = plan.flag("keepdim");
  Dims size;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (!contains(dims, dim)) {
      size.push_back(layout.size[dim]);
    } else if (layout.size[dim] == 0 && reducer != loops::Reducer::Sum) {
      fail("dimension {} of size {} is empty, so it has no extreme", dim, to_string(layout.size));
    } else if (keep) {
      size.push_back(1);
    }
  }
  Slot result = result_tensor(plan, contiguous_layout(dtype, size), out);
  if (size.size() != layout.size.size()) {
    Layout kept = plan.layout(result);
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      if (contains(dims, dim)) {
        kept = unsqueezed(kept, dim);
      }
    }
    result = plan.view(result, kept);
  }
  plan.compute(result, loops::Reduce{source, reducer, dims}, std::max(layout.numel(), numel(size)));
  return result;
}

// Sums of bools and integers are int64, unless the call or its written tensor says otherwise.
DType summed_dtype(Planner& plan) {
  if (const auto* dtype = plan.find<DType>("dtype")) {
    return *dtype;
  }
  if (const Slot written = plan.written(); written != kNoSlot) {
    return plan.layout(written).dtype;
  }
  const DType given = plan.layout(plan.self()).dtype;
  return is_float(given) ? given : DType::Int64;
}

}  // namespace

void sum(Planner& plan) {
  const DType dtype = summed_dtype(plan);
  reduce(plan, pinned_input(plan, "self"), loops::Reducer::Sum, dtype);
}

void cumsum(Planner& plan) {
  const Slot self = plan.self();
  const Layout& layout = plan.layout(self);
  const int64_t dim = wrap_dim(plan.integer("dim"), layout.rank());
  const DType dtype = summed_dtype(plan);
  const Slot result = result_tensor(plan, contiguous_layout(dtype, layout.size));
  if (layout.numel() == 0) {
    return;
  }
  if (layout.rank() == 0) {
    plan.compute(result, loops::Copy{copied(plan, self, contiguous_layout(dtype, {}))});
    return;
  }
  if (dtype == DType::Bool) {
    refuse_dtype(dtype);
  }
  const Slot source = converted(plan, self, dtype);
  refuse_self_overlap(plan, result);
  refuse_partial_overlap(plan, result, source);
  plan.compute(result, loops::Cumsum{source, dim});
}

void amax(Planner& plan) {
  const Slot self = pinned_input(plan, "self");
  reduce(plan, self, loops::Reducer::Max, plan.layout(self).dtype);
}

void aminmax(Planner& plan) {
  const Slot self = pinned_input(plan, "self");
  const Layout& layout = plan.layout(self);
  const Slot least = reduce(plan, self, loops::Reducer::Min, layout.dtype, "min");
  const Slot most = reduce(plan, self, loops::Reducer::Max, layout.dtype, "max");
  // Of the reductions only this one checks for overlap, and only along a dimension.
  if (plan.find<Scalar>("dim") != nullptr && layout.rank() > 0) {
    for (const Slot result : {least, most}) {
      refuse_self_overlap(plan, result);
      refuse_partial_overlap(plan, result, self);
    }
  }
}

void argmax(Planner& plan) {
  const Slot self = pinned_input(plan, "self");
  if (plan.layout(self).dtype == DType::Bool) {
    refuse_dtype(DType::Bool);
  }
  reduce(plan, self, loops::Reducer::ArgMax, DType::Int64);
}

void mm(Planner& plan) {
  const loops::Matmul loop{pinned_input(plan, "self"), pinned_input(plan, "mat2")};
  const Layout& left = plan.layout(loop.left);
  const Layout& right = plan.layout(loop.right);
  if (left.rank() != 2 || right.rank() != 2 || left.size[1] != right.size[0]) {
    fail("sizes {} and {} are not two matrices that can be multiplied", to_string(left.size),
         to_string(right.size));
  }
  require_dtype("mat2", right.dtype, left.dtype);
  const Dims size{left.size[0], right.size[1]};
  const Slot result = result_tensor(plan, contiguous_layout(left.dtype, size));
  const int64_t products = checked_mul(numel(size), left.size[1]);
  if (products == 0) {
    plan.compute(result, loops::Fill{0});
  } else if (left.dtype == DType::Bool) {
    refuse_dtype(left.dtype);
  } else {
    refuse_self_overlap(plan, result);
    plan.compute(result, loop, products);
  }
}

}  // namespace viewsmith::rules
