#include "dispatch/run.h"

#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/machine/dry_run.h"
#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/ops/higher_order.h"
#include "core/program/effects.h"
#include "core/program/interpreter.h"
#include "dispatch/autograd_function.h"
#include "dispatch/cond.h"
#include "dispatch/context.h"
#include "dispatch/custom.h"
#include "dispatch/effects.h"
#include "dispatch/held_bytes.h"
#include "dispatch/observe.h"
#include "dispatch/while_loop.h"

namespace viewsmith::dispatch {
namespace {

std::string place_of(const Function& function, size_t position) {
  if (position >= function.body.size()) {
    return function.name;
  }
  const Statement& statement = function.body[position];
  std::string callee = statement.call() ? spelled_name(*statement.call()->op) : "a subscript";
  if (statement.location.line == 0) {
    return callee;
  }
  return text("line {}, {}", statement.location.line, callee);
}

// While it lives, the program's custom operators are defined.
class ProgramRunner {
 public:
  explicit ProgramRunner(const Program& program) : program_(program) {}

  std::vector<Tensor> run(const Function& function, TensorSpan arguments) {
    return walk(function, [&](auto execute, auto enter) {
      return interpret(function, arguments, execute, enter);
    });
  }

  // For a `main`.
  TensorFunction forward;
  std::function<void(const Tensor&)> on_leaf;

 private:
  template <class Interpret>
  std::vector<Tensor> walk(const Function& function, Interpret interpret_with) {
    ContextScope context(call_context());
    size_t position = function.body.size();
    const auto enter = [&](size_t entered) {
      position = entered;
      if (position < function.body.size()) {
        const Statement& statement = function.body[position];
        context.set({stricter(context.outer().grad_mode, statement.mode), statement.location,
                     context.outer().in_operator_body});
      }
    };
    try {
      return interpret_with(
          [&](const Call& next, TensorSpan tensors) { return execute(next, tensors); }, enter);
    } catch (const EagerError& error) {
      fail("{}: {}", place_of(function, position), error.what());
    } catch (const ByteLimitError& error) {
      fail<ByteLimitError>("{}: {}", place_of(function, position), error.what());
    }
  }

  Tensors execute_for_caller(const Call& next, TensorSpan tensors) const {
    if (&leaf_operator() == next.op) {
      Tensors results = call(without_grad(next), tensors);
      if (on_leaf) {
        on_leaf(results.front());
      }
      return results;
    }
    if (!calls_forward(*next.op) || !forward) {
      fail<LimitError>("the dispatcher cannot run `{}`", spelled_name(*next.op));
    }
    const std::vector<Tensor> results = forward(tensors);
    return {results.begin(), results.end()};
  }

  Tensors execute(const Call& next, TensorSpan tensors) {
    if (next.op->family == Family::Caller) {
      return execute_for_caller(next, tensors);
    }
    if (next.op->family != Family::HigherOrder || next.inner != nullptr) {
      return call(next, tensors);
    }
    if (uses_context(*next.op)) {
      return use_function_context(next, tensors);
    }
    if (next.op == &apply_operator()) {
      return apply_function(branch(next.get<FunctionRef>("forward")), tensors);
    }
    // The plans are only for their errors: PyTorch traces both functions before it runs one.
    const Surroundings around{call_context().grad_mode, call_context().in_operator_body};
    if (next.op == &while_operator()) {
      plan_while(program_, next, span_of(facts_of(tensors)), around);
      return while_loop(branch(next.get<FunctionRef>("cond_fn")),
                        branch(next.get<FunctionRef>("body_fn")), tensors);
    }
    plan_cond(program_, next, span_of(facts_of(tensors)), around);
    return cond(tensors[0], branch(next.get<FunctionRef>("true_fn")),
                branch(next.get<FunctionRef>("false_fn")), tensors.subspan(1));
  }

  TensorFunction branch(FunctionRef ref) {
    return [this, ref](TensorSpan operands) { return run(program_.at(ref), operands); };
  }

  OperatorBody as_body(const Function* function) {
    if (function == nullptr) {
      return nullptr;
    }
    return [this, function](const Call& call, TensorSpan tensors) {
      const std::vector<Tensor> results = walk(*function, [&](auto execute, auto enter) {
        return interpret_operator(*function, call, tensors, execute, enter);
      });
      return Tensors(results.begin(), results.end());
    };
  }

  std::optional<Definition> define(const Operator& op) {
    const Function* body = program_.find_body(op);
    if (body == nullptr) {
      return std::nullopt;
    }
    if (!effects_) {
      effects_.emplace(program_);
    }
    return Definition{.kind = Definition::Kind::Opaque,
                      .body = as_body(body),
                      .fake = as_body(program_.find_fake(op)),
                      .prints = effects_->prints({.op = &op})};
  }

  const Program& program_;
  std::optional<Effects> effects_;
  DefinitionScope definitions_{[this](const Operator& op) { return define(op); }};
};

}  // namespace

std::vector<Tensor> run_function(const Program& program, const Function& function,
                                 TensorSpan arguments) {
  return ProgramRunner(program).run(function, arguments);
}

std::vector<Tensor> make_arguments(const Program& program) {
  const PrintedLines dropped;
  return run_function(program, program.inputs(), {});
}

std::vector<Tensor> run_caller(const Program& program, const TensorFunction& forward,
                               const std::function<void(const Tensor&)>& on_leaf) {
  if (!program.has_main()) {
    return forward(make_arguments(program));
  }
  ProgramRunner runner(program);
  runner.forward = forward;
  runner.on_leaf = on_leaf;
  return runner.run(program.inputs(), {});
}

Observation run_program(const Program& program) {
  const ByteLimitScope limited;
  Observer observer;
  PrintedLines printed;
  Observation observation = observer.finish(run_caller(program, [&](TensorSpan arguments) {
    observer.add_arguments(arguments);
    return run_function(program, program.forward(), arguments);
  }));
  observation.effects = std::move(printed.lines);
  return observation;
}

}  // namespace viewsmith::dispatch
