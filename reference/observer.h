#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/observation.h"
#include "reference/tensor.h"

namespace viewsmith::reference {

// Stands between `inputs()` and `forward`, and afterwards says what the caller sees.
class Observer {
 public:
  explicit Observer(std::vector<TensorPtr> arguments);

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
  std::vector<Held> storages_;  // of the arguments, as they were before the run
  std::optional<Observation> refusal_;
};

}  // namespace viewsmith::reference
