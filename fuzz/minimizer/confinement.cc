#include "fuzz/minimizer/confinement.h"

#include <algorithm>
#include <utility>

#include "fuzz/minimizer/caller_surgery.h"

namespace viewsmith::minimizer {
namespace {

// Takes the values from after the run. An input that was written is no index, and leaves the
// program outside the scope anyway.
void make_literal(Program& program, size_t input, const ObservedTensor& tensor) {
  std::vector<Scalar> values(static_cast<size_t>(tensor.layout.numel()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = tensor.value(static_cast<int64_t>(i));
  }
  Function& forward = program.forward();
  const ValueId parameter = forward.parameters[input];
  const ValueId literal = forward.add_call(BoundCall<ValueId>(
      literal_operator(), std::move(values), tensor.layout.size, tensor.layout.dtype));
  std::rotate(forward.body.begin(), forward.body.end() - 1, forward.body.end());
  replace_uses(forward, parameter, literal);
  drop_parameter(program, parameter);
}

}  // namespace

Scope widened_for(Scope scope, const Program& program) {
  if (scope.is_everything()) {
    return scope;
  }
  const Observation expected = reference::run_recorded(program);
  if (!scope.why_outside(program, expected)) {
    return scope;
  }
  const Usage usage = usage_of(program, expected);
  PairSet excluded;
  for (const DType dtype : kDTypes) {
    excluded.add(scope.excluded.with(dtype) - usage.pairs.with(dtype), dtype);
  }
  return {.operators = scope.operators | usage.operators,
          .dtypes = scope.dtypes | usage.dtypes,
          .excluded = excluded,
          .plain_inputs = scope.plain_inputs && usage.plain_inputs,
          .barred = scope.barred - find_traits(program, expected, scope.barred).traits};
}

std::optional<Candidate> confined(Candidate candidate, const Scope& scope) {
  const std::vector<ObservedTensor>& inputs = candidate.expected.inputs;
  Program& program = candidate.program;
  bool is_changed = false;
  for (size_t i = std::min(inputs.size(), program.forward().parameters.size()); i-- > 0;) {
    const Layout& layout = inputs[i].layout;
    if (scope.dtypes.has(layout.dtype)) {
      continue;
    }
    if (layout.numel() == 0 || (!program.has_main() && program.inputs().returns.size() !=
                                                           program.forward().parameters.size())) {
      return std::nullopt;
    }
    make_literal(program, i, inputs[i]);
    is_changed = true;
  }
  if (is_changed) {
    if (program.has_main()) {
      program = with_all_results(std::move(program));
      drop_idle_statements(program.inputs());
    }
    program = tidy(program);
    candidate.expected = reference::run_recorded(program);
  }
  if (candidate.expected.status != Status::Ok || scope.why_outside(program, candidate.expected)) {
    return std::nullopt;
  }
  return candidate;
}

}  // namespace viewsmith::minimizer
