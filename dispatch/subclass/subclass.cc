#include "dispatch/subclass/subclass.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "core/errors.h"

namespace viewsmith::dispatch {
namespace {

std::string_view shown_type(std::string_view type) { return type.empty() ? "plain tensor" : type; }

}  // namespace

Subclass::Subclass(const Tensor& like)
    : TensorImpl({Key::Subclass}, std::make_shared<Storage>(like.storage().bytes()),
                 like.layout()) {
  origin = like.impl().origin;
}

Tensor Subclass::coerce(std::string_view /*type*/) const { return {}; }

std::shared_ptr<TensorImpl> Subclass::unwrapped() { return flatten().front().tensor.shared_impl(); }

const Subclass* as_subclass(const Tensor& tensor) {
  return tensor.keys().has(Key::Subclass) ? static_cast<const Subclass*>(&tensor.impl()) : nullptr;
}

Tensor coerce_subclass(const Tensor& tensor, std::string_view type) {
  const Subclass* subclass = as_subclass(tensor);
  const std::string_view own = subclass != nullptr ? subclass->type_name() : "";
  if (own == type) {
    return tensor;
  }
  Tensor coerced = subclass != nullptr ? subclass->coerce(type) : Tensor();
  if (!coerced) {
    fail<InputError>("a {} cannot be coerced to a {}", shown_type(own), shown_type(type));
  }
  return coerced;
}

Tensor transform_subclass(const Tensor& subclass,
                          const std::function<Tensor(const InnerTensor&)>& transform) {
  const Subclass* outer = as_subclass(subclass);
  if (outer == nullptr) {
    fail<InputError>("transform_subclass was given a plain tensor");
  }
  InnerTensors inner = outer->flatten();
  for (InnerTensor& each : inner) {
    each.tensor = transform(each);
  }
  Tensor result = outer->unflatten(inner);
  Layout wanted = subclass.layout();
  wanted.dtype = result.dtype();
  wanted.offset = result.layout().offset;
  if (!same_placement(result.layout(), wanted)) {
    fail<InputError>("transforming a {} changed it from {} to {}", outer->type_name(),
                     to_string(subclass.layout()), to_string(result.layout()));
  }
  return result;
}

void append_leaves(const Tensor& tensor, std::vector<Tensor>& leaves) {
  const Subclass* subclass = as_subclass(tensor);
  if (subclass == nullptr) {
    leaves.push_back(tensor);
    return;
  }
  for (const InnerTensor& inner : subclass->flatten()) {
    append_leaves(inner.tensor, leaves);
  }
}

Tensors dispatch_to_subclass(const Call& call, TensorSpan tensors, KeySet /*below*/) {
  SmallVector<std::string_view, 2> declined;
  for (const Tensor& tensor : tensors) {
    const Subclass* subclass = as_subclass(tensor);
    if (subclass == nullptr ||
        std::find(declined.begin(), declined.end(), subclass->type_name()) != declined.end()) {
      continue;
    }
    if (std::optional<Tensors> results = subclass->handle(call, tensors)) {
      return std::move(*results);
    }
    declined.push_back(subclass->type_name());
  }
  std::string types;
  for (const std::string_view type : declined) {
    types += text("{}{}", types.empty() ? "" : ", ", type);
  }
  fail<InputError>("every subclass among the arguments of {} declined it: {}", call.op->full_name,
                   types);
}

}  // namespace viewsmith::dispatch
