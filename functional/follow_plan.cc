#include <variant>

#include "core/errors.h"
#include "functional/handlers.h"

namespace viewsmith::functional {
namespace {

class PlanFollower {
 public:
  explicit PlanFollower(TensorSpan tensors) : slots_(tensors.begin(), tensors.end()) {}

  const Tensor& slot(Slot slot) const { return slots_[slot]; }

  void operator()(const steps::Allocate& step) {
    slots_.push_back(wrap_unwritten(step.layout, step.bytes));
  }

  void operator()(const steps::View& step) {
    slots_.push_back(
        wrap_alias(slot(step.base).impl().storage, step.layout, absolute_chain(step.layout)));
    slots_.back().impl().origin.is_view = step.tracked;
  }

  void operator()(const steps::CloneStorage& step) {
    slots_.push_back(clone_with_storage(as_wrapper(slot(step.source))));
  }

  void operator()(const steps::Restride& step) const { restride(slot(step.target), step); }

  void operator()(const steps::Rebind& step) const {
    shallow_copy_from(slot(step.target), slot(step.source));
  }

  void operator()(const steps::Compute& step) const {
    const Tensor& destination = slot(step.destination);
    if (const auto* fill = std::get_if<loops::Fill>(&step.loop)) {
      commit(destination, fill_value(sync(destination), fill->value));
      return;
    }
    const auto* copy = std::get_if<loops::Copy>(&step.loop);
    ensure(copy != nullptr, "a plan that addresses a storage also computes");
    const Tensor source = sync(slot(copy->source));
    commit(destination, copy_value(sync(destination), source));
  }

 private:
  SmallVector<Tensor, 8> slots_;
};

}  // namespace

Tensors follow_plan(const Plan& plan, TensorSpan tensors) {
  PlanFollower follower(tensors);
  for (const Step& step : plan.steps) {
    std::visit(follower, step);
  }
  Tensors results;
  for (const Slot result : plan.results) {
    results.push_back(follower.slot(result));
  }
  return results;
}

Tensor clone_with_storage(const Wrapper& source) {
  return wrap_alias(source.shared().clone(), source.layout, copy_chain(source.chain));
}

void restride(const Tensor& wrapper, const steps::Restride& step) {
  Wrapper& target = as_wrapper(wrapper);
  target.storage->grow_to(step.storage_bytes);
  if (!same_placement(target.layout, step.layout)) {
    target.chain = absolute_chain(step.layout);
  }
  target.layout = step.layout;
}

}  // namespace viewsmith::functional
