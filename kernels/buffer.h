#pragma once

#include <cstddef>

#include "core/layout.h"

namespace viewsmith::kernels {

// A tensor as a kernel sees it. `storage` is the storage's first byte, aligned to 16.
struct Buffer {
  std::byte* storage = nullptr;
  const Layout* layout = nullptr;
};

}  // namespace viewsmith::kernels
