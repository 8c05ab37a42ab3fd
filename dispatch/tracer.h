#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/program/program.h"
#include "dispatch/mode.h"
#include "dispatch/registration.h"

namespace viewsmith::dispatch {

class Tracer;

struct TracerOptions {
  // A small result that is computed from literals alone is recorded as a literal.
  bool fold_constants = false;

  // Told of each tensor from outside, which becomes a further parameter. If unset, such a tensor is
  // an InputError.
  std::function<void(const Tensor&)> on_capture;

  // A guess at the number of statements, to reserve room for.
  size_t expected_length = 16;
};

// While it lives, it fills the Trace infra slot and records this thread's calls as a function, each
// with its grad mode and source line. Functionalization and subclasses come first, so it sees their
// pure calls on plain tensors.
class Tracer final : public Mode {
 public:
  // The functions of each `cond` and `while_loop` are added to `program`.
  explicit Tracer(Program& program, TracerOptions options = {});

  void add_parameter(const Tensor& tensor, std::string name = {});

  Function finish(TensorSpan returned);

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override;

  // Makes the call and records it as it is.
  Tensors record(const Call& call, TensorSpan tensors);

  // Adds to the program a custom operator whose body and fake both do what `function` does on such
  // tensors. The operator's name must be unused.
  void define(std::shared_ptr<const Operator> op, const TensorFunction& function,
              TensorSpan tensors);
  std::string unused_operator_name(std::string_view stem) const;

  // Takes over the tracing of one operator. Returning nothing falls through to record().
  using Handler = std::function<std::optional<Tensors>(Tracer&, const Call&, TensorSpan)>;

  // Throws InputError if the operator has a handler already.
  static Registration register_handler(const Operator& op, Handler handler);

 private:
  static std::unordered_map<const Operator*, Handler>& handlers();

  Tensors record_cond(const Call& call, TensorSpan tensors);
  Tensors record_loop(const Call& call, TensorSpan tensors);
  TensorFunction traced(FunctionRef function) const;
  Function trace_callee(const TensorFunction& callee, TensorSpan arguments, std::string name);

  Handles<ValueId> values_of(TensorSpan tensors);
  void append(const Call& call, Handles<ValueId>&& operands, const Tensors& results);
  bool fold(const Call& call, TensorSpan tensors, const Tensors& results);

  Program& program_;
  TracerOptions options_;
  Function function_;
  std::unordered_map<uint64_t, ValueId> values_;  // by the tensor's serial
  std::unordered_set<std::shared_ptr<Storage>> constants_;
  EnterMode entered_{*this, Key::Trace};
};

}  // namespace viewsmith::dispatch
