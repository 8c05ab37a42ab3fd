#include "reference/runner.h"

#include <utility>

#include "core/ops/caller.h"
#include "core/ops/eager_fault.h"
#include "core/ops/opaque.h"

namespace viewsmith::reference {

Runner::Runner(RunRecord* log) {
  if (log != nullptr) {
    logger_.emplace(*log);
    frame_.keeps_offsets = true;
  }
}

// The last call's storages still count against `bytes_held_`.
Runner::~Runner() { frame_.entries.clear(); }

Runner::Results Runner::execute(const Call& call, Tensors tensors) {
  if (call.op->has_rule()) {
    if (const Outcome outcome = attempt(call, tensors); outcome.status != Status::Ok) {
      stop(outcome.status, *call.op, outcome.reason);
    }
    inexact = inexact || frame_.ambiguity.inexact;
    return commit(call, tensors);
  }
  try {
    Results results = Eager::execute(call, tensors);
    if (logger_ && call.op == &print_operator()) {
      logger_->log_printed(printed.size());
    }
    return results;
  } catch (const EagerError& error) {
    stop(Status::Error, *call.op, error.what());
  } catch (const LimitError& error) {
    stop(Status::Invalid, *call.op, error.what());
  }
}

std::optional<Runner::Results> Runner::try_exactly(const Call& call, Tensors tensors) {
  // Generators try many such calls, where an exception for each failure would show.
  if (call.op->has_rule()) {
    const bool ok = attempt(call, tensors).status == Status::Ok;
    return ok && !frame_.ambiguity.inexact ? std::optional(commit(call, tensors)) : std::nullopt;
  }
  inexact = false;
  try {
    Results results = execute(call, tensors);
    return inexact ? std::nullopt : std::optional(std::move(results));
  } catch (const Stopped&) {
    return std::nullopt;
  }
}

Runner::Outcome Runner::attempt(const Call& call, Tensors tensors) {
  Ambiguity& ambiguity = frame_.ambiguity;
  ambiguity.clear();
  try {
    follow_call(call, tensors);
  } catch (const Stuck&) {
    ensure(!ambiguity.undefined.empty(), "a call is stuck for no reason");
  } catch (const EagerFault& fault) {
    return {Status::Undefined, fault.what()};
  } catch (const EagerError& error) {
    // An index or a divisor that the call has overwritten may be bad in our order of work alone.
    const std::string* hazard = frame_.hazard();
    return hazard != nullptr ? Outcome{Status::Undefined, *hazard}
                             : Outcome{Status::Error, error.what()};
  } catch (const OpaqueValuesError& error) {
    lacks_values = true;
    return {Status::Invalid, error.what()};
  } catch (const LimitError& error) {
    return {Status::Invalid, error.what()};
  }
  if (!ambiguity.undefined.empty()) {
    return {Status::Undefined, ambiguity.uninitialised ? explain_uninitialised(ambiguity.undefined)
                                                       : ambiguity.undefined};
  }
  const std::string* hazard = frame_.hazard();
  return hazard != nullptr ? Outcome{Status::Undefined, *hazard} : Outcome{};
}

Runner::Results Runner::commit(const Call& call, Tensors tensors) {
  accept_call(call, tensors);
  Results results = planned_results();
  for (const TensorPtr& tensor : results) {
    if (tensor->id == kUnnamedTensor) {
      tensor->id = TensorId{tensor_count_++};
    }
    if (tensor->storage->id == kUnnamedStorage) {
      tensor->storage->id = StorageId{storage_count_++};
    }
  }
  if (logger_) {
    logger_->log_call(frame_);
  }
  return results;
}

void Runner::drop_printed() {
  printed.clear();
  if (logger_) {
    logger_->drop_printed();
  }
}

void Runner::begin_forward(Tensors arguments) {
  observer_.add_arguments(arguments);
  if (logger_) {
    logger_->log_inputs(arguments);
  }
}

Runner::Results Runner::run_caller_statement(const Call& call, Tensors tensors) {
  ensure(calls_forward(*call.op), "only a Differentiator has gradients");
  begin_forward(tensors);
  if (const std::optional<Observation>& refusal = observer_.refusal()) {
    stop(refusal->status, *call.op, refusal->message);
  }
  if (logger_) {
    logger_->log_call_of_forward(tensors);
  }
  const std::vector<TensorPtr> results = run(state.program->forward(), tensors);
  if (logger_) {
    logger_->log_return_of_forward(results);
  }
  return {results.begin(), results.end()};
}

Observation Runner::observe(Tensors outputs) {
  Observation seen = observer_.observe(outputs, logger_ ? &logger_->log_outputs(outputs) : nullptr);
  if (seen.status == Status::Ok) {
    complete(seen);
  }
  return seen;
}

void Runner::complete(Observation& observation) { observation.effects = printed; }

std::string Runner::explain_uninitialised(std::string reason) const {
  if (state.fenced) {
    reason += " (here, so are all bytes outside the elements of the function's arguments)";
  }
  return reason;
}

std::shared_ptr<Storage> Runner::allocate(int64_t bytes) {
  auto storage = std::make_shared<Storage>(bytes_held_);
  grow(*storage, bytes);
  return storage;
}

std::shared_ptr<Storage> Runner::copy_storage(const Tensor& source) {
  std::shared_ptr<Storage> storage = allocate(0);
  storage->assign(*source.storage, source.layout.dtype);
  return storage;
}

void Runner::grow(Storage& storage, int64_t bytes) {
  storage.resize(bytes);
  storage.origin = state.statement;
}

int64_t Runner::count_nonzero(Slot argument) const {
  const Tensor& mask = *frame_[argument].tensor;
  check_walk(mask.layout);
  int64_t count = 0;
  for_each_position(mask.layout.size, [&](const Dims& position) {
    count += integer_of(cast(frame_.steering(mask.at(position)), DType::Bool, frame_.ambiguity));
  });
  return count;
}

std::optional<Scalar> Runner::item(Slot argument) const {
  return scalar_of(frame_.steering(frame_[argument].tensor->at({})));
}

bool Runner::decide(const Tensor& pred, const Operator& op) {
  const Number number = pred.at({});
  if (!number.known()) {
    stop(Status::Undefined, op, explain_uninitialised("`pred` is uninitialised"));
  }
  if (logger_) {
    logger_->log_read(pred);
  }
  return scalar_of(number).truth();
}

bool Runner::admit(const Layout& layout) {
  check_walk(layout);
  return true;
}

void Runner::stop(Status status, const Operator& op, std::string_view reason) const {
  Stopped stopped;
  stopped.status = status;
  stopped.reason = text("{}: {}", spelled_name(op), reason);
  throw std::move(stopped);
}

void Runner::stop_at_fence(const Operator& op) const {
  stop(Status::Undefined, op, "it writes outside the elements of the arguments that it may write");
}

void Runner::on_statement() {
  if (logger_ && state.statement) {
    logger_->enter(*state.program, *state.statement);
  } else if (logger_) {
    logger_->leave_callees();
  }
}

void Runner::on_results(const Results& results) {
  if (logger_) {
    logger_->log_results(results);
  }
}

}  // namespace viewsmith::reference
