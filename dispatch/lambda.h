#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// For a callable that takes kCount tensors and returns a tensor, a vector of them, or nothing.
template <size_t kCount, class Lambda>
TensorFunction as_tensor_function(Lambda lambda) {
  return [lambda = std::move(lambda)](TensorSpan arguments) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) -> std::vector<Tensor> {
      if constexpr (std::is_void_v<decltype(lambda(arguments[kIndex]...))>) {
        lambda(arguments[kIndex]...);
        return {};
      } else {
        return {lambda(arguments[kIndex]...)};
      }
    }(std::make_index_sequence<kCount>());
  };
}

}  // namespace viewsmith::dispatch
