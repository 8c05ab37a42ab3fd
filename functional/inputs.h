#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "functional/wrapper.h"

namespace viewsmith::functional {

// One of the caller's storages.
struct InputStorage {
  std::shared_ptr<FunctionalStorage> shared;
  Tensor argument;  // the base if there is one, else any argument on the storage
  bool argument_is_base = false;
};

// The caller's tensors that the pass has wrapped. Those that share memory have one storage.
class WrappedInputs {
 public:
  // Where none of them covers a storage, this makes the prologue's calls, which reach all its
  // bytes.
  void add(TensorSpan tensors);

  // Adds the tensor if it is new, as one that the function captured is.
  Tensor wrapper_of(const Tensor& tensor);

  const InputStorage& storage_of(const Tensor& argument) const;

  std::vector<Tensor> arguments;
  std::vector<Tensor> wrappers;  // by argument; one object passed twice has one wrapper
  std::vector<InputStorage> storages;

 private:
  std::unordered_map<const dispatch::Storage*, size_t> storage_positions_;
  std::unordered_map<const dispatch::TensorImpl*, Tensor> wrappers_by_object_;
};

// A wrapper, on a storage of its own, for a plain tensor whose layout is eager's.
Tensor wrap_plain(const Tensor& tensor);

// A real view with any layout, dtype included, of the storage that `tensor` is on.
Tensor reach(const Tensor& tensor, const Layout& layout);

}  // namespace viewsmith::functional
