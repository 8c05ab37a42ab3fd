#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "core/observation.h"
#include "reference/tensor.h"

namespace viewsmith::reference {

// Of an initialised tensor, with the storage number 0.
ObservedTensor observe_tensor(const Tensor& tensor);

// Sees the arguments before each call of `forward`, and afterwards says what the caller sees.
class Observer {
 public:
  void add_arguments(std::span<const TensorPtr> arguments);

  // Set if `forward` has no defined meaning on these arguments, whatever it does.
  const std::optional<Observation>& refusal() const { return refusal_; }

  // `numbered`, if given, receives the storages in the order of their numbers.
  Observation observe(std::span<const TensorPtr> outputs,
                      std::vector<StorageId>* numbered = nullptr) const;

 private:
  struct Held {
    std::shared_ptr<const Storage> storage;
    int64_t bytes = 0;
  };

  std::vector<TensorPtr> arguments_;
  std::vector<Held> storages_;  // of the arguments, as they were when first passed
  std::unordered_set<const Storage*> held_;
  std::optional<Observation> refusal_;
};

}  // namespace viewsmith::reference
