#pragma once

#include <array>

#include "core/layout.h"
#include "core/scalar.h"

namespace viewsmith::rules {

// The dtype that a Python number has when nothing else decides.
constexpr DType default_dtype(Category kind) {
  if (kind == Category::Bool) {
    return DType::Bool;
  }
  return kind == Category::Integer ? DType::Int64 : DType::Float32;
}

// PyTorch's type promotion. Operands rank as tensors with dimensions, tensors of rank 0, and
// numbers. A lower rank counts only if its category is higher.
class CommonDType {
 public:
  void add(const Layout& tensor) { join(tensor.rank() > 0 ? 0 : 1, tensor.dtype); }
  void add(const Scalar& number) { join(2, default_dtype(number.category())); }

  DType result() const {
    DType common = DType::Bool;
    for (const DType dtype : by_rank_) {
      common = category(dtype) > category(common) ? dtype : common;
    }
    return common;
  }

 private:
  void join(size_t rank, DType dtype) { by_rank_[rank] = promote_types(by_rank_[rank], dtype); }

  // Bool also stands for "no operand", since it gives way to every dtype.
  std::array<DType, 3> by_rank_{DType::Bool, DType::Bool, DType::Bool};
};

}  // namespace viewsmith::rules
