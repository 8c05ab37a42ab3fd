#pragma once

#include <functional>
#include <memory>

#include "functional/storage.h"

namespace viewsmith::functional {

// The tensor that a program sees under the pass. Its layout and aliasing are eager's; its elements
// are a value that is rebuilt from the storage when another alias has written.
class Wrapper final : public dispatch::TensorImpl {
 public:
  Wrapper(std::shared_ptr<dispatch::Storage> storage, const Layout& layout, Chain chain);

  FunctionalStorage& shared() const { return static_cast<FunctionalStorage&>(*storage); }

  std::shared_ptr<TensorImpl> unwrapped() override;

  Chain chain;
};

bool is_wrapper(const Tensor& tensor);
Wrapper& as_wrapper(const Tensor& tensor);

// The base of a new storage, which `layout` covers.
Tensor wrap_value(Tensor value, const Layout& layout);

// A tensor on a new storage whose bytes are yet to be written.
Tensor wrap_unwritten(const Layout& layout, int64_t bytes);

// Another tensor on a storage.
Tensor wrap_alias(std::shared_ptr<dispatch::Storage> storage, const Layout& layout, Chain chain);

// Another object with the same storage, layout and chain.
Tensor shallow_copy(const Tensor& wrapper);

// Makes `wrapper` such a copy of `source`, as `wrapper.data = source` does.
void shallow_copy_from(const Tensor& wrapper, const Tensor& source);

// Moves the wrapper, with its elements, to a storage of its own. Its aliases no longer see it.
void reset_storage(const Tensor& wrapper);

// The wrapper's current value.
Tensor sync(const Tensor& wrapper);

// Makes a value of the wrapper's size and dtype its new elements, for all of its aliases to see.
void commit(const Tensor& wrapper, const Tensor& value);

// What sync() and commit() do. A replacement can keep current_sync_steps(), to wrap them.
struct SyncSteps {
  std::function<Tensor(Wrapper&)> sync;
  std::function<void(Wrapper&, const Tensor& value)> commit;
};

SyncSteps current_sync_steps();
dispatch::Registration register_sync_steps(SyncSteps steps);

}  // namespace viewsmith::functional
