#pragma once

#include <cstdint>
#include <span>

#include "core/errors.h"
#include "core/ops/plan.h"

namespace viewsmith {

// Plans an index_put whose masks have no values. The result's layout does not depend on their
// count, so any will do with which the arguments broadcast. That is 1, or one of their sizes.
inline Plan plan_blind_put(const Call& call, std::span<const TensorFacts> tensors) {
  struct AssumedCount : MaskCounter {
    int64_t count = 1;
    int64_t count_nonzero(Slot /*argument*/) const override { return count; }
  } assumed;
  for (const TensorFacts& tensor : tensors.subspan(1)) {
    for (const int64_t size : tensor.layout->size) {
      try {
        return plan_call(call, tensors, assumed);
      } catch (const EagerError&) {
        assumed.count = size;
      }
    }
  }
  return plan_call(call, tensors, assumed);
}

}  // namespace viewsmith
