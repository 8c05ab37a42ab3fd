#pragma once

#include <array>
#include <cstddef>

#include "core/dtype.h"
#include "core/scalar.h"

namespace viewsmith::kernels {

// Room for one element of any dtype.
using Cell = std::array<std::byte, sizeof(double)>;

Cell cast_scalar(DType to, const Scalar& value);

}  // namespace viewsmith::kernels
