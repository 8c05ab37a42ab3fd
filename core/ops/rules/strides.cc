#include "core/ops/rules/strides.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/errors.h"
#include "core/limits.h"

namespace viewsmith::rules {
namespace {

using Layouts = std::span<const Layout* const>;

int64_t rank_of(MemoryFormat channels_last) {
  return channels_last == MemoryFormat::ChannelsLast ? 4 : 5;
}

bool is_channels_last(MemoryFormat format) {
  return format == MemoryFormat::ChannelsLast || format == MemoryFormat::ChannelsLast3d;
}

// Orders of dimensions list the fastest first.
Dims channels_last_order(int64_t rank) {
  return rank == 4 ? Dims{1, 3, 2, 0} : Dims{1, 4, 3, 2, 0};
}

// With `least` 1, a size of 0 counts as 1. With 0, it zeroes all slower strides.
Layout packed(DType dtype, const Dims& size, const Dims& order, int64_t least) {
  Layout layout{dtype, size, Dims(size.size()), 0};
  int64_t block = 1;
  for (const int64_t dim : order) {
    layout.stride[dim] = block;
    block = checked_mul(block, std::max(size[dim], least));
  }
  return layout;
}

int64_t broadcast_stride(const Layout& operand, const Dims& size, int64_t dim) {
  const int64_t own = dim - (static_cast<int64_t>(size.size()) - operand.rank());
  return own < 0 || operand.size[own] != size[dim] ? 0 : operand.stride[own];
}

// Positive if the dimensions should trade places, negative if not, and 0 if no operand says.
int compare_dims(Layouts operands, const Dims& size, int64_t faster, int64_t slower) {
  for (const Layout* operand : operands) {
    const int64_t first = broadcast_stride(*operand, size, faster);
    const int64_t second = broadcast_stride(*operand, size, slower);
    if (first == 0 || second == 0) {
      continue;
    }
    if (first != second) {
      return first > second ? 1 : -1;
    }
    if (size[faster] > size[slower]) {
      return 1;
    }
  }
  return 0;
}

// The comparison is no strict order, so the result hangs on this very sort: an insertion that looks
// on past undecided pairs.
Dims memory_order(Layouts operands, const Dims& size) {
  Dims order;
  for (auto dim = static_cast<int64_t>(size.size()) - 1; dim >= 0; --dim) {
    order.push_back(dim);
    size_t moving = order.size() - 1;
    for (size_t other = moving; other-- > 0;) {
      const int verdict = compare_dims(operands, size, order[other], order[moving]);
      if (verdict < 0) {
        break;
      }
      if (verdict > 0) {
        std::swap(order[other], order[moving]);
        moving = other;
      }
    }
  }
  return order;
}

}  // namespace

Layout layout_in(MemoryFormat format, DType dtype, const Dims& size) {
  if (format == MemoryFormat::Contiguous) {
    return contiguous_layout(dtype, size);
  }
  if (format == MemoryFormat::Preserve) {
    fail("torch.preserve_format has no strides to preserve here");
  }
  if (std::ssize(size) != rank_of(format)) {
    fail("this channels-last format needs rank {}, not size {}", rank_of(format), to_string(size));
  }
  return packed(dtype, size, channels_last_order(rank_of(format)), 0);
}

Layout layout_like(const Layout& model, DType dtype, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) {
    return layout_in(format, dtype, model.size);
  }
  if (is_dense(model)) {
    return {dtype, model.size, model.stride, 0};
  }
  const Layout* const operand = &model;
  return packed(dtype, model.size, memory_order({&operand, 1}, model.size), 1);
}

bool is_contiguous_in(MemoryFormat format, const Layout& layout) {
  if (!is_channels_last(format)) {
    return is_contiguous(layout);
  }
  if (layout.rank() != rank_of(format)) {
    return false;
  }
  int64_t expected = 1;
  for (const int64_t dim : channels_last_order(layout.rank())) {
    if (layout.size[dim] != 1 && layout.stride[dim] != expected) {
      return false;
    }
    expected *= layout.size[dim];
  }
  return true;
}

MemoryFormat suggested_format(const Layout& layout) {
  if ((layout.rank() != 4 && layout.rank() != 5) || layout.stride[1] == 0) {
    return MemoryFormat::Contiguous;
  }
  int64_t least = 0;
  for (const int64_t dim : channels_last_order(layout.rank())) {
    // A batch of single numbers looks like both formats, and counts as contiguous.
    const bool ambiguous = dim == 0 && least == layout.stride[1];
    if (layout.size[dim] == 0 || layout.stride[dim] < least || ambiguous) {
      return MemoryFormat::Contiguous;
    }
    least = layout.stride[dim] * layout.size[dim];
  }
  return layout.rank() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

Layout pointwise_layout(DType dtype, const Dims& size, Layouts operands) {
  const auto all = [&](auto holds) {
    return std::all_of(operands.begin(), operands.end(),
                       [&](const Layout* operand) { return holds(*operand); });
  };
  if (all([&](const Layout& operand) { return operand.size == size; })) {
    if (all(is_contiguous)) {
      return contiguous_layout(dtype, size);
    }
    if (all(std::bind_front(is_contiguous_in, MemoryFormat::ChannelsLast))) {
      return layout_in(MemoryFormat::ChannelsLast, dtype, size);
    }
    const Layout& first = *operands.front();
    if (is_dense(first) && all([&](const Layout& each) { return each.stride == first.stride; })) {
      return {dtype, size, first.stride, 0};
    }
  }
  const Dims order = memory_order(operands, size);
  const bool row_major = std::is_sorted(order.rbegin(), order.rend());
  return packed(dtype, size, order, row_major ? 1 : 0);
}

}  // namespace viewsmith::rules
