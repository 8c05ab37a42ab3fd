#pragma once

#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/observation.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// The elements of a plain CPU or CUDA tensor.
ObservedTensor observe_tensor(const Tensor& tensor);

// Makes the Observation of calls on plain CPU or CUDA tensors.
class Observer {
 public:
  // Before each call.
  void add_arguments(TensorSpan arguments);

  Observation finish(TensorSpan outputs) const;

 private:
  std::vector<Tensor> arguments_;
  std::unordered_set<const Storage*> seen_;
  std::vector<std::pair<std::shared_ptr<Storage>, int64_t>> storages_;  // each with its length
};

}  // namespace viewsmith::dispatch
