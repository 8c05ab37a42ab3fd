#include "dispatch/autograd_function.h"

#include <algorithm>
#include <vector>

#include "core/ops/autograd_function.h"
#include "dispatch/context.h"
#include "dispatch/dispatcher.h"
#include "dispatch/mode.h"
#include "dispatch/registration.h"

namespace viewsmith::dispatch {
namespace {

thread_local FunctionContext<Tensor>* innermost_function = nullptr;

}  // namespace

Tensors apply_function(const TensorFunction& forward, TensorSpan arguments) {
  if (Mode* mode = top_mode()) {
    mode->before_function(arguments);
  }
  FunctionContext<Tensor> context;
  const Registration entered(innermost_function, &context);
  const GradModeScope without_gradients(GradMode::NoGrad);
  const std::vector<Tensor> returned = forward(arguments);
  context.check_dirty_among(returned);
  Tensors outputs;
  for (const Tensor& output : returned) {
    const bool is_unmarked = std::ranges::count(arguments, output) > 0 && !context.is_dirty(output);
    outputs.push_back(is_unmarked ? call(call_to_view_as_is(output.size()), {&output, 1}).front()
                                  : output);
  }
  return outputs;
}

Tensors use_function_context(const Call& call, TensorSpan tensors) {
  ensure(innermost_function != nullptr, "a statement uses `ctx` outside a method");
  return innermost_function->execute(call, tensors);
}

}  // namespace viewsmith::dispatch
