#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/machine/frame.h"
#include "core/machine/tensor.h"
#include "core/observation.h"
#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/program/interpreter.h"

namespace viewsmith::machine {

// Runs functions: their grad modes, the steps of each plan, prints, and the calls that only wrap
// another. What a storage holds is left to a domain, which derives from this class and brings its
// own kind of Frame. docs/architecture.md lists the domains.
//
// Tensors outlive the run that made them, so a caller can pass them on to another function.
template <class Frame>
class Machine : protected MaskCounter {
 public:
  using Tensor = typename Frame::Tensor;
  using Storage = typename Tensor::Storage;
  using TensorPtr = std::shared_ptr<Tensor>;
  using Tensors = std::span<const TensorPtr>;
  using Results = Handles<TensorPtr>;
  using Context = FunctionContext<TensorPtr>;

  // Where the run is. An exception unwinds none of it, so that it places the call that failed.
  struct State {
    const Program* program = nullptr;
    std::optional<StatementRef> statement;
    Surroundings surroundings;
    bool fenced = false;  // some bytes are hidden from the function in hand
    bool in_loop = false;
    Context* context = nullptr;  // of the innermost method
  };

  // Runs a function of the program; with `custom`, as the body or the fake for that call.
  std::vector<TensorPtr> run(const Function& function, Tensors arguments,
                             const Call* custom = nullptr) {
    const State caller = state;
    statements_run_ += std::ssize(function.body);
    const auto index = static_cast<int32_t>(&function - state.program->functions.data());
    const auto enter = [&](size_t position) {
      state = caller;
      if (position < function.body.size()) {
        state.statement = {index, static_cast<int32_t>(position)};
        state.surroundings.mode = stricter(caller.surroundings.mode, function.body[position].mode);
      }
      on_statement();
    };
    const auto step = [&](const Call& call, Tensors tensors) {
      Results results = execute(call, tensors);
      on_results(results);
      return results;
    };
    return custom != nullptr ? interpret_operator(function, *custom, arguments, step, enter)
                             : interpret(function, arguments, step, enter);
  }

  // Every call comes here, so a domain that overrides this sees them all.
  virtual Results execute(const Call& call, Tensors tensors) {
    if (call.op->has_rule()) {
      follow_plan(call, tensors);
      return planned_results();
    }
    if (call.op == &print_operator()) {
      add_printed_lines(printed, call.get<std::string>("s"));
      return {};
    }
    if (call.inner != nullptr) {
      return run_wrapped(
          call, tensors, [&](const Call& step, Tensors given) { return execute(step, given); },
          [](const TensorPtr& tensor) { return tensor->layout; });
    }
    ensure(state.program != nullptr, "a call runs functions, but there is no program");
    if (call.op->family == Family::Caller) {
      return run_caller_statement(call, tensors);
    }
    if (uses_context(*call.op)) {
      ensure(state.context != nullptr, "a statement uses `ctx` outside a method");
      return state.context->execute(call, tensors);
    }
    if (call.op == &apply_operator()) {
      return run_apply(call, tensors);
    }
    if (call.op == &while_operator()) {
      return run_while(call, tensors);
    }
    return call.op == &cond_operator() ? run_cond(call, tensors) : run_custom(call, tensors);
  }

  // The call in hand as a message names it, such as "line 7, aten.neg.default". Empty if none.
  std::string place() const {
    if (!state.statement) {
      return "";
    }
    const Statement& statement =
        state.program->functions[state.statement->function].body[state.statement->statement];
    if (statement.call() == nullptr) {
      return "";
    }
    const int32_t line = statement.location.line;
    return (line > 0 ? text("line {}, ", line) : "") + spelled_name(*statement.call()->op);
  }

  State state;
  std::vector<std::string> printed;

 protected:
  Machine() { frame_.entries.reserve(8); }

  // A domain gives these, and MaskCounter's.
  virtual std::shared_ptr<Storage> allocate(int64_t bytes) = 0;  // uninitialised
  virtual std::shared_ptr<Storage> copy_storage(const Tensor& source) = 0;
  virtual void grow(Storage& storage, int64_t bytes) = 0;
  virtual void run_loop(const steps::Compute& step) = 0;
  virtual Results run_cond(const Call& call, Tensors tensors) = 0;
  virtual Results run_while(const Call& call, Tensors tensors) = 0;
  virtual Results run_custom(const Call& call, Tensors tensors) = 0;

  // `Name.apply`, as it is where nothing requires grad.
  virtual Results run_apply(const Call& call, Tensors tensors) {
    Context context;
    Results outputs = run_method(call.get<FunctionRef>("forward"), tensors, context);
    for (TensorPtr& output : outputs) {
      if (std::ranges::count(tensors, output) > 0 && !context.is_dirty(output)) {
        output = without_gradients(call_to_view_as_is(output->layout.size), output);
      }
    }
    return outputs;
  }

  Results run_method(FunctionRef method, Tensors arguments, Context& context) {
    const State caller = state;
    state.surroundings.mode = stricter(caller.surroundings.mode, GradMode::NoGrad);
    state.context = &context;
    const std::vector<TensorPtr> outputs = run(state.program->at(method), arguments);
    state = caller;
    context.check_dirty_among(outputs);
    for (const TensorPtr& tensor : context.dirty) {
      if (tensor->inference == Inference::Frozen &&
          caller.surroundings.mode != GradMode::Inference) {
        fail("an inference tensor cannot be marked as dirty outside inference mode");
      }
    }
    return {outputs.begin(), outputs.end()};
  }

  // Makes a call of one tensor that gives one.
  TensorPtr without_gradients(const Call& call, const TensorPtr& tensor) {
    const GradMode mode = state.surroundings.mode;
    state.surroundings.mode = stricter(mode, GradMode::NoGrad);
    TensorPtr result = execute(call, {&tensor, 1}).front();
    state.surroundings.mode = mode;
    return result;
  }

  // For a domain that can run a `main`.
  virtual Results run_caller_statement(const Call& call, Tensors /*tensors*/) {
    fail<LimitError>("`{}` runs only in the reference", spelled_name(*call.op));
  }

  // For recording. The first comes before each statement, and again when a function that it called
  // returns. The second comes after the statement's call.
  virtual void on_statement() {}
  virtual void on_results(const Results& /*results*/) {}

  void follow_plan(const Call& call, Tensors tensors) {
    const Surroundings& around = state.surroundings;
    const bool sees_views = around.mode != GradMode::Inference && !around.in_custom_operator;
    frame_.op = call.op;
    frame_.argument_count = static_cast<Slot>(tensors.size());
    frame_.entries.clear();
    SmallVector<TensorFacts, 4> facts;
    for (const TensorPtr& tensor : tensors) {
      add_entry(tensor);
      facts.push_back(tensor->facts());
      facts.back().is_view = tensor->is_view && sees_views;
    }
    make_plan(call, span_of(facts));
    for (const Step& step : frame_.plan.steps) {
      std::visit([this](const auto& kind) { this->follow(kind); }, step);
    }
  }

  Results planned_results() const {
    Results results;
    for (const Slot slot : frame_.plan.results) {
      results.push_back(frame_[slot].tensor);
    }
    return results;
  }

  virtual void make_plan(const Call& call, std::span<const TensorFacts> facts) {
    check_inference_writes(call, facts, state.surroundings.mode);
    plan_call(call, facts, *this, frame_.plan);
  }

  // The new object for a View step.
  virtual TensorPtr make_view(const Tensor& base, const steps::View& step) {
    TensorPtr view = std::make_shared<Tensor>(base.storage, step.layout);
    view->is_view = step.tracked && base.inference == Inference::Normal;
    view->inference = inference_of_view(*frame_.op, state.surroundings.mode, base.inference);
    view->use = base.use;
    return view;
  }

  TensorPtr make_tensor(std::shared_ptr<Storage> storage, const Layout& layout) const {
    TensorPtr tensor = std::make_shared<Tensor>(std::move(storage), layout);
    tensor->inference = inference_of_new(state.surroundings.mode);
    return tensor;
  }

  Frame frame_;
  int64_t statements_run_ = 0;

 private:
  void follow(const steps::Allocate& step) {
    add_entry(make_tensor(allocate(step.bytes), step.layout));
  }

  void follow(const steps::View& step) {
    add_entry(make_view(*frame_[step.base].tensor, step), frame_[step.base].root);
  }

  void follow(const steps::CloneStorage& step) {
    const Tensor& source = *frame_[step.source].tensor;
    frame_[frame_[step.source].root].read = true;
    add_entry(make_tensor(copy_storage(source), source.layout));
    frame_.entries.back().written = frame_.entries.back().written_whole = true;
  }

  void follow(const steps::Restride& step) {
    Tensor& target = *frame_[step.target].tensor;
    const bool grows = target.storage->size() < step.storage_bytes;
    if (grows || (target.stands_for != nullptr && target.layout != step.layout)) {
      target.note(&ArgumentUse::reshaped);
    }
    if (grows) {
      grow(*target.storage, step.storage_bytes);
    }
    target.layout = step.layout;
  }

  // A parameter keeps its own record, whatever storage it takes.
  void follow(const steps::Rebind& step) {
    Tensor& target = *frame_[step.target].tensor;
    const Tensor& source = *frame_[step.source].tensor;
    if (target.stands_for != nullptr) {
      target.note(&ArgumentUse::reshaped);
    } else {
      target.use = source.use;
    }
    target.storage = source.storage;
    target.layout = source.layout;
  }

  void follow(const steps::Compute& step) {
    if (writes_destination(step)) {
      frame_[step.destination].tensor->note(&ArgumentUse::written);
    }
    run_loop(step);
  }

  void add_entry(TensorPtr tensor, std::optional<Slot> root = {}) {
    const auto slot = static_cast<Slot>(frame_.entries.size());
    frame_.entries.emplace_back(std::move(tensor), root.value_or(slot));
  }
};

}  // namespace viewsmith::machine
