#pragma once

#include <functional>
#include <utility>

#include "dispatch/registration.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// `below` holds the call's keys under the kernel's own, for passing it on with redispatch().
using Kernel = std::function<Tensors(const Call& call, TensorSpan tensors, KeySet below)>;

// A key's mode (dispatch/mode.h) comes first. Then an operator's own kernel for a key comes before
// the key's fallback. A key with neither is skipped.
Registration register_kernel(const Operator& op, Key key, Kernel kernel);
Registration register_fallback(Key key, Kernel kernel);

// What would run now, or null. A new kernel can keep it, to wrap it.
Kernel current_kernel(const Operator& op, Key key);
Kernel current_fallback(Key key);

// Runs the kernel of the highest key among the tensors' and the thread's. With no backend among
// them, the backend is the CPU. Gives one tensor for each result, lists flattened.
Tensors call(const Call& call, TensorSpan tensors);

// Runs the kernel of the highest of exactly these keys.
Tensors redispatch(const Call& call, TensorSpan tensors, KeySet keys);

inline Tensors call(const BoundCall<Tensor>& bound) {
  return call(bound.call, span_of(bound.tensors));
}

// For an operator with one result: `invoke<"add.Tensor">(x, 1)`.
template <OperatorName kName, class... Args>
Tensor invoke(Args&&... arguments) {
  Tensors results = call(BoundCall<Tensor>(aten<kName>(), std::forward<Args>(arguments)...));
  return std::move(results.front());
}

}  // namespace viewsmith::dispatch
