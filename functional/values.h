#pragma once

#include <utility>

#include "dispatch/dispatcher.h"
#include "functional/options.h"

// A value is a plain tensor that the pass has computed and will never write. Only its dtype, size
// and elements mean anything: eager's strides are on the wrapper.
namespace viewsmith::functional {

using dispatch::invoke;
using dispatch::Tensor;
using dispatch::Tensors;
using dispatch::TensorSpan;

// The memory that a value keeps alive, which for a view is all of its base's. A little counts as 0:
// the statement that made the value takes as much.
int64_t pinned_bytes(const Tensor& value);

// Sets what this thread's pass removes, until the scope ends.
class RemoveScope {
 public:
  explicit RemoveScope(Remove remove);
  ~RemoveScope();
  RemoveScope(const RemoveScope&) = delete;
  RemoveScope& operator=(const RemoveScope&) = delete;

 private:
  Remove previous_;
};

// While one lives, this thread's pass makes only calls that have a derivative, and a value that
// replaces another still requires grad if that did.
class GradientScope {
 public:
  GradientScope();
  ~GradientScope();
  GradientScope(const GradientScope&) = delete;
  GradientScope& operator=(const GradientScope&) = delete;

  static bool is_open();

 private:
  bool previous_;
};

// Applies a view operator to a value, or its _copy form if views are removed too.
Tensor view_value(const Call& view, const Tensor& value);

template <OperatorName kName, class... Args>
Tensor view_value(const Tensor& value, Args&&... arguments) {
  return view_value(BoundCall<Tensor>(aten<kName>(), value, std::forward<Args>(arguments)...).call,
                    value);
}

// These two give the value itself if there is nothing to do.
Tensor reshape_value(const Tensor& value, const Dims& size);
Tensor cast_value(const Tensor& value, DType dtype);

// The first, broadcast with the second. It requires grad if either does, and gives the second none.
Tensor keeping_need(const Tensor& value, const Tensor& other);

// What a tensor whose value is `destination` holds after `copy_(source)`.
Tensor copy_value(const Tensor& destination, const Tensor& source);

Tensor fill_value(const Tensor& destination, const Scalar& number);

Tensor zeros_value(DType dtype, const Dims& size);

}  // namespace viewsmith::functional
