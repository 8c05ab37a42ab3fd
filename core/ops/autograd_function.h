#pragma once

#include <algorithm>
#include <span>

#include "core/errors.h"
#include "core/ops/call.h"

// Subclasses of `torch.autograd.Function`. The family of these operators is HigherOrder.
namespace viewsmith {

// `autograd_function(Function forward, Function backward, Tensor[] arguments) -> Tensor[]` is
// `Name.apply(...)`. It runs `forward` without gradients.
const Operator& apply_operator();

// What a method does with `ctx`. The first two take a `Tensor[] tensors`, and the third gives one.
const Operator& mark_dirty_operator();
const Operator& save_operator();
const Operator& saved_tensors_operator();

bool uses_context(const Operator& op);

// `x.view_as(x)`, which is what `apply` gives for an argument that comes back unmarked.
Call call_to_view_as_is(const Dims& size);

// The `ctx` of one call, for any kind of tensor handle.
template <class Handle>
struct FunctionContext {
  Handles<Handle> dirty;
  Handles<Handle> saved;

  Handles<Handle> execute(const Call& call, std::span<const Handle> tensors) {
    if (call.op == &saved_tensors_operator()) {
      return saved;
    }
    (call.op == &mark_dirty_operator() ? dirty : saved).assign(tensors.begin(), tensors.end());
    return {};
  }

  bool is_dirty(const Handle& tensor) const { return std::ranges::count(dirty, tensor) > 0; }

  void check_dirty_among(std::span<const Handle> outputs) const {
    for (const Handle& tensor : dirty) {
      if (std::ranges::count(outputs, tensor) == 0) {
        fail("`forward` marks a tensor as dirty, but does not return it");
      }
    }
  }
};

}  // namespace viewsmith
