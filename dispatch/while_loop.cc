#include "dispatch/while_loop.h"

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "core/limits.h"
#include "core/ops/higher_order.h"
#include "dispatch/dispatcher.h"
#include "dispatch/open_function.h"

namespace viewsmith::dispatch {
namespace {

bool loop_goes_on(const Call& call, TensorSpan carried) {
  const std::vector<Tensor> given = function_of(call, "cond_fn")(carried);
  if (given.size() != 1 || given[0].dtype() != DType::Bool || given[0].layout().rank() != 0) {
    fail("`cond_fn` must return a bool tensor with no dimensions");
  }
  return count_nonzero(given[0]) != 0;
}

}  // namespace

Tensors while_loop(const TensorFunction& test, const TensorFunction& body, TensorSpan carried) {
  if (!std::ranges::all_of(carried, [](const Tensor& each) { return is_dense(each.layout()); })) {
    fail("a carried tensor of while_loop has gaps or overlaps itself; carry a clone");
  }
  const OpenFunction first(test);
  const OpenFunction second(body);
  return call(BoundCall<Tensor>(while_operator(), first.ref, second.ref,
                                Tensors(carried.begin(), carried.end())));
}

Tensors run_while_loop(const Call& call, TensorSpan tensors, Key backend) {
  std::vector<Tensor> carried(tensors.begin(), tensors.end());
  const auto fits = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.size() == b.size();
  };
  int64_t rounds = 0;
  for (; backend != Key::Meta && loop_goes_on(call, carried); ++rounds) {
    if (rounds == kMaxRounds) {
      fail<LimitError>("a loop runs at most {} rounds", kMaxRounds);
    }
    carried = function_of(call, "body_fn")(carried);
    if (!std::ranges::equal(carried, tensors, fits)) {
      fail("`body_fn` must return tensors with the dtypes and sizes of the carried ones");
    }
  }
  Tensors results;
  for (const Tensor& tensor : carried) {
    results.push_back(rounds == 0 ? invoke<"clone.default">(tensor) : tensor);
  }
  return results;
}

}  // namespace viewsmith::dispatch
