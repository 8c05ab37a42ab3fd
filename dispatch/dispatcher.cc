#include "dispatch/dispatcher.h"

#include <array>
#include <vector>

#include "core/errors.h"
#include "dispatch/backends.h"
#include "dispatch/tracer.h"

namespace viewsmith::dispatch {
namespace {

class KernelTable {
 public:
  KernelTable() : by_operator_(operators().size()) {
    fallback(Key::CPU) = run_on_cpu;
    fallback(Key::Meta) = run_on_meta;
    fallback(Key::Trace) = Tracer::record;
  }

  Kernel& fallback(Key key) { return fallbacks_[static_cast<size_t>(key)]; }
  Kernel& own(const Operator& op, Key key) { return by_operator_[op.id][static_cast<size_t>(key)]; }

  const Kernel& resolve(const Operator& op, Key key) {
    const Kernel& kernel = own(op, key);
    return kernel ? kernel : fallback(key);
  }

 private:
  using ByKey = std::array<Kernel, kKeyCount>;

  ByKey fallbacks_;
  std::vector<ByKey> by_operator_;
};

KernelTable& kernel_table() {
  static KernelTable table;
  return table;
}

}  // namespace

Registration register_kernel(const Operator& op, Key key, Kernel kernel) {
  return {kernel_table().own(op, key), std::move(kernel)};
}

Registration register_fallback(Key key, Kernel kernel) {
  return {kernel_table().fallback(key), std::move(kernel)};
}

Kernel current_kernel(const Operator& op, Key key) { return kernel_table().resolve(op, key); }

Tensors call(const Call& call, TensorSpan tensors) {
  const ThreadKeys thread = thread_keys();
  KeySet keys = thread.included;
  for (const Tensor& tensor : tensors) {
    keys = keys | tensor.keys();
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
    if (const Kernel& kernel = table.resolve(*call.op, key)) {
      return kernel(call, tensors, keys);
    }
  }
  fail<InternalError>("no kernel is left to run {}: its backend is excluded", call.op->full_name);
}

}  // namespace viewsmith::dispatch
