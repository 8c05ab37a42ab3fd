#include "reference/observer.h"

#include <bit>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "core/errors.h"
#include "core/limits.h"
#include "reference/autograd/variable.h"
#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

void put_bytes(const Number& number, std::byte* bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(bytes, &number.bits, static_cast<size_t>(item_size(number.dtype)));
}

std::vector<Latitude> latitudes_of(const Layout& layout, const VersionCounter& memory) {
  std::vector<Latitude> latitudes;
  if (memory.is_gradient) {
    for_each_position(layout.size, [&](const Dims& position) {
      latitudes.push_back(memory.latitudes.empty() ? memory.widest
                                                   : memory.latitudes[offset_of(layout, position)]);
    });
  }
  return latitudes;
}

// Numbers storages in order of first appearance.
class Numbering {
 public:
  int32_t number(const Storage& storage) {
    const auto [found, is_new] = numbers_.try_emplace(&storage, static_cast<int32_t>(ids_.size()));
    if (is_new) {
      ids_.push_back(storage.id);
    }
    return found->second;
  }

  const std::vector<StorageId>& ids() const { return ids_; }

 private:
  std::unordered_map<const Storage*, int32_t> numbers_;
  std::vector<StorageId> ids_;
};

// Collects an observation, up to the first thing that may not be observed.
class Recorder {
 public:
  void add_storage(const Storage& storage, int64_t length) {
    const int32_t number = numbering_.number(storage);
    if (const std::optional<int64_t> byte = storage.find_uninitialised(length)) {
      undefine(storage, text("byte {} of the inputs' storage {} is uninitialised", *byte, number));
    }
    std::byte* bytes = observation_.storages.emplace_back(static_cast<size_t>(length)).data();
    for (int64_t byte = 0; byte < length;) {
      const DType unit = length - byte >= 8 ? DType::Int64 : DType::UInt8;
      put_bytes(storage.load(unit, unit == DType::Int64 ? byte / 8 : byte), bytes + byte);
      byte += item_size(unit);
    }
  }

  void add_inputs(std::span<const TensorPtr> tensors) {
    add_tensors(tensors, "input", observation_.inputs);
  }

  void add_outputs(std::span<const TensorPtr> tensors) {
    add_tensors(tensors, "output", observation_.outputs);
  }

  const Numbering& numbering() const { return numbering_; }
  Observation take() { return std::move(undefined_ ? *undefined_ : observation_); }

 private:
  void add_tensors(std::span<const TensorPtr> tensors, const char* role,
                   std::vector<ObservedTensor>& observed) {
    observed.reserve(tensors.size());
    for (const TensorPtr& tensor : tensors) {
      Bytes elements = elements_of(*tensor, role, observed.size());
      observed.push_back(
          {tensor->layout, numbering_.number(*tensor->storage), std::move(elements)});
      if (const Variable* variable = tensor->variable.get()) {
        observed.back().requires_grad = variable->requires_grad();
        observed.back().is_gradient = variable->counter->is_gradient;
        observed.back().latitudes = latitudes_of(tensor->layout, *variable->counter);
      }
    }
  }

  Bytes elements_of(const Tensor& tensor, const char* role, size_t index) {
    const int64_t length = check_walk(tensor.layout);
    bytes_ = checked_add(bytes_, length);
    check_byte_limit(bytes_);
    Bytes elements(static_cast<size_t>(length));
    std::byte* next = elements.data();
    for_each_position(tensor.layout.size, [&](const Dims& position) {
      const Number number = tensor.at(position);
      if (!number.known() && !undefined_) {
        undefine(*tensor.storage,
                 text("element {} of {} {} is uninitialised{}", to_string(position), role, index,
                      number.dtype == DType::Bool ? ", or is neither 0 nor 1" : ""));
      }
      put_bytes(number, next);
      next += item_size(number.dtype);
    });
    return elements;
  }

  void undefine(const Storage& storage, std::string reason) {
    if (!undefined_) {
      undefined_ = {Status::Undefined, std::move(reason), storage.origin};
    }
  }

  Observation observation_;
  std::optional<Observation> undefined_;
  Numbering numbering_;
  int64_t bytes_ = 0;
};

Observation too_large(const LimitError& error) {
  return {Status::Invalid, text("observing the inputs and outputs {}", error.what())};
}

std::optional<Observation> check_arguments(std::span<const TensorPtr> arguments) {
  try {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Storage& storage = *arguments[i]->storage;
      if (storage.holds_bad_bool(arguments[i]->layout)) {
        return Observation{Status::Undefined,
                           text("input {} is a bool tensor with a byte other than 0 and 1", i),
                           storage.origin};
      }
    }
  } catch (const LimitError& error) {
    return too_large(error);
  }
  return std::nullopt;
}

}  // namespace

ObservedTensor observe_tensor(const Tensor& tensor) {
  ObservedTensor observed{tensor.layout, 0, Bytes(static_cast<size_t>(check_walk(tensor.layout)))};
  std::byte* next = observed.elements.data();
  for_each_position(tensor.layout.size, [&](const Dims& position) {
    put_bytes(tensor.at(position), next);
    next += item_size(tensor.layout.dtype);
  });
  return observed;
}

void Observer::add_arguments(std::span<const TensorPtr> arguments) {
  refusal_ = refusal_ ? refusal_ : check_arguments(arguments);
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
  for (const TensorPtr& argument : arguments) {
    if (held_.insert(argument->storage.get()).second) {
      storages_.push_back({argument->storage, argument->storage->size()});
    }
  }
}

Observation Observer::observe(std::span<const TensorPtr> outputs,
                              std::vector<StorageId>* numbered) const {
  if (refusal_) {
    return *refusal_;
  }
  Recorder recorder;
  try {
    for (const Held& held : storages_) {
      recorder.add_storage(*held.storage, held.bytes);
    }
    recorder.add_inputs(arguments_);
    recorder.add_outputs(outputs);
  } catch (const LimitError& error) {
    return too_large(error);
  }
  if (numbered != nullptr) {
    *numbered = recorder.numbering().ids();
  }
  return recorder.take();
}

}  // namespace viewsmith::reference
