#pragma once

#include "core/layout.h"

namespace viewsmith {

// Exact, unlike PyTorch's tests. Cheap for ordinary layouts, and at worst linear in the elements.

// Whether two elements of the tensor have one address.
bool overlaps_itself(const Layout& layout);

// Whether two tensors on one storage have a byte in common.
bool share_bytes(const Layout& a, const Layout& b);

}  // namespace viewsmith
