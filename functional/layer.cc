#include "functional/layer.h"

#include "core/errors.h"
#include "functional/epilogue.h"
#include "functional/handlers.h"
#include "functional/inputs.h"

namespace viewsmith::functional {
namespace {

using dispatch::ExcludeKey;
using dispatch::Key;

void require_wrappers(TensorSpan tensors) {
  for (const Tensor& tensor : tensors) {
    if (!is_wrapper(tensor)) {
      fail<InputError>("a functionalized function uses a tensor from outside ({}); pass it in",
                       to_string(tensor.layout()));
    }
  }
}

Tensors functionalize_call(const Call& call, TensorSpan tensors, dispatch::KeySet /*below*/) {
  require_wrappers(tensors);
  const ExcludeKey on_values(Key::Functionalize);
  return handle(call, tensors);
}

}  // namespace

Tensors handle(const Call& call, TensorSpan tensors) {
  const Plan plan = dispatch::plan_for(call, tensors);
  const Operator& op = *call.op;
  if (op.family == Family::Metadata) {
    return handle_metadata(call, tensors, plan);
  }
  if (op.form != Form::Pure) {
    return handle_write(call, tensors, plan);
  }
  if (op.family == Family::View || op.family == Family::Composite) {
    return handle_view(call, tensors, plan);
  }
  return handle_pure(call, tensors, plan);
}

void install_layer() {
  static const dispatch::Registration installed =
      dispatch::register_fallback(Key::Functionalize, functionalize_call);
}

std::vector<Tensor> call_functionalized(const TensorFunction& function, TensorSpan arguments,
                                        Remove remove) {
  if (dispatch::thread_keys().included.has(Key::Functionalize)) {
    // What an outer pass lets through is pure already.
    return function(arguments);
  }
  install_layer();
  const RemoveScope removing(remove);
  const WrappedInputs inputs = wrap_inputs(arguments);
  std::vector<Tensor> outputs;
  {
    const dispatch::IncludeKey functionalizing(Key::Functionalize);
    outputs = function(inputs.wrappers);
  }
  require_wrappers(outputs);
  return run_epilogue(inputs, outputs);
}

}  // namespace viewsmith::functional
