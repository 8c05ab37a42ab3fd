#include "kernels/cell.h"

#include "kernels/cast.h"

namespace viewsmith::kernels {

Cell cast_scalar(DType to, const Scalar& value) {
  Cell cell{};
  with_type(to, [&]<class To>(To) {
    store(cell.data(), value.is_float() ? cast<To>(value.real()) : cast<To>(value.integer()));
  });
  return cell;
}

}  // namespace viewsmith::kernels
