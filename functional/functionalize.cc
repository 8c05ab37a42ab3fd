#include "functional/functionalize.h"

#include <vector>

#include "dispatch/run.h"
#include "dispatch/tracer.h"
#include "functional/layer.h"

namespace viewsmith::functional {

Program functionalize(const Program& program, Remove remove) {
  using dispatch::Tensor;
  const Function& forward = program.forward();

  // Tracing on the CPU rather than on Meta sizes the results of masks, and raises the errors that
  // depend on values even where the statement turns out to be dead.
  const std::vector<Tensor> arguments = dispatch::run_function(program.inputs(), {});

  Program pure;
  pure.inputs() = program.inputs();
  {
    dispatch::Tracer tracer(pure.forward());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool named = i < forward.parameters.size();
      tracer.add_parameter(arguments[i],
                           named ? forward.value_names[index_of(forward.parameters[i])] : "");
    }
    const auto run = [&](dispatch::TensorSpan wrappers) {
      return dispatch::run_function(forward, wrappers);
    };
    for (const Tensor& output : call_functionalized(run, arguments, remove)) {
      tracer.add_return(output);
    }
  }
  drop_dead_statements(pure.forward());
  return pure;
}

}  // namespace viewsmith::functional
