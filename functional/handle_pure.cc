#include <algorithm>
#include <utility>

#include "functional/flat_buffer.h"
#include "functional/handlers.h"
#include "functional/plan_summary.h"

namespace viewsmith::functional {
namespace {

// Whether the result depends on where the argument's elements lie, or on the bytes around them.
bool addresses_storage(const Call& call, TensorSpan tensors, const Plan& plan) {
  const Operator* view = call.op->view;
  if (view == &aten<"as_strided.default">() || view == &aten<"view.dtype">()) {
    return true;
  }
  return std::any_of(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    const auto* clone = std::get_if<steps::CloneStorage>(&step);
    return clone != nullptr &&
           !covers(tensors[clone->source].layout(), tensors[clone->source].storage().bytes());
  });
}

}  // namespace

Tensors call_on_values(const Call& call, TensorSpan wrappers) {
  Tensors values;
  for (const Tensor& wrapper : wrappers) {
    values.push_back(sync(wrapper));
  }
  return dispatch::call(call, span_of(values));
}

Tensors handle_pure(const Call& call, TensorSpan tensors, const Plan& plan) {
  if (addresses_storage(call, tensors, plan)) {
    return follow_plan(plan, tensors);
  }
  const PlanSummary summary(plan, tensors);
  Tensors results = call_on_values(call, tensors);
  for (size_t i = 0; i < results.size(); ++i) {
    const Slot slot = plan.results[i];
    const Layout& layout = summary.layout(slot);
    const Tensor value = std::move(results[i]);
    if (summary.is_argument(slot)) {
      results[i] = tensors[slot];
    } else if (covers(layout, summary.storage_bytes(slot))) {
      results[i] = wrap_value(value, layout);
    } else {
      results[i] = wrap_unwritten(layout, summary.storage_bytes(slot));
      if (summary.is_written(slot)) {
        commit(results[i], value);
      }
    }
  }
  return results;
}

}  // namespace viewsmith::functional
