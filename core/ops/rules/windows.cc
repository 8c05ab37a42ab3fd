// The inverse that PyTorch's functionalization gives `unfold`.

#include "core/limits.h"
#include "core/ops/eager_fault.h"
#include "core/ops/planner.h"
#include "core/ops/rules/rules.h"
#include "core/ops/rules/shapes.h"
#include "core/ops/rules/writes.h"

namespace viewsmith::rules {
namespace {

// Each element sums the windows that hold it, from the first to the last. A step adds a whole
// window, or one place of every window, so that no step writes an element twice.
void add_windows(Planner& plan, Slot result, const Layout& windows, Slot values, int64_t dim) {
  check_byte_limit(checked_mul(windows.numel(), item_size(windows.dtype)));
  const int64_t last = windows.rank() - 1;
  const int64_t along = windows.size[dim] <= windows.size[last] ? dim : last;
  const int64_t count = windows.numel() == 0 ? 0 : windows.size[along];
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = along == dim ? i : count - 1 - i;
    const Slot sums = plan.view(result, selected(windows, along, index));
    const Slot terms = plan.view(values, selected(plan.layout(values), along, index));
    plan.compute(sums, loops::Pointwise{Element::Add, windows.dtype, {sums, terms, Scalar(1)}});
  }
}

}  // namespace

void unfold_backward(Planner& plan) {
  const Slot values = plan.tensor("grad_in");
  const Layout& given = plan.layout(values);
  const Layout layout = contiguous_layout(given.dtype, plan.dims("input_sizes"));
  const Slot result = result_tensor(plan, layout);
  fill_with(plan, result, 0);
  const int64_t dim = plan.integer("dim");
  const int64_t window = plan.integer("size");
  const int64_t step = plan.integer("step");
  if (step >= window) {
    copy_into(plan, plan.view(result, unfolded(layout, dim, window, step)), values);
    return;
  }
  const int64_t wrapped = wrap_dim(dim, layout.rank());
  if (step > 0 && layout.rank() > 0 && window <= layout.size[wrapped]) {
    if (const Layout windows = unfolded(layout, dim, window, step); windows.size == given.size) {
      add_windows(plan, result, windows, values, wrapped);
      return;
    }
  }
  fail<EagerFault>("size {} is not that of these windows of {}, which PyTorch does not check",
                   to_string(given.size), to_string(layout.size));
}

}  // namespace viewsmith::rules
