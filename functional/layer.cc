#include "functional/layer.h"

#include <algorithm>

#include "dispatch/subclass/desugar.h"
#include "functional/epilogue.h"
#include "functional/mode.h"

namespace viewsmith::functional {

std::vector<Tensor> call_functionalized(const dispatch::TensorFunction& function,
                                        TensorSpan arguments, const Options& options,
                                        Report* report) {
  using dispatch::Key;
  if (dispatch::top_mode(Key::Functionalize) != nullptr) {
    return function(arguments);
  }
  const auto on_plain_tensors = [&](const dispatch::TensorFunction& plain, TensorSpan leaves) {
    // User modes come before the pass, so they see the function's calls and not the pass's own.
    constexpr dispatch::KeySet kAbove{Key::Mode, Key::PreDispatch};
    FunctionalMode mode(options);
    {
      const dispatch::DisableModes unseen(kAbove);
      mode.inputs.add(leaves);
    }
    const std::vector<Tensor> wrappers = mode.inputs.wrappers;
    const std::vector<Tensor> outputs = mode.run(plain, wrappers);
    if (report != nullptr) {
      *report = make_report(mode.inputs, outputs);
    }
    const dispatch::DisableModes unseen(kAbove);
    return run_epilogue(mode.inputs, outputs);
  };
  return dispatch::call_on_leaves(on_plain_tensors, function, arguments);
}

Tensors functionalize_op_helper(const Call& call, TensorSpan tensors, const Options& options) {
  if (std::any_of(tensors.begin(), tensors.end(), is_wrapper)) {
    fail<InputError>("functionalize_op_helper takes plain tensors, not functional ones");
  }
  const dispatch::DisableModes outer_pass({dispatch::Key::Functionalize});
  FunctionalMode mode(options);
  mode.inputs.add(tensors);
  const auto body = [&](TensorSpan wrappers) {
    const Tensors results = dispatch::call(call, wrappers);
    return std::vector<Tensor>(results.begin(), results.end());
  };
  Tensors values;
  for (const Tensor& result : mode.run(body, std::vector(mode.inputs.wrappers))) {
    values.push_back(sync(result));
  }
  return values;
}

}  // namespace viewsmith::functional
