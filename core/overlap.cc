#include "core/overlap.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/limits.h"

namespace viewsmith {
namespace {

struct Axis {
  int64_t stride = 0;  // in bytes
  int64_t size = 0;
};

using Axes = SmallVector<Axis, 5>;

// The dimensions of more than one element, smallest stride first.
Axes sorted_axes(const Layout& layout) {
  Axes axes;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.size[dim] > 1) {
      axes.push_back({layout.stride[dim] * item_size(layout.dtype), layout.size[dim]});
    }
  }
  std::sort(axes.begin(), axes.end(),
            [](const Axis& a, const Axis& b) { return a.stride < b.stride; });
  return axes;
}

// Every address that the axes reach from `first`, in ascending order.
std::vector<int64_t> sorted_addresses(int64_t first, const Axes& axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) {
    count *= axis.size;
  }
  check_byte_limit(count);
  std::vector<int64_t> addresses{first};
  addresses.reserve(static_cast<size_t>(count));
  for (const Axis& axis : axes) {
    const size_t inner = addresses.size();
    for (int64_t index = 1; index < axis.size; ++index) {
      for (size_t i = 0; i < inner; ++i) {
        addresses.push_back(addresses[i] + index * axis.stride);
      }
    }
  }
  if (!std::is_sorted(addresses.begin(), addresses.end())) {
    std::sort(addresses.begin(), addresses.end());
  }
  return addresses;
}

// A tensor's bytes, as gap-free runs of one length that start wherever the axes reach.
struct Runs {
  int64_t first = 0;
  int64_t length = 0;
  Axes axes;
};

Runs runs_of(const Layout& layout) {
  Runs runs{layout.offset * item_size(layout.dtype), item_size(layout.dtype), {}};
  for (const Axis& axis : sorted_axes(layout)) {
    if (axis.stride <= runs.length) {
      runs.length += axis.stride * (axis.size - 1);
    } else {
      runs.axes.push_back(axis);
    }
  }
  return runs;
}

constexpr int64_t kMaskBits = 64;

// Bit i stands for element i of the storage. The layout is not empty, and ends within kMaskBits.
uint64_t element_mask(const Layout& layout) {
  uint64_t mask = uint64_t{1} << layout.offset;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    for (int64_t index = 1; index < layout.size[dim] && layout.stride[dim] != 0; ++index) {
      mask |= mask << layout.stride[dim];
    }
  }
  return mask;
}

}  // namespace

bool overlaps_itself(const Layout& layout) {
  if (is_contiguous(layout)) {
    return false;
  }
  // An axis that steps over all the smaller ones adds no overlap, if no larger axis folds it back.
  Axes axes = sorted_axes(layout);
  size_t tangled = 0;
  int64_t reach = 0;
  int64_t count = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].stride <= reach) {
      tangled = i + 1;
    }
    reach += axes[i].stride * (axes[i].size - 1);
    count *= axes[i].size;
    if (count > reach / item_size(layout.dtype) + 1) {
      return true;  // more elements than places
    }
  }
  if (tangled == 0) {
    return false;
  }
  axes.resize(tangled);
  const std::vector<int64_t> addresses = sorted_addresses(0, axes);
  return std::adjacent_find(addresses.begin(), addresses.end()) != addresses.end();
}

bool share_bytes(const Layout& a, const Layout& b) {
  const int64_t end_a = required_bytes(a);
  const int64_t end_b = required_bytes(b);
  if (end_a == 0 || end_b == 0 || end_a <= b.offset * item_size(b.dtype) ||
      end_b <= a.offset * item_size(a.dtype)) {
    return false;
  }
  if (a.dtype == b.dtype && std::max(end_a, end_b) <= kMaskBits * item_size(a.dtype)) {
    return (element_mask(a) & element_mask(b)) != 0;
  }
  const Runs left = runs_of(a);
  const Runs right = runs_of(b);
  if (left.first == right.first || end_a == end_b || (left.axes.empty() && right.axes.empty())) {
    return true;
  }
  const std::vector<int64_t> left_starts = sorted_addresses(left.first, left.axes);
  const std::vector<int64_t> right_starts = sorted_addresses(right.first, right.axes);
  for (size_t i = 0, j = 0; i < left_starts.size() && j < right_starts.size();) {
    if (left_starts[i] + left.length <= right_starts[j]) {
      ++i;
    } else if (right_starts[j] + right.length <= left_starts[i]) {
      ++j;
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace viewsmith
