#include "dispatch/tensor.h"

#include <atomic>

#include "core/errors.h"
#include "core/observation.h"
#include "kernels/cpu/cpu.h"

namespace viewsmith::dispatch {
namespace {

std::atomic<uint64_t> next_serial{0};

class TensorMaskCounter final : public MaskCounter {
 public:
  explicit TensorMaskCounter(TensorSpan tensors) : tensors_(tensors) {}

  int64_t count_nonzero(Slot argument) const override {
    const Tensor mask = plain(argument);
    if (!mask.keys().has(Key::CPU)) {
      fail("the result's size depends on a mask's values, and a Meta tensor has none");
    }
    return kernels::cpu::count_nonzero({mask.storage().data(), &mask.layout()});
  }

  std::optional<Scalar> item(Slot argument) const override {
    const Tensor tensor = plain(argument);
    if (!tensor.keys().has(Key::CPU)) {
      return std::nullopt;
    }
    const int64_t byte = tensor.layout().offset * item_size(tensor.dtype());
    return decode_element(tensor.dtype(), tensor.storage().data() + byte);
  }

 private:
  Tensor plain(Slot argument) const {
    const Tensor inner(tensors_[argument].impl().unwrapped());
    return inner ? inner : tensors_[argument];
  }

  TensorSpan tensors_;
};

}  // namespace

TensorImpl::TensorImpl(KeySet keys, std::shared_ptr<Storage> storage, Layout layout)
    : serial(next_serial.fetch_add(1, std::memory_order_relaxed)),
      keys(keys),
      storage(std::move(storage)),
      layout(std::move(layout)) {}

Plan plan_for(const Call& call, TensorSpan tensors) {
  SmallVector<TensorFacts, 6> facts;
  for (const Tensor& tensor : tensors) {
    facts.push_back({&tensor.layout(), &tensor.impl(), &tensor.storage(), tensor.storage().bytes(),
                     tensor.impl().is_view});
  }
  return plan_call(call, span_of(facts), TensorMaskCounter(tensors));
}

}  // namespace viewsmith::dispatch
