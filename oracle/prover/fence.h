#pragma once

#include <memory>
#include <span>
#include <vector>

#include "oracle/prover/memory.h"

namespace viewsmith::prover {

// What reference::Fence is to bytes: while it stands, a branch or a custom operator's body finds
// nothing outside the elements of its arguments.
class Fence {
 public:
  // `writable` goes by argument.
  Fence(Workspace& workspace, std::span<const TensorPtr> arguments,
        const std::vector<bool>& writable);

  // Throws Undecided if a byte outside the writable arguments may have changed.
  void take_down();

 private:
  struct Guarded {
    std::shared_ptr<Memory> memory;
    Memory before;
    std::vector<bool> readable;  // by byte
    std::vector<bool> writable;
  };

  void guard(std::span<const TensorPtr> arguments, std::span<const size_t> sharers,
             const std::vector<bool>& writable);

  Workspace& workspace_;
  std::vector<Guarded> guarded_;
};

}  // namespace viewsmith::prover
