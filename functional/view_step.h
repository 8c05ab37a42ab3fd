#pragma once

#include <functional>

#include "functional/values.h"

namespace viewsmith::functional {

// A call of a view operator with one result. Its tensor, in slot 0, is the parent.
using ViewStep = Call;

template <OperatorName kName, class... Args>
ViewStep make_step(Args&&... arguments) {
  return BoundCall<Tensor>(aten<kName>(), Tensor(), std::forward<Args>(arguments)...).call;
}

// The view's value, given its parent's.
Tensor read_through(const ViewStep& step, const Tensor& parent);

// Gives the parent's value after the view's has become `edited`. It moves elements and never
// computes, so it is exact for all values.
using Inverse =
    std::function<Tensor(const ViewStep& step, const Tensor& parent, const Tensor& edited)>;

// Null for a view that can show one element twice or reach past its parent: expand, unfold and
// as_strided. A write through those is made absolute.
const Inverse& inverse_of(const Operator& view);

dispatch::Registration register_inverse(const Operator& view, Inverse inverse);

}  // namespace viewsmith::functional
