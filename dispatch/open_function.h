#pragma once

#include <string_view>

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// While one lives, this thread's calls can name the function: in the dispatcher, a FunctionRef is a
// position among the open ones.
class OpenFunction {
 public:
  explicit OpenFunction(const TensorFunction& function);
  ~OpenFunction();
  OpenFunction(const OpenFunction&) = delete;
  OpenFunction& operator=(const OpenFunction&) = delete;

  const FunctionRef ref;
};

// For a kernel: the function that the call passes for the parameter.
const TensorFunction& function_of(const Call& call, std::string_view parameter);

}  // namespace viewsmith::dispatch
