#include "dispatch/run.h"

#include <array>
#include <memory>
#include <unordered_map>
#include <utility>

#include "core/limits.h"
#include "core/program/interpreter.h"
#include "dispatch/dispatcher.h"
#include "kernels/cpu/cpu.h"

namespace viewsmith::dispatch {
namespace {

std::string place_of(const Function& function, size_t position) {
  if (position >= function.body.size()) {
    return function.name;
  }
  const Statement& statement = function.body[position];
  const std::string callee = statement.call() ? statement.call()->op->full_name : "a subscript";
  if (statement.location.line == 0) {
    return callee;
  }
  return text("line {}, {}", statement.location.line, callee);
}

class StorageNumbers {
 public:
  int32_t of(const Tensor& tensor) {
    return numbers_.emplace(&tensor.storage(), static_cast<int32_t>(numbers_.size())).first->second;
  }

  std::vector<ObservedTensor> observe(const std::vector<Tensor>& tensors) {
    std::vector<ObservedTensor> observed;
    observed.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
      observed.push_back(observe_tensor(tensor));
      observed.back().storage = of(tensor);
    }
    return observed;
  }

 private:
  std::unordered_map<const Storage*, int32_t> numbers_;
};

}  // namespace

std::vector<Tensor> run_function(const Function& function, TensorSpan arguments) {
  size_t position = function.body.size();
  try {
    return interpret(
        function, arguments,
        [](const Call& next, TensorSpan tensors) { return call(next, tensors); },
        [&](size_t entered) { position = entered; });
  } catch (const EagerError& error) {
    fail("{}: {}", place_of(function, position), error.what());
  }
}

ObservedTensor observe_tensor(const Tensor& tensor) {
  const int64_t bytes = checked_mul(tensor.layout().numel(), item_size(tensor.dtype()));
  check_byte_limit(bytes);
  ObservedTensor observed{.layout = tensor.layout(), .elements = Bytes(static_cast<size_t>(bytes))};
  if (bytes > 0) {
    const Layout packed = contiguous_layout(tensor.dtype(), tensor.size());
    const std::array<kernels::Buffer, 2> buffers{
        {{observed.elements.data(), &packed}, {tensor.storage().data(), &tensor.layout()}}};
    kernels::cpu::run({.destination = 0, .loop = loops::Copy{1}}, buffers);
  }
  return observed;
}

Observation run_program(const Program& program) {
  const std::vector<Tensor> arguments = run_function(program.inputs(), {});
  StorageNumbers numbers;
  std::vector<std::pair<std::shared_ptr<Storage>, int64_t>> storages_before;
  for (const Tensor& argument : arguments) {
    if (std::cmp_equal(numbers.of(argument), storages_before.size())) {
      storages_before.emplace_back(argument.impl().storage, argument.storage().bytes());
    }
  }

  const std::vector<Tensor> outputs = run_function(program.forward(), arguments);

  Observation observation;
  observation.inputs = numbers.observe(arguments);
  observation.outputs = numbers.observe(outputs);
  for (const auto& [storage, bytes] : storages_before) {
    observation.storages.emplace_back(storage->data(), storage->data() + bytes);
  }
  return observation;
}

}  // namespace viewsmith::dispatch
