#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "dispatch/lambda.h"

namespace viewsmith::dispatch {

// All that a function could have read of these arguments and of this thread without making a call:
// one line for the thread, and one for each argument.
std::vector<std::string> guards_for(TensorSpan arguments);

// The calls that a function made on example arguments. Whatever else it did, such as reading a
// size, a key set or the grad mode, is folded in. So guards refuse a replay where any of those
// differ.
class Trace {
 public:
  // Runs the function, so the example is changed as by any call. It must hold plain tensors.
  Trace(const TensorFunction& function, TensorSpan example);

  // Its `forward` takes the arguments and then the captured tensors. Its `inputs` is empty.
  const Program& program() const { return program_; }

  // One for the thread's state, and then one for each parameter.
  const std::vector<std::string>& guards() const { return guards_; }

  // Throws InputError, with the guard and what was found instead.
  std::vector<Tensor> replay(TensorSpan arguments) const;

  template <std::same_as<Tensor>... Ts>
  std::vector<Tensor> operator()(const Ts&... arguments) const {
    return replay(std::vector<Tensor>{arguments...});
  }

 private:
  Program program_;
  std::vector<Tensor> captured_;
  std::vector<std::string> guards_;
};

template <class Lambda, std::same_as<Tensor>... Ts>
Trace trace(Lambda lambda, const Ts&... example) {
  return {as_tensor_function<sizeof...(Ts)>(std::move(lambda)), std::vector<Tensor>{example...}};
}

}  // namespace viewsmith::dispatch
