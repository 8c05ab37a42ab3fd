// Values decide how often a loop runs, so it is kept, with two new pure functions. It writes no
// operand, and so carries only elements: in plain values, which each round wraps in eager's
// layouts.

#include <unordered_set>
#include <vector>

#include "dispatch/context.h"
#include "dispatch/open_function.h"
#include "dispatch/while_loop.h"
#include "functional/flat_buffer.h"
#include "functional/handlers.h"
#include "functional/mode.h"

namespace viewsmith::functional {
namespace {

// PyTorch wants the same strides in every round, and no aliases among these and `others`.
std::vector<Tensor> separate_values(TensorSpan wrappers, TensorSpan others) {
  std::unordered_set<const dispatch::Storage*> used;
  for (const Tensor& other : others) {
    used.insert(&other.storage());
  }
  std::vector<Tensor> values;
  for (const Tensor& wrapper : wrappers) {
    const Tensor value = sync(wrapper);
    values.push_back(used.insert(&value.storage()).second && is_plainly_laid_out(value)
                         ? value
                         : invoke<"clone.default">(value, MemoryFormat::Contiguous));
  }
  return values;
}

Tensors wrap_carried(TensorSpan values, TensorSpan operands) {
  Tensors wrappers;
  for (size_t i = 0; i < values.size(); ++i) {
    Layout layout = operands[i].layout();
    layout.offset = 0;
    wrappers.push_back(wrap_value(values[i], layout));
  }
  return wrappers;
}

dispatch::TensorFunction pure_loop_part(const dispatch::TensorFunction& part, TensorSpan operands) {
  return [&part, operands, options = FunctionalMode::current().options()](TensorSpan values) {
    FunctionalMode mode(options);
    const std::vector<Tensor> returned = mode.run(part, span_of(wrap_carried(values, operands)));
    if (!mode.inputs.arguments.empty()) {
      fail<InputError>("a function of while_loop uses a tensor from outside; carry it");
    }
    return separate_values(returned, values);
  };
}

}  // namespace

Tensors handle_loop(const Call& call, TensorSpan tensors) {
  const Tensors values =
      dispatch::while_loop(pure_loop_part(dispatch::function_of(call, "cond_fn"), tensors),
                           pure_loop_part(dispatch::function_of(call, "body_fn"), tensors),
                           separate_values(tensors, {}));
  Tensors results = wrap_carried(span_of(values), tensors);
  for (const Tensor& result : results) {
    result.impl().origin.inference = inference_of_new(dispatch::call_context().grad_mode);
  }
  return results;
}

}  // namespace viewsmith::functional
