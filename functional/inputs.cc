#include "functional/inputs.h"

#include <algorithm>
#include <unordered_map>

#include "functional/flat_buffer.h"

namespace viewsmith::functional {
namespace {

InputStorage wrap_storage(const Tensors& sharers) {
  const int64_t bytes = sharers.front().storage().bytes();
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

}  // namespace

WrappedInputs wrap_inputs(TensorSpan arguments) {
  std::unordered_map<const dispatch::Storage*, size_t> group_of;
  std::vector<Tensors> groups;
  for (const Tensor& argument : arguments) {
    const auto [entry, is_new] = group_of.emplace(&argument.storage(), groups.size());
    if (is_new) {
      groups.emplace_back();
    }
    groups[entry->second].push_back(argument);
  }

  WrappedInputs inputs;
  inputs.arguments.assign(arguments.begin(), arguments.end());
  for (const Tensors& sharers : groups) {
    inputs.storages.push_back(wrap_storage(sharers));
  }

  std::unordered_map<const dispatch::TensorImpl*, Tensor> wrapper_of;
  for (const Tensor& argument : arguments) {
    Tensor& wrapper = wrapper_of[&argument.impl()];
    if (!wrapper) {
      const InputStorage& storage = inputs.storages[group_of[&argument.storage()]];
      const bool is_base =
          storage.argument_is_base && same_placement(storage.argument.layout(), argument.layout());
      wrapper = wrap_alias(storage.shared, argument.layout(),
                           is_base ? nullptr : absolute_chain(argument.layout()));
      wrapper.impl().is_view = argument.impl().is_view;
    }
    inputs.wrappers.push_back(wrapper);
  }
  return inputs;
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
