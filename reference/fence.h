#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reference/tensor.h"

namespace viewsmith::reference {

// Keeps a branch or a custom operator's body to the elements of its arguments. While the fence
// stands, the other bytes of their storages are uninitialised.
class Fence {
 public:
  // `writable` goes by argument.
  Fence(std::span<const TensorPtr> arguments, const std::vector<bool>& writable);

  bool hides_bytes() const { return !storages_.empty(); }

  // Puts the hidden bytes back. False if a byte outside the writable arguments has changed.
  bool take_down();

 private:
  enum class Right : uint8_t { None, Read, Write };

  struct Fenced {
    std::shared_ptr<Storage> storage;
    std::vector<Right> rights;  // by byte
    Cells before;
  };

  static void grant(Fenced& fenced, const Layout& layout, Right right);

  std::vector<Fenced> storages_;
};

}  // namespace viewsmith::reference
