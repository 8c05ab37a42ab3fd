#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "core/program/program.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// While it lives, appends to a function each call of this thread that reaches the Trace key. That
// is below functionalization, so a functionalized function is recorded in its pure form.
class Tracer {
 public:
  explicit Tracer(Function& function);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  void add_parameter(const Tensor& tensor, std::string name = {});
  void add_return(const Tensor& tensor);

  // The Trace key's fallback.
  static Tensors record(const Call& call, TensorSpan tensors, KeySet below);

 private:
  ValueId value_of(const Tensor& tensor) const;
  void bind_results(const Call& call, const Tensors& results);

  Function& function_;
  std::unordered_map<uint64_t, ValueId> values_;  // by the tensor's serial
  Tracer* outer_;
  IncludeKey tracing_{Key::Trace};
};

}  // namespace viewsmith::dispatch
