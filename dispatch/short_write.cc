#include "dispatch/short_write.h"

#include <cstring>
#include <variant>

#include "kernels/cpu/cpu.h"

namespace viewsmith::dispatch {
namespace {

// Longer rows gain more from vectors than they lose to a plan.
constexpr int64_t kLongestRow = 128;

// The number of elements if both layouts are the same short row, and else 0.
int64_t common_row_length(const Layout& a, const Layout& b) {
  if (a.dtype != b.dtype || a.rank() != b.rank()) {
    return 0;
  }
  int64_t length = 1;
  for (int64_t dim = a.rank() - 1; dim >= 0; --dim) {
    if (a.size[dim] != b.size[dim] || a.size[dim] > kLongestRow || a.stride[dim] != length ||
        b.stride[dim] != length) {
      return 0;
    }
    length *= a.size[dim];
    if (length > kLongestRow) {
      return 0;
    }
  }
  return length;
}

bool is_plain_arithmetic(const Call& call, DType dtype) {
  if (dtype == DType::Bool || is_16_bit_float(dtype)) {
    return false;
  }
  if (call.op == &aten<"add_.Tensor">() || call.op == &aten<"sub_.Tensor">()) {
    const auto* alpha = std::get_if<Scalar>(&call.arguments.back());
    return alpha != nullptr && alpha->category() == Category::Integer && alpha->integer() == 1;
  }
  return call.op == &aten<"mul_.Tensor">();
}

std::byte* first_element(const Tensor& tensor) {
  return tensor.storage().data() + (tensor.layout().offset * item_size(tensor.dtype()));
}

}  // namespace

bool try_short_write(const Call& call, TensorSpan tensors) {
  if (call.op->form != Form::InPlace || tensors.size() != 2) {
    return false;
  }
  const Tensor& self = tensors[0];
  const Tensor& other = tensors[1];
  const bool copies = call.op == &aten<"copy_.default">();
  if (!(copies || is_plain_arithmetic(call, self.dtype())) || &self.storage() == &other.storage() ||
      self.storage().is_released() || other.storage().is_released()) {
    return false;
  }
  const int64_t length = common_row_length(self.layout(), other.layout());
  if (length == 0) {
    return false;
  }
  self.storage().note_write();
  if (copies) {
    std::memcpy(first_element(self), first_element(other), length * item_size(self.dtype()));
  } else {
    kernels::cpu::combine_rows(call.op->element.value(), self.dtype(), first_element(self),
                               first_element(other), length);
  }
  return true;
}

}  // namespace viewsmith::dispatch
