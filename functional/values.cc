#include "functional/values.h"

#include <vector>

#include "core/errors.h"
#include "core/overlap.h"

namespace viewsmith::functional {
namespace {

thread_local Remove current_remove = Remove::Mutations;
thread_local bool keeps_gradients = false;

const Operator& copy_form_of(const Operator& view) {
  static const std::vector<const Operator*> by_view = [] {
    std::vector<const Operator*> table(operators().size());
    for (const Operator& op : operators()) {
      if (op.family == Family::ViewCopy && op.form == Form::Pure && op.view != nullptr) {
        table[op.view->id] = &op;
      }
    }
    return table;
  }();
  ensure(by_view[view.id] != nullptr, "a view operator has no _copy form");
  return *by_view[view.id];
}

}  // namespace

int64_t pinned_bytes(const Tensor& value) {
  constexpr int64_t kNegligibleBytes = 512;
  const int64_t bytes = value.storage().bytes();
  return bytes > kNegligibleBytes ? bytes : 0;
}

RemoveScope::RemoveScope(Remove remove) : previous_(std::exchange(current_remove, remove)) {}

RemoveScope::~RemoveScope() { current_remove = previous_; }

GradientScope::GradientScope() : previous_(std::exchange(keeps_gradients, true)) {}

GradientScope::~GradientScope() { keeps_gradients = previous_; }

bool GradientScope::is_open() { return keeps_gradients; }

Tensor view_value(const Call& view, const Tensor& value) {
  if (current_remove == Remove::Mutations) {
    return dispatch::call(view, {&value, 1}).front();
  }
  return dispatch::call({&copy_form_of(*view.op), view.arguments}, {&value, 1}).front();
}

Tensor reshape_value(const Tensor& value, const Dims& size) {
  if (value.size() == size) {
    return value;
  }
  // Unlike `view`, these two take any strides.
  if (current_remove == Remove::Mutations) {
    return invoke<"reshape.default">(value, size);
  }
  return invoke<"view_copy.default">(value, size);
}

Tensor cast_value(const Tensor& value, DType dtype) {
  return value.dtype() == dtype ? value : invoke<"_to_copy.default">(value, dtype);
}

Tensor keeping_need(const Tensor& value, const Tensor& other) {
  const Tensor always = invoke<"ones.default">(Dims{}, DType::Bool);
  return invoke<"where.self">(always, value, cast_value(other, value.dtype()));
}

Tensor copy_value(const Tensor& destination, const Tensor& source) {
  if (keeps_gradients && is_float(destination.dtype())) {
    return reshape_value(keeping_need(cast_value(source, destination.dtype()), destination),
                         destination.size());
  }
  // The scatter operators keep their argument's strides, so a value that may become the argument of
  // one must not overlap itself.
  if (source.dtype() == destination.dtype() && source.size() == destination.size() &&
      !overlaps_itself(source.layout())) {
    // A small piece must not keep an old version of a large tensor alive.
    const int64_t own_bytes = source.layout().numel() * item_size(source.dtype());
    return pinned_bytes(source) / 2 > own_bytes ? invoke<"clone.default">(source) : source;
  }
  return invoke<"copy.default">(destination, source);
}

Tensor fill_value(const Tensor& destination, const Scalar& number) {
  if (keeps_gradients && is_float(destination.dtype())) {
    const Tensor single = zeros_value(destination.dtype(), {});
    return copy_value(destination, invoke<"copy.default">(single, number));
  }
  return invoke<"copy.default">(destination, number);
}

Tensor zeros_value(DType dtype, const Dims& size) { return invoke<"zeros.default">(size, dtype); }

}  // namespace viewsmith::functional
