#pragma once

#include <memory>
#include <vector>

#include "functional/wrapper.h"

namespace viewsmith::functional {

// One of the caller's storages.
struct InputStorage {
  std::shared_ptr<FunctionalStorage> shared;
  Tensor argument;  // the base if there is one, else any argument on the storage
  bool argument_is_base = false;
};

struct WrappedInputs {
  std::vector<Tensor> arguments;
  std::vector<Tensor> wrappers;  // by argument; one object passed twice has one wrapper
  std::vector<InputStorage> storages;
};

// Arguments that share memory get one storage. If none of them covers it, this makes the prologue's
// calls, which reach all of its bytes.
WrappedInputs wrap_inputs(TensorSpan arguments);

// A real view with any layout, dtype included, of the storage that `tensor` is on.
Tensor reach(const Tensor& tensor, const Layout& layout);

}  // namespace viewsmith::functional
