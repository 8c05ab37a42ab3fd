#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "reference/reference.h"

namespace viewsmith::reference {

// The reference, one call at a time, for building programs that are ok and exact by construction.
class Session {
 public:
  // The record, if there is one, gets the events of the calls that are accepted, and is not
  // indexed. With `differentiates`, it also takes leaves and `autograd.grad`, and accepts a call
  // only if a backward pass through it would have one right answer.
  explicit Session(RunRecord* record = nullptr, bool differentiates = false);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Runs the call and gives its results if it is ok and exact. Otherwise nothing changes.
  std::optional<Handles<TensorId>> try_call(const Call& call, std::span<const TensorId> tensors);

  // The same for a call that may run functions of the program: `cond`, or a custom operator.
  std::optional<Handles<TensorId>> try_call(const Program& program, const Call& call,
                                            std::span<const TensorId> tensors);

  // For the calls that follow.
  void set_grad_mode(GradMode mode);
  void set_place(StatementRef place);  // which the record gives them

  // For a session that differentiates. Unless this is set, it refuses to write a saved tensor.
  void allow_overwriting_saved(bool allowed);

  // Records that the statement at that place takes the tensor from a list.
  void take_item(TensorId tensor);

  // Valid until the next call.
  const Layout& layout(TensorId tensor) const;
  StorageId storage(TensorId tensor) const;
  int64_t storage_bytes(TensorId tensor) const;

  // The second holds for a view of a leaf too.
  bool requires_grad(TensorId tensor) const;
  bool is_leaf(TensorId tensor) const;

  // Whether every element of the tensor may be observed.
  bool is_initialised(TensorId tensor) const;

  // An initialised element, by row-major position.
  Scalar value(TensorId tensor, int64_t position) const;

  // Ends `inputs()`: these tensors are the arguments of `forward`.
  void begin_forward(std::span<const TensorId> arguments);

  // What run() gives for the calls that were accepted, if `forward` returns these.
  Observation observe(std::span<const TensorId> outputs) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace viewsmith::reference
