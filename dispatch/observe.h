#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/observation.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// The elements of a plain CPU or CUDA tensor.
ObservedTensor observe_tensor(const Tensor& tensor);

// Makes the Observation of a call on plain CPU or CUDA tensors. It is made before the call.
class Observer {
 public:
  explicit Observer(std::vector<Tensor> arguments);

  Observation finish(TensorSpan outputs) const;

 private:
  std::vector<Tensor> arguments_;
  std::vector<std::pair<std::shared_ptr<Storage>, int64_t>> storages_;  // each with its length
};

}  // namespace viewsmith::dispatch
