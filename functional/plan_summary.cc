#include "functional/plan_summary.h"

#include <algorithm>
#include <variant>

namespace viewsmith::functional {

PlanSummary::PlanSummary(const Plan& plan, dispatch::TensorSpan tensors)
    : argument_count_(static_cast<Slot>(tensors.size())) {
  for (const dispatch::Tensor& tensor : tensors) {
    add_owner(tensor.layout(), tensor.storage().bytes());
  }
  for (const Step& step : plan.steps) {
    if (const auto* allocate = std::get_if<steps::Allocate>(&step)) {
      add_owner(allocate->layout, allocate->bytes);
    } else if (const auto* clone = std::get_if<steps::CloneStorage>(&step)) {
      add_owner(layout(clone->source), storage_bytes(clone->source));
    } else if (const auto* view = std::get_if<steps::View>(&step)) {
      slots_.push_back(
          {.layout = &view->layout, .owner = slots_[view->base].owner, .is_view = view->tracked});
    } else if (const auto* restride = std::get_if<steps::Restride>(&step)) {
      slots_[restride->target].layout = &restride->layout;
      int64_t& bytes = slots_[slots_[restride->target].owner].bytes;
      bytes = std::max(bytes, restride->storage_bytes);
    } else if (const auto* compute = std::get_if<steps::Compute>(&step)) {
      if (!std::holds_alternative<loops::CheckIndices>(compute->loop)) {
        slots_[slots_[compute->destination].owner].written = true;
      }
    }
  }
}

void PlanSummary::add_owner(const Layout& layout, int64_t bytes) {
  slots_.push_back({.layout = &layout, .owner = static_cast<Slot>(slots_.size()), .bytes = bytes});
}

}  // namespace viewsmith::functional
