#include "reference/runner.h"

#include <utility>

#include "core/ops/custom.h"
#include "core/ops/higher_order.h"
#include "core/program/dry_run.h"
#include "core/program/interpreter.h"

namespace viewsmith::reference {
namespace {

SmallVector<TensorFacts, 4> facts_of_all(std::span<const TensorPtr> tensors) {
  SmallVector<TensorFacts, 4> facts;
  for (const TensorPtr& tensor : tensors) {
    facts.push_back(tensor->facts());
  }
  return facts;
}

// A body works on copies of its argument objects, so that it shows through which parameter it
// wrote, even if one object is passed twice.
class StandIns {
 public:
  explicit StandIns(std::span<const TensorPtr> arguments)
      : arguments_(arguments), uses_(arguments.size()) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      uses_[i].storage = arguments[i]->storage.get();
      Tensor& copy = *tensors_.emplace_back(std::make_shared<Tensor>(*arguments[i]));
      copy.use = &uses_[i];
      copy.stands_for = arguments[i]->facts().object;
    }
  }

  std::span<const TensorPtr> tensors() const { return tensors_; }

  // Also tells the body around this one, if there is one, what was written.
  std::optional<SchemaBreach> finish(const Call& call, std::span<const TensorPtr> results) const {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (ArgumentUse* outer = arguments_[i]->use) {
        outer->written = outer->written || uses_[i].written;
      }
    }
    std::vector<const void*> storages;
    for (const TensorPtr& result : results) {
      storages.push_back(result->storage.get());
    }
    return find_schema_breach(call, uses_, storages);
  }

 private:
  std::span<const TensorPtr> arguments_;
  std::vector<ArgumentUse> uses_;
  std::vector<TensorPtr> tensors_;
};

}  // namespace

Handles<TensorPtr> Runner::execute(const Call& call, std::span<const TensorPtr> tensors) {
  if (call.op->has_rule()) {
    return execute_from_table(call, tensors);
  }
  try {
    return execute_outside_table(call, tensors);
  } catch (const EagerError& error) {
    stop(Status::Error, *call.op, error.what());
  } catch (const LimitError& error) {
    stop(Status::Invalid, *call.op, error.what());
  }
}

std::optional<Handles<TensorPtr>> Runner::try_exactly(const Call& call,
                                                      std::span<const TensorPtr> tensors) {
  // Generators try many calls from the table, where an exception for each failure would show.
  if (call.op->in_table()) {
    const Outcome outcome = executor_.execute(call, tensors, state.statement, state.surroundings);
    return outcome.status == Status::Ok && !outcome.inexact ? std::optional(executor_.commit())
                                                            : std::nullopt;
  }
  inexact = false;
  try {
    Handles<TensorPtr> results = execute(call, tensors);
    return inexact ? std::nullopt : std::optional(std::move(results));
  } catch (const Stopped&) {
    return std::nullopt;
  }
}

std::vector<TensorPtr> Runner::run(const Function& function, std::span<const TensorPtr> arguments,
                                   const Call* custom) {
  const State caller = state;
  const auto index = static_cast<int32_t>(&function - state.program->functions.data());
  const auto enter = [&](size_t position) {
    state = caller;
    if (position < function.body.size()) {
      state.statement = {index, static_cast<int32_t>(position)};
      state.surroundings.mode = stricter(caller.surroundings.mode, function.body[position].mode);
    }
    if (logger_ && state.statement) {
      logger_->enter(*state.program, *state.statement);
    }
  };
  const auto step = [&](const Call& call, std::span<const TensorPtr> tensors) {
    Handles<TensorPtr> results = execute(call, tensors);
    if (logger_) {
      logger_->log_results(results);
    }
    return results;
  };
  return custom != nullptr ? interpret_operator(function, *custom, arguments, step, enter)
                           : interpret(function, arguments, step, enter);
}

void Runner::stop(Status status, const Operator& op, std::string_view reason) const {
  const std::string name = spelled_name(op);
  Stopped stopped;
  stopped.status = status;
  stopped.reason = reason.starts_with(name) ? std::string(reason) : text("{}: {}", name, reason);
  if (state.fenced && reason.find("uninitialised") != std::string_view::npos) {
    stopped.reason += " (here, so are all bytes outside the elements of the function's arguments)";
  }
  throw std::move(stopped);
}

Handles<TensorPtr> Runner::execute_from_table(const Call& call,
                                              std::span<const TensorPtr> tensors) {
  const Outcome outcome = executor_.execute(call, tensors, state.statement, state.surroundings);
  if (outcome.status != Status::Ok) {
    stop(outcome.status, *call.op, outcome.reason);
  }
  inexact = inexact || outcome.inexact;
  Handles<TensorPtr> results = executor_.commit();
  if (logger_) {
    logger_->log_call(executor_);
  }
  return results;
}

Handles<TensorPtr> Runner::execute_outside_table(const Call& call,
                                                 std::span<const TensorPtr> tensors) {
  if (call.op == &print_operator()) {
    add_printed_lines(printed, call.get<std::string>("s"));
    if (logger_) {
      logger_->log_printed(printed.size());
    }
    return {};
  }
  if (call.inner != nullptr) {
    return run_wrapped(
        call, tensors,
        [&](const Call& step, std::span<const TensorPtr> given) { return execute(step, given); },
        [](const TensorPtr& tensor) { return tensor->layout; });
  }
  ensure(state.program != nullptr, "a call runs functions, but there is no program");
  return call.op == &cond_operator() ? execute_cond(call, tensors) : execute_custom(call, tensors);
}

Handles<TensorPtr> Runner::execute_cond(const Call& call, std::span<const TensorPtr> tensors) {
  const CondPlan plan =
      plan_cond(*state.program, call, span_of(facts_of_all(tensors)), state.surroundings.mode);
  if (!plan.undefined.empty()) {
    stop(Status::Undefined, *call.op, plan.undefined);
  }
  const Tensor& pred = *tensors.front();
  const Number number = pred.at(Dims(pred.layout.size.size(), 0));
  if (!number.known()) {
    stop(Status::Undefined, *call.op, "`pred` is uninitialised");
  }
  if (logger_) {
    logger_->log_read(pred);
  }
  const FunctionRef branch =
      call.get<FunctionRef>(scalar_of(number).truth() ? "true_fn" : "false_fn");
  Fence fence(tensors.subspan(1), plan.written);
  Handles<TensorPtr> results =
      run_callee(call, state.program->at(branch), tensors.subspan(1), fence);
  take_down(fence, call);
  return results;
}

Handles<TensorPtr> Runner::execute_custom(const Call& call, std::span<const TensorPtr> tensors) {
  const Function* body = state.program->find_body(*call.op);
  if (body == nullptr) {
    fail<LimitError>("the program does not define this operator");
  }
  std::vector<bool> writable(tensors.size());
  for (const Slot slot : written_slots(call)) {
    writable[slot] = true;
  }
  const StandIns stand_ins(tensors);
  Fence fence(tensors, writable);
  Handles<TensorPtr> results = run_callee(call, *body, stand_ins.tensors(), fence);
  if (const std::optional<SchemaBreach> breach = stand_ins.finish(call, span_of(results))) {
    stop(breach->raises ? Status::Error : Status::Undefined, *call.op, breach->message);
  }
  take_down(fence, call);
  check_against_fake(call, tensors, span_of(results));
  return results;
}

Handles<TensorPtr> Runner::run_callee(const Call& call, const Function& function,
                                      std::span<const TensorPtr> arguments, const Fence& fence) {
  const State caller = state;
  const bool is_custom = call.op->family == Family::Custom;
  state.fenced = state.fenced || fence.hides_bytes();
  state.surroundings.in_custom_operator = caller.surroundings.in_custom_operator || is_custom;
  const std::vector<TensorPtr> results = run(function, arguments, is_custom ? &call : nullptr);
  state = caller;
  return {results.begin(), results.end()};
}

void Runner::take_down(Fence& fence, const Call& call) const {
  if (!fence.take_down()) {
    stop(Status::Undefined, *call.op,
         "it writes outside the elements of the arguments that it may write");
  }
}

// A compiler takes the fake's word for the layouts.
void Runner::check_against_fake(const Call& call, std::span<const TensorPtr> tensors,
                                std::span<const TensorPtr> results) const {
  const std::vector<Parameter>& returns = call.op->schema.returns;
  const bool returns_list = returns.size() == 1 && call.op->schema.returns_many();
  if (!returns_list && results.size() != returns.size()) {
    stop(Status::Undefined, *call.op,
         text("it returns {} tensors, but declares {}", results.size(), returns.size()));
  }
  std::vector<Layout> promised;
  try {
    promised = plan_custom(*state.program, call, span_of(facts_of_all(tensors)));
  } catch (const EagerError& error) {
    stop(Status::Undefined, *call.op, text("its fake fails: {}", error.what()));
  }
  if (promised.size() != results.size()) {
    stop(Status::Undefined, *call.op,
         text("it returns {} tensors, but its fake {}", results.size(), promised.size()));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!same_placement(results[i]->layout, promised[i])) {
      stop(Status::Undefined, *call.op,
           text("result {} is {}, but its fake gives {}", i, to_string(results[i]->layout),
                to_string(promised[i])));
    }
  }
}

}  // namespace viewsmith::reference
