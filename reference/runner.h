#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "reference/executor.h"
#include "reference/fence.h"
#include "reference/logger.h"

namespace viewsmith::reference {

// Runs calls and functions, and the functions that these call in turn.
class Runner {
 public:
  // Thrown for a call that is not ok. Nothing is unwound: `state` stays as it was at that call.
  struct Stopped : std::exception {
    Status status = Status::Error;
    std::string reason;
  };

  // Where the run is.
  struct State {
    const Program* program = nullptr;
    std::optional<StatementRef> statement;
    Surroundings surroundings;
    bool fenced = false;  // some bytes are hidden from the function in hand
  };

  explicit Runner(RunLog* log = nullptr) : executor_(/*keeps_offsets=*/log != nullptr) {
    if (log != nullptr) {
      logger_.emplace(*log);
    }
  }

  // Null without a log.
  Logger* logger() { return logger_ ? &*logger_ : nullptr; }

  Handles<TensorPtr> execute(const Call& call, std::span<const TensorPtr> tensors);

  // Gives nothing, instead of stopping, unless the call is ok and exact.
  std::optional<Handles<TensorPtr>> try_exactly(const Call& call,
                                                std::span<const TensorPtr> tensors);

  // Runs a function of the program; with `custom`, as the body for that call.
  std::vector<TensorPtr> run(const Function& function, std::span<const TensorPtr> arguments,
                             const Call* custom = nullptr);

  State state;
  bool inexact = false;
  std::vector<std::string> printed;

 private:
  [[noreturn]] void stop(Status status, const Operator& op, std::string_view reason) const;

  Handles<TensorPtr> execute_from_table(const Call& call, std::span<const TensorPtr> tensors);
  Handles<TensorPtr> execute_outside_table(const Call& call, std::span<const TensorPtr> tensors);
  Handles<TensorPtr> execute_cond(const Call& call, std::span<const TensorPtr> tensors);
  Handles<TensorPtr> execute_custom(const Call& call, std::span<const TensorPtr> tensors);

  Handles<TensorPtr> run_callee(const Call& call, const Function& function,
                                std::span<const TensorPtr> arguments, const Fence& fence);
  void take_down(Fence& fence, const Call& call) const;
  void check_against_fake(const Call& call, std::span<const TensorPtr> tensors,
                          std::span<const TensorPtr> results) const;

  Executor executor_;
  std::optional<Logger> logger_;
};

}  // namespace viewsmith::reference
