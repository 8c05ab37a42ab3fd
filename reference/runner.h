#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "reference/eager.h"
#include "reference/frame.h"
#include "reference/logger.h"
#include "reference/observer.h"

namespace viewsmith::reference {

// The concrete domain of the machine: a storage holds bytes. It must outlive its tensors.
class Runner : public Eager<Frame> {
 public:
  // Thrown for a call that is not ok.
  struct Stopped : std::exception {
    Status status = Status::Error;
    std::string reason;
  };

  explicit Runner(RunRecord* log = nullptr);
  ~Runner() override;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  // Null without a log.
  Logger* logger() { return logger_ ? &*logger_ : nullptr; }

  Results execute(const Call& call, Tensors tensors) override;

  // Gives nothing, instead of stopping, unless the call is ok and exact.
  std::optional<Results> try_exactly(const Call& call, Tensors tensors);

  // What `inputs()` prints is no part of a run.
  void drop_printed();

  // Shows it the arguments of a call of `forward`.
  void begin_forward(Tensors arguments);

  // Set if `forward` has no defined meaning on them, whatever it does.
  const std::optional<Observation>& refusal() const { return observer_.refusal(); }

  // What the caller sees now.
  Observation observe(Tensors outputs);

  bool inexact = false;
  bool lacks_values = false;  // it has met an operator whose values it does not know

 protected:
  // A call that has a plan is followed, and then accepted if it is ok. The first throws as
  // follow_plan() does.
  virtual void follow_call(const Call& call, Tensors tensors) { follow_plan(call, tensors); }
  virtual void accept_call(const Call& /*call*/, Tensors /*tensors*/) {}

  // Adds what only the run knows to an ok observation.
  virtual void complete(Observation& observation);

  std::shared_ptr<Storage> copy_storage(const Tensor& source) override;
  void run_loop(const steps::Compute& step) override { compute(frame_, step); }
  [[noreturn]] void stop(Status status, const Operator& op, std::string_view reason) const final;

 private:
  // How a call with a plan ended.
  struct Outcome {
    Status status = Status::Ok;
    std::string reason;  // unless Ok
  };

  Outcome attempt(const Call& call, Tensors tensors);

  // Accepts the call that was just attempted: numbers the new tensors among its results.
  Results commit(const Call& call, Tensors tensors);

  std::string explain_uninitialised(std::string reason) const;

  std::shared_ptr<Storage> allocate(int64_t bytes) override;
  void grow(Storage& storage, int64_t bytes) override;
  Results run_caller_statement(const Call& call, Tensors tensors) override;
  int64_t count_nonzero(Slot argument) const override;
  std::optional<Scalar> item(Slot argument) const override;
  bool decide(const Tensor& pred, const Operator& op) override;
  bool admit(const Layout& layout) override;
  [[noreturn]] void stop_at_fence(const Operator& op) const override;
  void on_statement() override;
  void on_results(const Results& results) override;

  int64_t bytes_held_ = 0;
  int32_t tensor_count_ = 0;
  int32_t storage_count_ = 0;
  std::optional<Logger> logger_;
  Observer observer_;
};

}  // namespace viewsmith::reference
