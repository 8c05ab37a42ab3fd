#include "dispatch/tracer.h"

#include <utility>

#include "dispatch/dispatcher.h"

namespace viewsmith::dispatch {
namespace {

thread_local Tracer* innermost_tracer = nullptr;

}  // namespace

Tracer::Tracer(Function& function)
    : function_(function), outer_(std::exchange(innermost_tracer, this)) {}

Tracer::~Tracer() { innermost_tracer = outer_; }

void Tracer::add_parameter(const Tensor& tensor, std::string name) {
  const ValueId parameter = function_.add_value(std::move(name));
  function_.parameters.push_back(parameter);
  values_.emplace(tensor.impl().serial, parameter);
}

void Tracer::add_return(const Tensor& tensor) { function_.returns.push_back(value_of(tensor)); }

Tensors Tracer::record(const Call& call, TensorSpan tensors, KeySet below) {
  ensure(innermost_tracer != nullptr, "the Trace key is included, but there is no Tracer");
  Tracer& tracer = *innermost_tracer;
  Handles<ValueId> operands;
  for (const Tensor& tensor : tensors) {
    operands.push_back(tracer.value_of(tensor));
  }
  const ExcludeKey untraced(Key::Trace);
  Tensors results = redispatch(call, tensors, below);
  tracer.function_.body.push_back({call, std::move(operands), std::nullopt, {}});
  tracer.bind_results(call, results);
  return results;
}

ValueId Tracer::value_of(const Tensor& tensor) const {
  const auto found = values_.find(tensor.impl().serial);
  if (found == values_.end()) {
    fail<InputError>("a traced call uses a tensor that is neither a parameter nor a result ({})",
                     to_string(tensor.layout()));
  }
  return found->second;
}

// A call that writes gives back its arguments, which have names already.
void Tracer::bind_results(const Call& call, const Tensors& results) {
  if (call.op->form != Form::Pure) {
    return;
  }
  const ValueId result = function_.add_value();
  function_.body.back().result = result;
  if (!call.op->schema.returns_many()) {
    values_.emplace(results.front().impl().serial, result);
    return;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    values_.emplace(results[i].impl().serial, function_.add_item(result, static_cast<int64_t>(i)));
  }
}

}  // namespace viewsmith::dispatch
