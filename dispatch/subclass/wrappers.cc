#include "dispatch/subclass/wrappers.h"

#include <memory>
#include <utility>

#include "core/errors.h"
#include "dispatch/dispatcher.h"
#include "dispatch/subclass/aliasing.h"

namespace viewsmith::dispatch {
namespace {

// Makes the call with each tensor of this type replaced by one of its inner tensors.
Tensors call_on_inner(const Call& call, TensorSpan tensors, std::string_view type, size_t which) {
  Tensors inner(tensors.begin(), tensors.end());
  for (Tensor& tensor : inner) {
    const Subclass* subclass = as_subclass(tensor);
    if (subclass != nullptr && subclass->type_name() == type) {
      tensor = subclass->flatten()[which].tensor;
    }
  }
  return dispatch::call(call, span_of(inner));
}

}  // namespace

Tensor WrapperSubclass::make(const Tensor& inner) {
  return Tensor(std::make_shared<WrapperSubclass>(inner));
}

std::optional<Tensors> WrapperSubclass::handle(const Call& call, TensorSpan tensors) const {
  Tensors results = call_on_inner(call, tensors, kType, 0);
  for (Tensor& result : results) {
    result = make(result);
  }
  return return_and_correct_aliasing(call, tensors, std::move(results));
}

Tensor WrapperSubclass::unflatten(const InnerTensors& inner) const {
  return make(inner.at(0).tensor);
}

Tensor WrapperSubclass::coerce(std::string_view type) const {
  const Subclass* inner = as_subclass(inner_);
  if (type == (inner != nullptr ? inner->type_name() : "")) {
    return inner_;
  }
  if (type == TwoTensor::kType) {
    // Unlike clone, `copy` keeps the strides and the offset.
    return TwoTensor::make(inner_, invoke<"copy.default">(inner_, inner_));
  }
  return {};
}

Tensor TwoTensor::make(const Tensor& a, const Tensor& b) {
  return Tensor(std::make_shared<TwoTensor>(a, b));
}

TwoTensor::TwoTensor(const Tensor& a, const Tensor& b) : Subclass(a), a_(a), b_(b) {
  if (!same_placement(a.layout(), b.layout())) {
    fail<InputError>("the halves of a TwoTensor differ: {} and {}", to_string(a.layout()),
                     to_string(b.layout()));
  }
}

std::optional<Tensors> TwoTensor::handle(const Call& call, TensorSpan tensors) const {
  for (const Slot slot : written_slots(call)) {
    if (as_subclass(tensors[slot]) == nullptr) {
      fail<InputError>("{} would write both halves of a TwoTensor into one plain tensor",
                       call.op->full_name);
    }
  }
  Tensors results = call_on_inner(call, tensors, kType, 0);
  const Tensors seconds = call_on_inner(call, tensors, kType, 1);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = make(results[i], seconds[i]);
  }
  return return_and_correct_aliasing(call, tensors, std::move(results));
}

Tensor TwoTensor::unflatten(const InnerTensors& inner) const {
  return make(inner.at(0).tensor, inner.at(1).tensor);
}

std::optional<Tensors> WrapFactories::handle(const Call& call, TensorSpan tensors) {
  if (!tensors.empty() || call.op->schema.returns.empty()) {
    return dispatch::call(call, tensors);
  }
  // With several results, each is made by calls of its own.
  Tensors results;
  for (size_t i = 0, count = 1; i < count; ++i) {
    results.push_back(wrap_([&] {
      const Tensors plain = dispatch::call(call, tensors);
      count = plain.size();
      return plain.at(i);
    }));
  }
  return results;
}

}  // namespace viewsmith::dispatch
