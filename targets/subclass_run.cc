#include "targets/subclass_run.h"

#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dispatch/effects.h"
#include "dispatch/held_bytes.h"
#include "dispatch/observe.h"
#include "dispatch/run.h"
#include "dispatch/subclass/wrappers.h"
#include "functional/layer.h"
#include "oracle/compare.h"

namespace viewsmith {
namespace {

using dispatch::Tensor;
using dispatch::TensorSpan;

Tensor make_nested(const std::function<Tensor()>& make_plain) {
  const Tensor first = dispatch::WrapperSubclass::make(make_plain());
  return dispatch::TwoTensor::make(first, dispatch::WrapperSubclass::make(make_plain()));
}

std::vector<Tensor> nth_leaves(TensorSpan tensors, size_t which) {
  std::vector<Tensor> chosen;
  for (const Tensor& tensor : tensors) {
    std::vector<Tensor> leaves;
    dispatch::append_leaves(tensor, leaves);
    chosen.push_back(leaves.at(which));
  }
  return chosen;
}

// Puts what the wrappers say of themselves in the place of what their leaves do.
class OuterView {
 public:
  void add_arguments(TensorSpan arguments) {
    for (const Tensor& argument : arguments) {
      number_of(argument);
    }
  }

  void apply(TensorSpan wrappers, std::vector<ObservedTensor>& observed) {
    for (size_t i = 0; i < wrappers.size(); ++i) {
      const Layout& layout = wrappers[i].layout();
      if (layout.numel() != observed[i].layout.numel() ||
          layout.dtype != observed[i].layout.dtype) {
        fail("a wrapper is {}, but holds {}", to_string(layout), to_string(observed[i].layout));
      }
      observed[i].layout = layout;
      observed[i].storage = number_of(wrappers[i]);
    }
  }

 private:
  int32_t number_of(const Tensor& tensor) {
    return numbers_.emplace(tensor.impl().storage, static_cast<int32_t>(numbers_.size()))
        .first->second;
  }

  std::unordered_map<std::shared_ptr<dispatch::Storage>, int32_t> numbers_;
};

}  // namespace

Observation run_on_subclasses(const Program& program, bool functionalized) {
  const dispatch::ByteLimitScope limited;
  dispatch::WrapFactories factories(make_nested);
  const dispatch::EnterMode entered(factories);
  std::vector<Tensor> arguments;
  std::array<dispatch::Observer, 2> observers;
  OuterView outer;

  dispatch::PrintedLines printed;
  const auto forward = [&](TensorSpan given) {
    return dispatch::run_function(program, program.forward(), given);
  };
  const std::vector<Tensor> outputs = dispatch::run_caller(program, [&](TensorSpan given) {
    arguments.insert(arguments.end(), given.begin(), given.end());
    observers[0].add_arguments(nth_leaves(given, 0));
    observers[1].add_arguments(nth_leaves(given, 1));
    outer.add_arguments(given);
    return functionalized ? functional::call_functionalized(forward, given) : forward(given);
  });

  const Observation first = observers[0].finish(nth_leaves(outputs, 0));
  if (!compare(first, observers[1].finish(nth_leaves(outputs, 1))).empty()) {
    fail("the two halves of the TwoTensors ended up different");
  }
  Observation observation = first;
  outer.apply(arguments, observation.inputs);
  outer.apply(outputs, observation.outputs);
  observation.effects = std::move(printed.lines);
  return observation;
}

}  // namespace viewsmith
