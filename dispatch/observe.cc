#include "dispatch/observe.h"

#include <array>
#include <unordered_map>

#include "core/limits.h"
#include "kernels/cpu/cpu.h"

namespace viewsmith::dispatch {

ObservedTensor observe_tensor(const Tensor& tensor) {
  if (!has_values(tensor) || tensor.storage().is_released()) {
    fail<InputError>("only a plain CPU or CUDA tensor whose storage has its bytes can be observed");
  }
  const int64_t bytes = checked_mul(tensor.layout().numel(), item_size(tensor.dtype()));
  check_byte_limit(bytes);
  ObservedTensor observed{.layout = tensor.layout(), .elements = Bytes(static_cast<size_t>(bytes))};
  if (bytes > 0) {
    const Layout packed = contiguous_layout(tensor.dtype(), tensor.size());
    const std::array<kernels::Buffer, 2> buffers{
        {{observed.elements.data(), &packed}, {tensor.storage().host_data(), &tensor.layout()}}};
    kernels::cpu::run({.destination = 0, .loop = loops::Copy{1}}, buffers);
  }
  return observed;
}

void Observer::add_arguments(TensorSpan arguments) {
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
  for (const Tensor& argument : arguments) {
    if (seen_.insert(&argument.storage()).second) {
      storages_.emplace_back(argument.impl().storage, argument.storage().bytes());
    }
  }
}

Observation Observer::finish(TensorSpan outputs) const {
  std::unordered_map<const Storage*, int32_t> numbers;
  const auto number_of = [&](const Storage& storage) {
    return numbers.emplace(&storage, static_cast<int32_t>(numbers.size())).first->second;
  };
  const auto observe_all = [&](TensorSpan tensors, std::vector<ObservedTensor>& observed) {
    observed.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
      observed.push_back(observe_tensor(tensor));
      observed.back().storage = number_of(tensor.storage());
    }
  };
  Observation observation;
  observation.storages.reserve(storages_.size());
  for (const auto& [storage, bytes] : storages_) {
    number_of(*storage);
    observation.storages.emplace_back(storage->host_data(), storage->host_data() + bytes);
  }
  observe_all(arguments_, observation.inputs);
  observe_all(outputs, observation.outputs);
  return observation;
}

}  // namespace viewsmith::dispatch
