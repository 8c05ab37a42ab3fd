#include "dispatch/backends.h"

#include <boost/container/vector.hpp>
#include <memory>
#include <utility>
#include <variant>

#include "core/errors.h"
#include "core/ops/higher_order.h"
#include "dispatch/cond.h"
#include "dispatch/cuda.h"
#include "dispatch/custom.h"
#include "dispatch/effects.h"
#include "dispatch/held_bytes.h"
#include "dispatch/short_write.h"
#include "dispatch/while_loop.h"
#include "kernels/cpu/allocator.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"

namespace viewsmith::dispatch {
namespace {

// New bytes are zero, so that a faulty run is at least repeatable.
class HostStorage final : public Storage {
 public:
  explicit HostStorage(int64_t bytes)
      : Storage(bytes), held_(bytes), data_(static_cast<size_t>(bytes)) {}

  // A copy need not be cleared first.
  HostStorage(const std::byte* source, int64_t bytes)
      : Storage(bytes),
        held_(bytes),
        data_(static_cast<size_t>(bytes), boost::container::default_init) {
    kernels::cpu::copy_bytes(data_.data(), source, bytes);
  }

  std::byte* data() override { return data_.data(); }

 private:
  void extend(int64_t bytes) override {
    held_.set(bytes);
    data_.resize(static_cast<size_t>(bytes));
  }
  void release() override {
    decltype(data_)().swap(data_);
    held_.set(0);
  }
  void restore() override { extend(bytes()); }

  HeldBytes held_;
  boost::container::vector<std::byte, kernels::cpu::Allocator> data_;
};

class PlanRunner {
 public:
  PlanRunner(TensorSpan tensors, Key backend) : arguments_(tensors), backend_(backend) {}

  const Tensor& slot(Slot slot) const {
    const auto position = static_cast<size_t>(slot);
    return position < arguments_.size() ? arguments_[position]
                                        : made_[position - arguments_.size()];
  }

  void operator()(const steps::Allocate& step) { add(allocate(step.bytes), step.layout); }

  void operator()(const steps::View& step) {
    add(slot(step.base).impl().storage, step.layout);
    made_.back().impl().origin.is_view = step.tracked;
  }

  void operator()(const steps::CloneStorage& step) {
    add(clone(slot(step.source).storage()), slot(step.source).layout());
  }

  void operator()(steps::Restride& step) const {
    TensorImpl& target = slot(step.target).impl();
    target.storage->grow_to(step.storage_bytes);
    target.layout = std::move(step.layout);
  }

  void operator()(const steps::Rebind& step) const {
    TensorImpl& target = slot(step.target).impl();
    target.storage = slot(step.source).impl().storage;
    target.layout = slot(step.source).layout();
  }

  void operator()(const steps::Compute& step) const {
    if (!std::holds_alternative<loops::CheckIndices>(step.loop)) {
      slot(step.destination).storage().note_write();
    }
    if (backend_ == Key::Meta) {
      return;
    }
    SmallVector<kernels::Buffer, 8> buffers;
    for (const TensorSpan tensors : {arguments_, span_of(made_)}) {
      for (const Tensor& tensor : tensors) {
        buffers.push_back({tensor.storage().data(), &tensor.layout()});
      }
    }
    if (backend_ == Key::CPU) {
      kernels::cpu::run(step, span_of(buffers));
    } else {
      kernels::cuda::run(device_of(slot(step.destination).storage()), step, span_of(buffers));
    }
  }

 private:
  std::shared_ptr<Storage> allocate(int64_t bytes) const {
    if (backend_ == Key::CPU) {
      return std::make_shared<HostStorage>(bytes);
    }
    return backend_ == Key::CUDA ? make_cuda_storage(bytes) : std::make_shared<Storage>(bytes);
  }

  std::shared_ptr<Storage> clone(Storage& source) const {
    if (backend_ == Key::CPU) {
      return std::make_shared<HostStorage>(source.data(), source.bytes());
    }
    std::shared_ptr<Storage> copy = allocate(source.bytes());
    if (backend_ == Key::CUDA) {
      kernels::cuda::copy_bytes(device_of(source), copy->data(), source.data(), source.bytes());
    }
    return copy;
  }

  void add(std::shared_ptr<Storage> storage, const Layout& layout) {
    made_.emplace_back(std::make_shared<TensorImpl>(KeySet{backend_}, std::move(storage), layout));
  }

  TensorSpan arguments_;
  Tensors made_;
  Key backend_;
};

[[gnu::noinline]] Tensors run_outside_table(Key backend, const Call& call, TensorSpan tensors) {
  if (call.op->family == Family::Custom) {
    return run_custom(call, tensors, backend);
  }
  if (call.op == &cond_operator()) {
    return run_cond(call, tensors, backend);
  }
  if (call.op == &while_operator()) {
    return run_while_loop(call, tensors, backend);
  }
  if (call.op == &print_operator()) {
    if (backend != Key::Meta) {
      write_printed(call.get<std::string>("s"));
    }
    return {};
  }
  const IncludeKey same_backend(backend);
  return run_wrapped(
      call, tensors, [](const Call& step, TensorSpan given) { return dispatch::call(step, given); },
      [](const Tensor& tensor) { return tensor.layout(); });
}

Tensors take_view(const Call& call, const TensorImpl& self) {
  Tensors view;
  view.emplace_back(std::make_shared<TensorImpl>(
      self.keys, self.storage, plan_view(call, self.layout, self.storage->bytes())));
  view.front().impl().origin.is_view = true;
  return view;
}

Tensors run_on(Key backend, const Call& call, TensorSpan tensors) {
  for (const Tensor& tensor : tensors) {
    if (tensor.keys() != KeySet{backend}) {
      fail("{} runs on {}, but was given a {} tensor", call.op->full_name, key_name(backend),
           key_name(tensor.keys().highest()));
    }
  }
  if (call.op->is_simple_view() && !tensors.empty()) {
    return take_view(call, tensors.front().impl());
  }
  if (backend == Key::CPU && try_short_write(call, tensors)) {
    return Tensors(1, tensors.front());
  }
  return call.op->in_table() ? execute(plan_for(call, tensors), tensors, backend)
                             : run_outside_table(backend, call, tensors);
}

}  // namespace

Tensors execute(Plan plan, TensorSpan tensors, Key backend) {
  PlanRunner runner(tensors, backend);
  for (Step& step : plan.steps) {
    std::visit(runner, step);
  }
  Tensors results;
  for (const Slot result : plan.results) {
    results.push_back(runner.slot(result));
  }
  return results;
}

Tensors run_on_cpu(const Call& call, TensorSpan tensors, KeySet /*below*/) {
  return run_on(Key::CPU, call, tensors);
}

Tensors run_on_cuda(const Call& call, TensorSpan tensors, KeySet /*below*/) {
  return run_on(Key::CUDA, call, tensors);
}

Tensors run_on_meta(const Call& call, TensorSpan tensors, KeySet /*below*/) {
  return run_on(Key::Meta, call, tensors);
}

}  // namespace viewsmith::dispatch
