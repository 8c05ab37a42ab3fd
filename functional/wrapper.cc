#include "functional/wrapper.h"

#include <utility>

#include "core/errors.h"
#include "dispatch/mode.h"
#include "functional/flat_buffer.h"

namespace viewsmith::functional {
namespace {

using dispatch::Key;

SyncSteps& sync_steps() {
  static SyncSteps steps{
      .sync = [](Wrapper& wrapper) { return wrapper.shared().read(wrapper.chain); },
      .commit = [](Wrapper& wrapper,
                   const Tensor& value) { wrapper.shared().write(wrapper.chain, value); },
  };
  return steps;
}

}  // namespace

Wrapper::Wrapper(std::shared_ptr<dispatch::Storage> storage, const Layout& layout, Chain chain)
    : TensorImpl({Key::Functionalize}, std::move(storage), layout), chain(std::move(chain)) {}

std::shared_ptr<dispatch::TensorImpl> Wrapper::unwrapped() {
  const dispatch::DisableModes on_values({Key::Functionalize});
  return sync_steps().sync(*this).shared_impl();
}

bool is_wrapper(const Tensor& tensor) { return tensor.keys().has(Key::Functionalize); }

Wrapper& as_wrapper(const Tensor& tensor) {
  ensure(is_wrapper(tensor), "a plain tensor was taken for a functional one");
  return static_cast<Wrapper&>(tensor.impl());
}

Tensor wrap_value(Tensor value, const Layout& layout) {
  return wrap_alias(std::make_shared<FunctionalStorage>(layout, std::move(value)), layout, nullptr);
}

Tensor wrap_unwritten(const Layout& layout, int64_t bytes) {
  if (covers(layout, bytes)) {
    return wrap_value(zeros_value(layout.dtype, layout.size), layout);
  }
  Tensor flat = zeros_value(layout.dtype, {bytes / item_size(layout.dtype)});
  return wrap_alias(std::make_shared<FunctionalStorage>(std::move(flat)), layout,
                    absolute_chain(layout));
}

Tensor wrap_alias(std::shared_ptr<dispatch::Storage> storage, const Layout& layout, Chain chain) {
  return Tensor(std::make_shared<Wrapper>(std::move(storage), layout, std::move(chain)));
}

Tensor shallow_copy(const Tensor& wrapper) {
  const Wrapper& source = as_wrapper(wrapper);
  Tensor copy = wrap_alias(source.storage, source.layout, source.chain);
  copy.impl().origin = source.origin;
  return copy;
}

void shallow_copy_from(const Tensor& wrapper, const Tensor& source) {
  Wrapper& target = as_wrapper(wrapper);
  target.storage = source.impl().storage;
  target.layout = source.layout();
  target.chain = as_wrapper(source).chain;
}

void reset_storage(const Tensor& wrapper) {
  const Layout layout = contiguous_layout(wrapper.dtype(), wrapper.size());
  const dispatch::DisableModes on_values({Key::Functionalize});
  shallow_copy_from(wrapper, wrap_value(invoke<"clone.default">(sync(wrapper)), layout));
}

Tensor sync(const Tensor& wrapper) { return sync_steps().sync(as_wrapper(wrapper)); }

void commit(const Tensor& wrapper, const Tensor& value) {
  ensure(value.size() == wrapper.size() && value.dtype() == wrapper.dtype(),
         "a committed value does not fit its tensor");
  // Even an empty base may require grad.
  if (wrapper.layout().numel() > 0 || (GradientScope::is_open() && !as_wrapper(wrapper).chain)) {
    sync_steps().commit(as_wrapper(wrapper), value);
  }
}

SyncSteps current_sync_steps() { return sync_steps(); }

dispatch::Registration register_sync_steps(SyncSteps steps) {
  return {sync_steps(), std::move(steps)};
}

}  // namespace viewsmith::functional
