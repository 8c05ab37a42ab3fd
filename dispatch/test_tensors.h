#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "dispatch/dispatcher.h"
#include "dispatch/observe.h"

namespace viewsmith::dispatch {

using testing::ElementsAre;
using testing::HasSubstr;

// 0, 1, 2 and so on, as int64.
inline Tensor line_of(int64_t length) { return invoke<"arange.default">(length); }

inline std::vector<double> values_of(const Tensor& tensor) {
  const ObservedTensor observed = observe_tensor(tensor);
  std::vector<double> values(static_cast<size_t>(tensor.layout().numel()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = observed.value(static_cast<int64_t>(i)).real();
  }
  return values;
}

template <class Error>
auto Raises(const char* words) {
  return testing::ThrowsMessage<Error>(HasSubstr(words));
}

}  // namespace viewsmith::dispatch
