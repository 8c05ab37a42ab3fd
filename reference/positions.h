#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/layout.h"

namespace viewsmith::reference {

// Calls `visit(position)` for each position within `size`, in row-major order.
template <class Visit>
void for_each_position(const Dims& size, Visit visit) {
  if (std::find(size.begin(), size.end(), 0) != size.end()) {
    return;
  }
  Dims position(size.size(), 0);
  while (true) {
    visit(static_cast<const Dims&>(position));
    size_t dim = size.size();
    for (; dim > 0 && ++position[dim - 1] == size[dim - 1]; --dim) {
      position[dim - 1] = 0;
    }
    if (dim == 0) {
      return;
    }
  }
}

// Where an element lies in its storage, counted in elements. The tensor is broadcast: dimensions
// are matched from the last, and one of size 1 ignores the position.
inline int64_t offset_of(const Layout& layout, const Dims& position) {
  int64_t offset = layout.offset;
  const size_t matched = std::min(layout.size.size(), position.size());
  for (size_t back = 1; back <= matched; ++back) {
    const size_t dim = layout.size.size() - back;
    if (layout.size[dim] != 1) {
      offset += position[position.size() - back] * layout.stride[dim];
    }
  }
  return offset;
}

}  // namespace viewsmith::reference
