#include "core/ops/rules/shapes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/limits.h"
#include "core/ops/eager_fault.h"

namespace viewsmith::rules {

Dims broadcast_sizes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims size = a.size() < b.size() ? b : a;
  const size_t leading = size.size() - shorter.size();
  for (size_t dim = 0; dim < shorter.size(); ++dim) {
    int64_t& length = size[leading + dim];
    if (length == 1) {
      length = shorter[dim];
    } else if (shorter[dim] != 1 && shorter[dim] != length) {
      fail("sizes {} and {} do not broadcast", to_string(a), to_string(b));
    }
  }
  return size;
}

bool broadcasts_to(const Dims& size, const Dims& target) {
  return size.size() <= target.size() &&
         std::equal(size.rbegin(), size.rend(), target.rbegin(),
                    [](int64_t length, int64_t wanted) { return length == 1 || length == wanted; });
}

Dims inferred_size(const Dims& size, int64_t count) {
  Dims result = size;
  int64_t* open = nullptr;
  int64_t known = 1;
  for (int64_t& length : result) {
    if (length == -1 && open == nullptr) {
      open = &length;
    } else if (length < 0) {
      fail("size {} may have one -1, and no other negative length", to_string(size));
    } else {
      known = checked_mul(known, length);
    }
  }
  if (open != nullptr && known > 0 && count % known == 0) {
    *open = count / known;
  } else if (open != nullptr && known == 0 && count == 0) {
    fail("the -1 in size {} could be any length, since there are no elements", to_string(size));
  } else if (open != nullptr || known != count) {
    fail("size {} cannot hold exactly {} elements", to_string(size), count);
  }
  return result;
}

uint64_t dim_set(const Dims& dims, int64_t rank) {
  uint64_t set = 0;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim(given, rank);
    if (contains(set, dim)) {
      fail("dimension {} appears more than once in {}", dim, to_string(dims));
    }
    set |= uint64_t{1} << dim;
  }
  return set;
}

int64_t existing_dim(int64_t dim, const Layout& layout) {
  if (layout.rank() == 0) {
    fail("a tensor of rank 0 has no dimension {}", dim);
  }
  return wrap_dim(dim, layout.rank());
}

Layout viewed(const Layout& layout, const Dims& size) {
  std::optional<Dims> stride = view_strides(layout, size);
  if (!stride) {
    fail("no strides give size {} the elements of {}; use reshape, which may copy", to_string(size),
         to_string(layout));
  }
  return {layout.dtype, size, std::move(*stride), layout.offset};
}

Layout expanded(const Layout& layout, const Dims& size) {
  Layout result{layout.dtype, size, Dims(size.size(), 0), layout.offset};
  const int64_t leading = result.rank() - layout.rank();
  if (leading < 0) {
    fail("cannot expand size {} to {}, which has fewer dimensions", to_string(layout.size),
         to_string(size));
  }
  for (int64_t dim = result.rank() - 1; dim >= 0; --dim) {
    const bool is_new = dim < leading;
    const int64_t length = is_new ? 1 : layout.size[dim - leading];
    if (!is_new && (size[dim] == -1 || size[dim] == length)) {
      result.size[dim] = length;
      result.stride[dim] = layout.stride[dim - leading];
    } else if (length != 1 || size[dim] < 0) {
      fail("cannot expand size {} to {}: see dimension {}", to_string(layout.size), to_string(size),
           dim);
    } else if (size[dim] == 1 && layout.rank() > 0) {
      result.stride[dim] = checked_mul(result.size[dim + 1], result.stride[dim + 1]);
    }
  }
  return result;
}

Layout permuted(const Layout& layout, const Dims& order) {
  Layout result = layout;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    result.size[dim] = layout.size[order[dim]];
    result.stride[dim] = layout.stride[order[dim]];
  }
  return result;
}

Layout narrowed(Layout layout, int64_t dim, int64_t start, int64_t length) {
  layout.offset += start * layout.stride[dim];
  layout.size[dim] = length;
  return layout;
}

Layout selected(Layout layout, int64_t dim, int64_t index) {
  layout.offset += index * layout.stride[dim];
  layout.size.erase(layout.size.begin() + dim);
  layout.stride.erase(layout.stride.begin() + dim);
  return layout;
}

Layout unsqueezed(Layout layout, int64_t dim) {
  const int64_t stride = dim < layout.rank() ? layout.size[dim] * layout.stride[dim] : 1;
  layout.size.insert(layout.size.begin() + dim, 1);
  layout.stride.insert(layout.stride.begin() + dim, stride);
  return layout;
}

Layout unfolded(Layout layout, int64_t dimension, int64_t window, int64_t step) {
  const int64_t dim = wrap_dim(dimension, layout.rank());
  const int64_t length = layout.rank() == 0 ? 1 : layout.size[dim];
  const int64_t stride = layout.rank() == 0 ? 1 : layout.stride[dim];
  if (window < 0 || window > length) {
    fail("a window of size {} does not fit dimension {} of length {}", window, dim, length);
  }
  if (step <= 0) {
    fail("step {} is not positive", step);
  }
  if (layout.rank() > 0) {
    layout.size[dim] = (length - window) / step + 1;
    layout.stride[dim] = checked_mul(stride, step);
  }
  layout.size.push_back(window);
  layout.stride.push_back(stride);
  return layout;
}

Layout strided_layout(DType dtype, const Dims& size, const Dims& stride, int64_t offset) {
  if (size.size() != stride.size()) {
    fail("size {} and stride {} differ in length", to_string(size), to_string(stride));
  }
  if (std::any_of(stride.begin(), stride.end(), [](int64_t step) { return step < 0; })) {
    fail("stride {} has a negative step", to_string(stride));
  }
  if (offset < 0) {
    fail("storage offset {} is negative", offset);
  }
  return {dtype, size, stride, offset};
}

Layout laxly_strided_layout(DType dtype, const Dims& size, const Dims& stride, int64_t offset) {
  const bool is_empty = std::count(size.begin(), size.end(), 0) > 0;
  Dims placing = stride;
  for (size_t dim = 0; dim < std::min(size.size(), stride.size()); ++dim) {
    if (stride[dim] < 0 && (is_empty || size[dim] == 1)) {
      placing[dim] = 0;
    }
  }
  Layout layout = strided_layout(dtype, size, placing, offset);
  if (placing != stride && *std::min_element(size.begin(), size.end()) >= 0) {
    fail<EagerFault>("stride {} has a negative step, which no tensor may have", to_string(stride));
  }
  return layout;
}

}  // namespace viewsmith::rules
