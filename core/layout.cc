#include "core/layout.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/limits.h"

namespace viewsmith {
namespace {

bool is_empty(const Dims& size) { return std::ranges::find(size, 0) != size.end(); }

}  // namespace

void fail_too_many_elements(const Dims& size) {
  fail("size calculation overflowed: {} has too many elements", to_string(size));
}

Dims contiguous_strides(const Dims& size) {
  Dims stride(size.size(), 1);
  for (size_t dim = size.size(); dim > 1; --dim) {
    stride[dim - 2] = checked_mul(stride[dim - 1], std::max<int64_t>(size[dim - 1], 1));
  }
  return stride;
}

Layout contiguous_layout(DType dtype, const Dims& size) {
  return {dtype, size, contiguous_strides(size), 0};
}

bool is_contiguous(const Layout& layout) {
  if (is_empty(layout.size)) {
    return true;
  }
  int64_t expected = 1;
  for (int64_t dim = layout.rank() - 1; dim >= 0; --dim) {
    if (layout.size[dim] != 1 && layout.stride[dim] != expected) {
      return false;
    }
    expected *= layout.size[dim];
  }
  return true;
}

bool is_dense(const Layout& layout) {
  if (is_contiguous(layout)) {
    return true;
  }
  // Each round finds the dimension that steps over the block made by the earlier ones.
  const int64_t count = layout.numel();
  for (int64_t block = 1; block < count;) {
    int64_t dim = 0;
    while (dim < layout.rank() && (layout.size[dim] == 1 || layout.stride[dim] != block)) {
      ++dim;
    }
    if (dim == layout.rank()) {
      return false;
    }
    block *= layout.size[dim];
  }
  return true;
}

bool has_broadcast_dim(const Layout& layout) {
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.stride[dim] == 0 && layout.size[dim] > 1) {
      return !is_empty(layout.size);
    }
  }
  return false;
}

int64_t required_bytes(const Layout& layout) {
  if (is_empty(layout.size)) {
    return 0;
  }
  int64_t end = checked_add(layout.offset, 1);
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    end = checked_add(end, checked_mul(checked_add(layout.size[dim], -1), layout.stride[dim]));
  }
  return checked_mul(end, item_size(layout.dtype));
}

bool same_placement(const Layout& a, const Layout& b) {
  if (a.dtype != b.dtype || a.size != b.size) {
    return false;
  }
  if (is_empty(a.size)) {
    return true;
  }
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    if (a.size[dim] > 1 && a.stride[dim] != b.stride[dim]) {
      return false;
    }
  }
  return a.offset == b.offset;
}

// The old dimensions fall into runs that each walk memory with one step. A view may cut a run up
// anew, but no new dimension may span two runs.
std::optional<Dims> view_strides(const Layout& layout, const Dims& size) {
  if (layout.rank() == 0) {
    return numel(size) == 1 ? std::optional(Dims(size.size(), 1)) : std::nullopt;
  }
  if (is_empty(layout.size)) {
    if (!is_empty(size)) {
      return std::nullopt;
    }
    return size == layout.size ? layout.stride : contiguous_strides(size);
  }
  Dims stride(size.size());
  size_t unplaced = size.size();
  for (int64_t dim = layout.rank() - 1; dim >= 0;) {
    const int64_t step = layout.stride[dim];
    int64_t run = layout.size[dim--];
    while (dim >= 0 && (layout.size[dim] == 1 || layout.stride[dim] == run * step)) {
      run *= layout.size[dim--];
    }
    int64_t covered = 1;
    while (unplaced > 0 && (covered < run || size[unplaced - 1] == 1)) {
      --unplaced;
      stride[unplaced] = checked_mul(covered, step);
      covered = checked_mul(covered, size[unplaced]);
    }
    if (covered != run) {
      return std::nullopt;
    }
  }
  return unplaced == 0 ? std::optional(std::move(stride)) : std::nullopt;
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count) {
    fail("dimension {} is out of range: expected {} to {}", dim, -count, count - 1);
  }
  return dim < 0 ? dim + count : dim;
}

std::string to_string(const Dims& dims) {
  std::string listed = "[";
  for (const int64_t each : dims) {
    listed += listed.size() > 1 ? ", " : "";
    listed += std::to_string(each);
  }
  return listed + "]";
}

std::string to_string(const Layout& layout) {
  return text("{}{} stride {} offset {}", dtype_name(layout.dtype), to_string(layout.size),
              to_string(layout.stride), layout.offset);
}

}  // namespace viewsmith
