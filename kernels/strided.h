#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/buffer.h"

namespace viewsmith::kernels {

// A Buffer in the terms that loops are planned in: a first element, and steps in bytes.
//
// The offset and strides of an empty tensor, and the stride at a size of 1, may be any numbers at
// all. They read as 0 here, so that they never enter address arithmetic.
class Strided {
 public:
  explicit Strided(const Buffer& buffer)
      : data_(buffer.storage),
        size_(buffer.layout->size.data()),
        stride_(buffer.layout->stride.data()),
        rank_(static_cast<int>(buffer.layout->size.size())),
        dtype_(buffer.layout->dtype),
        unit_(item_size(dtype_)) {
    for (int dim = 0; dim < rank_; ++dim) {
      if (size_[dim] == 0) {
        unit_ = 0;
      }
    }
    data_ += buffer.layout->offset * unit_;
  }

  std::byte* data() const { return data_; }
  DType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  bool empty() const { return unit_ == 0; }
  int64_t size(int64_t dim) const { return size_[dim]; }
  int64_t step(int64_t dim) const { return size_[dim] > 1 ? stride_[dim] * unit_ : 0; }

  // The step along dimension `dim` of a tensor of `rank` that this one is broadcast to.
  int64_t broadcast_step(int dim, int rank) const {
    const int own = dim - (rank - rank_);
    return own < 0 ? 0 : step(own);
  }

 private:
  std::byte* data_;
  const int64_t* size_;
  const int64_t* stride_;
  int rank_;
  DType dtype_;
  int64_t unit_;
};

// The tensors of a loop, by slot.
class Tensors {
 public:
  explicit Tensors(std::span<const Buffer> buffers) : buffers_(buffers) {}
  Strided operator[](int64_t slot) const { return Strided(buffers_[slot]); }

 private:
  std::span<const Buffer> buffers_;
};

}  // namespace viewsmith::kernels
