#include "functional/functionalize.h"

#include <vector>

#include "core/program/effects.h"
#include "dispatch/effects.h"
#include "dispatch/held_bytes.h"
#include "dispatch/run.h"
#include "dispatch/tracer.h"
#include "functional/layer.h"

namespace viewsmith::functional {
namespace {

// `inputs` and the functions that the user wrote stay as they are.
void drop_dead_traced_code(Program& pure, size_t first_traced) {
  const Effects effects(pure);
  for (size_t i = first_traced; i < pure.functions.size(); ++i) {
    if (&pure.functions[i] != &pure.inputs()) {
      drop_dead_statements(pure.functions[i], effects);
    }
  }
  drop_unused_functions(pure);
}

}  // namespace

Program functionalize(const Program& program, Remove remove, Report* report) {
  using dispatch::Tensor;
  if (program.has_main()) {
    fail<LimitError>("a program with a `main` needs a graph for each of its calls");
  }
  const Function& forward = program.forward();
  const dispatch::ByteLimitScope limited;

  // Tracing on the CPU rather than on Meta sizes the results of masks, and raises the errors that
  // depend on values even where the statement turns out to be dead.
  const std::vector<Tensor> arguments = dispatch::make_arguments(program);
  const dispatch::PrintedLines dropped;

  Program pure;
  pure.functions.assign(program.functions.begin(), program.functions.end() - 1);
  pure.functions.emplace_back().name = forward.name;

  dispatch::Tracer tracer(pure, {.expected_length = 2 * forward.body.size() + 8});
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool named = i < forward.parameters.size();
    tracer.add_parameter(arguments[i],
                         named ? forward.value_names[index_of(forward.parameters[i])] : "");
  }
  const auto run = [&](dispatch::TensorSpan wrappers) {
    return dispatch::run_function(program, forward, wrappers);
  };
  Function traced = tracer.finish(call_functionalized(run, arguments, {remove}, report));
  pure.forward() = std::move(traced);
  drop_dead_traced_code(pure, program.functions.size() - 2);
  return pure;
}

}  // namespace viewsmith::functional
