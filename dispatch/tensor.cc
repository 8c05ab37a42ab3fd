#include "dispatch/tensor.h"

#include <atomic>

#include "core/errors.h"
#include "kernels/cpu/cpu.h"

namespace viewsmith::dispatch {
namespace {

std::atomic<uint64_t> next_serial{0};

class TensorMaskCounter final : public MaskCounter {
 public:
  explicit TensorMaskCounter(TensorSpan tensors) : tensors_(tensors) {}

  int64_t count_nonzero(Slot argument) const override {
    return tensors_[argument].impl().count_nonzero();
  }

 private:
  TensorSpan tensors_;
};

}  // namespace

TensorImpl::TensorImpl(KeySet keys, std::shared_ptr<Storage> storage, Layout layout)
    : serial(next_serial.fetch_add(1, std::memory_order_relaxed)),
      keys(keys),
      storage(std::move(storage)),
      layout(std::move(layout)) {}

int64_t TensorImpl::count_nonzero() {
  if (!keys.has(Key::CPU)) {
    fail("the result's size depends on a mask's values, and a Meta tensor has none");
  }
  return kernels::cpu::count_nonzero({storage->data(), &layout});
}

Plan plan_for(const Call& call, TensorSpan tensors) {
  SmallVector<TensorFacts, 6> facts;
  for (const Tensor& tensor : tensors) {
    facts.push_back(
        {&tensor.layout(), &tensor.impl(), &tensor.storage(), tensor.storage().bytes()});
  }
  return plan_call(call, span_of(facts), TensorMaskCounter(tensors));
}

}  // namespace viewsmith::dispatch
