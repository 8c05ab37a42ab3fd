#include "reference/reference.h"

#include <exception>
#include <optional>
#include <utility>

#include "core/program/interpreter.h"
#include "reference/executor.h"
#include "reference/logger.h"
#include "reference/observer.h"

namespace viewsmith::reference {
namespace {

class Run {
 public:
  Run(const Program& program, RunLog* log)
      : program_(program), log_(log), executor_(/*keeps_offsets=*/log != nullptr) {
    if (log != nullptr) {
      logger_.emplace(*log);
    }
  }

  Observation observation() {
    try {
      return observe();
    } catch (const Stopped&) {
      return {outcome_.status, std::move(outcome_.reason), statement_};
    } catch (const EagerError& error) {  // from the interpreter: a bad list index or argument count
      return {Status::Error, error.what(), statement_};
    }
  }

 private:
  struct Stopped : std::exception {};

  Observation observe() {
    const std::vector<TensorPtr> arguments = call(program_.inputs(), {});
    const Observer observer(arguments);
    if (const std::optional<Observation>& refusal = observer.refusal()) {
      return *refusal;
    }
    if (logger_) {
      logger_->log_inputs(arguments);
    }
    const std::vector<TensorPtr> outputs = call(program_.forward(), arguments);
    if (logger_) {
      logger_->log_outputs(outputs);
    }
    Observation seen = observer.observe(outputs, logger_ ? &log_->observed_storages : nullptr);
    seen.inexact = inexact_;
    return seen;
  }

  std::vector<TensorPtr> call(const Function& function, std::span<const TensorPtr> arguments) {
    return interpret<TensorPtr>(
        function, arguments,
        [&](const Call& call, std::span<const TensorPtr> tensors) {
          return execute(call, tensors);
        },
        [&](size_t position) { enter(function, position); });
  }

  void enter(const Function& function, size_t position) {
    if (position == function.body.size()) {
      statement_.reset();
      return;
    }
    const StatementRef place{static_cast<int32_t>(&function - program_.functions.data()),
                             static_cast<int32_t>(position)};
    statement_ = place;
    if (logger_) {
      logger_->enter(place, function.body[position]);
    }
  }

  Handles<TensorPtr> execute(const Call& call, std::span<const TensorPtr> tensors) {
    outcome_ = executor_.execute(call, tensors, statement_);
    if (outcome_.status != Status::Ok) {
      name_operator(*call.op);
      throw Stopped();
    }
    inexact_ = inexact_ || outcome_.inexact;
    Handles<TensorPtr> results = executor_.commit();
    if (logger_) {
      logger_->log_call(executor_);
    }
    return results;
  }

  void name_operator(const Operator& op) {
    const std::string name = &op == &literal_operator() ? "torch.tensor" : "aten." + op.full_name;
    if (!outcome_.reason.starts_with(name)) {
      outcome_.reason = text("{}: {}", name, outcome_.reason);
    }
  }

  const Program& program_;
  RunLog* log_;
  Executor executor_;
  std::optional<Logger> logger_;
  std::optional<StatementRef> statement_;
  Outcome outcome_;
  bool inexact_ = false;
};

}  // namespace

Observation run(const Program& program, RunLog* log) { return Run(program, log).observation(); }

}  // namespace viewsmith::reference
