#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/dtype.h"
#include "core/small_vector.h"

namespace viewsmith {

// Sizes, strides, indices or dimension numbers.
using Dims = SmallVector<int64_t, 5>;

enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

// How a tensor reads its storage. Strides and the offset count elements of `dtype`.
struct Layout {
  DType dtype = DType::Float32;
  Dims size;
  Dims stride;
  int64_t offset = 0;

  int64_t rank() const { return static_cast<int64_t>(size.size()); }
  int64_t numel() const;
  bool operator==(const Layout&) const = default;
};

[[noreturn]] void fail_too_many_elements(const Dims& size);

inline int64_t numel(const Dims& size) {
  int64_t count = 1;
  for (const int64_t length : size) {
    if (__builtin_mul_overflow(count, length, &count)) {
      fail_too_many_elements(size);
    }
  }
  return count;
}

inline int64_t Layout::numel() const { return viewsmith::numel(size); }

Dims contiguous_strides(const Dims& size);
Layout contiguous_layout(DType dtype, const Dims& size);

// PyTorch's test: strides of size-1 dimensions are ignored, and an empty tensor is contiguous.
bool is_contiguous(const Layout& layout);

// The elements fill a gap-free block, in some order of dimensions. An empty tensor is dense.
bool is_dense(const Layout& layout);

// The only self-overlap that PyTorch detects: a non-empty tensor with stride 0 at a size above 1.
bool has_broadcast_dim(const Layout& layout);

// The storage length that the last element needs; 0 for an empty tensor.
int64_t required_bytes(const Layout& layout);

// Same dtype, size and addresses. Strides that place no element, and an empty tensor's offset, are
// ignored.
bool same_placement(const Layout& a, const Layout& b);

// The strides with which `view` can give `size` the same elements, if there are any.
std::optional<Dims> view_strides(const Layout& layout, const Dims& size);

// Maps a possibly negative `dim` into [0, rank), treating rank 0 as 1. Throws EagerError.
int64_t wrap_dim(int64_t dim, int64_t rank);

std::string to_string(const Dims& dims);      // "[2, 3]"
std::string to_string(const Layout& layout);  // "float32[2, 3] stride [3, 1] offset 0"

}  // namespace viewsmith
