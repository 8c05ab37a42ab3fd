#include "functional/inputs.h"

#include <algorithm>

#include "functional/flat_buffer.h"

namespace viewsmith::functional {
namespace {

InputStorage wrap_storage(const Tensors& sharers) {
  const int64_t bytes = sharers.front().storage().bytes();
  if (sharers.front().storage().is_released()) {
    auto shared = std::make_shared<FunctionalStorage>(zeros_value(DType::UInt8, {bytes}));
    shared->resize(0);
    return {std::move(shared), sharers.front(), false};
  }
  const auto has_dtype_of = [](const Tensor& tensor) {
    return [&](const Tensor& other) { return other.dtype() == tensor.dtype(); };
  };
  for (const Tensor& argument : sharers) {
    // Copying a bool base would damage what another dtype sees in its bytes.
    if (covers(argument.layout(), bytes) &&
        (argument.dtype() != DType::Bool ||
         std::all_of(sharers.begin(), sharers.end(), has_dtype_of(argument)))) {
      return {std::make_shared<FunctionalStorage>(argument.layout(), argument), argument, true};
    }
  }
  const Tensor& first = sharers.front();
  const bool fits = first.dtype() != DType::Bool && bytes % item_size(first.dtype()) == 0;
  const DType dtype = fits ? first.dtype() : DType::UInt8;
  Tensor flat = reach(first, contiguous_layout(dtype, {bytes / item_size(dtype)}));
  return {std::make_shared<FunctionalStorage>(std::move(flat)), first, false};
}

Tensor wrap_on(const InputStorage& storage, const Tensor& tensor) {
  const bool is_base =
      storage.argument_is_base && same_placement(storage.argument.layout(), tensor.layout());
  Tensor wrapper = wrap_alias(storage.shared, tensor.layout(),
                              is_base ? nullptr : absolute_chain(tensor.layout()));
  wrapper.impl().origin = tensor.impl().origin;
  return wrapper;
}

}  // namespace

void WrappedInputs::add(TensorSpan tensors) {
  const size_t known = storages.size();
  std::vector<Tensors> groups;
  for (const Tensor& tensor : tensors) {
    const auto [entry, is_new] =
        storage_positions_.emplace(&tensor.storage(), known + groups.size());
    if (is_new) {
      groups.emplace_back();
    }
    if (entry->second >= known) {
      groups[entry->second - known].push_back(tensor);
    }
  }
  for (const Tensors& sharers : groups) {
    storages.push_back(wrap_storage(sharers));
  }
  for (const Tensor& tensor : tensors) {
    Tensor& wrapper = wrappers_by_object_[&tensor.impl()];
    if (!wrapper) {
      wrapper = wrap_on(storage_of(tensor), tensor);
    }
    arguments.push_back(tensor);
    wrappers.push_back(wrapper);
  }
}

Tensor WrappedInputs::wrapper_of(const Tensor& tensor) {
  if (!wrappers_by_object_.contains(&tensor.impl())) {
    add({&tensor, 1});
  }
  return wrappers_by_object_[&tensor.impl()];
}

const InputStorage& WrappedInputs::storage_of(const Tensor& argument) const {
  return storages[storage_positions_.at(&argument.storage())];
}

Tensor wrap_plain(const Tensor& tensor) {
  const int64_t bytes = tensor.storage().bytes();
  if (covers(tensor.layout(), bytes)) {
    return wrap_on({std::make_shared<FunctionalStorage>(tensor.layout(), tensor), tensor, true},
                   tensor);
  }
  // Past the prologue, a view may not be allowed.
  const Tensor flat =
      view_value<"as_strided.default">(tensor, Dims{bytes / item_size(tensor.dtype())}, Dims{1}, 0);
  return wrap_on({std::make_shared<FunctionalStorage>(flat), tensor, false}, tensor);
}

Tensor reach(const Tensor& tensor, const Layout& layout) {
  Tensor typed = tensor;
  if (tensor.dtype() != layout.dtype) {
    // An empty view at offset 0 can take any dtype.
    const Tensor nothing = invoke<"as_strided.default">(tensor, Dims{0}, Dims{1}, 0);
    typed = invoke<"view.dtype">(nothing, layout.dtype);
  }
  return invoke<"as_strided.default">(typed, layout.size, layout.stride, layout.offset);
}

}  // namespace viewsmith::functional
