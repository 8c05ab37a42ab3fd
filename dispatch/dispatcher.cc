#include "dispatch/dispatcher.h"

#include <array>
#include <unordered_map>
#include <vector>

#include "core/errors.h"
#include "dispatch/backends.h"
#include "dispatch/context.h"
#include "dispatch/inference.h"
#include "dispatch/mode.h"
#include "dispatch/subclass/subclass.h"

namespace viewsmith::dispatch {
namespace {

class KernelTable {
 public:
  [[gnu::noinline]] KernelTable() : by_operator_(operators().size()) {
    fallback(Key::CPU) = run_on_cpu;
    fallback(Key::CUDA) = run_on_cuda;
    fallback(Key::Meta) = run_on_meta;
    fallback(Key::Subclass) = dispatch_to_subclass;
    fallback(Key::Inference) = guard_inference;
  }

  Kernel& fallback(Key key) { return fallbacks_[static_cast<size_t>(key)]; }
  Kernel& own(const Operator& op, Key key) {
    return (op.in_table() ? by_operator_[op.id] : outside_table_[&op])[static_cast<size_t>(key)];
  }

  const Kernel& resolve(const Operator& op, Key key) {
    const ByKey* kernels = op.in_table() ? &by_operator_[op.id] : find_outside_table(op);
    const auto position = static_cast<size_t>(key);
    return kernels != nullptr && (*kernels)[position] ? (*kernels)[position] : fallback(key);
  }

 private:
  using ByKey = std::array<Kernel, kKeyCount>;

  [[gnu::noinline]] const ByKey* find_outside_table(const Operator& op) const {
    const auto found = outside_table_.find(&op);
    return found != outside_table_.end() ? &found->second : nullptr;
  }

  ByKey fallbacks_;
  std::vector<ByKey> by_operator_;
  std::unordered_map<const Operator*, ByKey> outside_table_;
};

KernelTable& kernel_table() {
  static KernelTable table;
  return table;
}

[[gnu::noinline]] Tensors run_mode(const Call& call, TensorSpan tensors, Key key, KeySet keys) {
  {
    const PopMode running(key);
    if (std::optional<Tensors> results = running.mode().handle(call, tensors)) {
      return std::move(*results);
    }
  }
  // The mode is back on its stack, so it sees the calls that the subclass makes.
  if (!keys.has(Key::Subclass)) {
    fail<InputError>("a mode declined {}, and no subclass is left to take it",
                     spelled_name(*call.op));
  }
  return redispatch(call, tensors, {Key::Subclass});
}

}  // namespace

Registration register_kernel(const Operator& op, Key key, Kernel kernel) {
  return {kernel_table().own(op, key), std::move(kernel)};
}

Registration register_fallback(Key key, Kernel kernel) {
  return {kernel_table().fallback(key), std::move(kernel)};
}

Kernel current_kernel(const Operator& op, Key key) { return kernel_table().resolve(op, key); }

Kernel current_fallback(Key key) { return kernel_table().fallback(key); }

Tensors call(const Call& call, TensorSpan tensors) {
  const ThreadKeys thread = thread_keys();
  KeySet keys = thread.included | mode_keys();
  bool inference = call_context().grad_mode == GradMode::Inference;
  for (const Tensor& tensor : tensors) {
    keys = keys | tensor.keys();
    inference = inference || tensor.impl().origin.inference != Inference::Normal;
  }
  if (inference) {
    keys = keys | KeySet{Key::Inference};
  }
  if ((keys & kBackendKeys).empty()) {
    keys = keys | KeySet{Key::CPU};
  }
  return redispatch(call, tensors, keys - thread.excluded);
}

Tensors redispatch(const Call& call, TensorSpan tensors, KeySet keys) {
  KernelTable& table = kernel_table();
  while (!keys.empty()) {
    const Key key = keys.highest();
    keys = keys.below(key);
    if (mode_keys().has(key)) {
      return run_mode(call, tensors, key, keys);
    }
    if (const Kernel& kernel = table.resolve(*call.op, key)) {
      return kernel(call, tensors, keys);
    }
  }
  fail<InternalError>("no kernel is left to run {}: its backend is excluded", call.op->full_name);
}

}  // namespace viewsmith::dispatch
