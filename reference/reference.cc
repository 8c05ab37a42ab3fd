#include "reference/reference.h"

#include <memory>
#include <optional>
#include <utility>

#include "core/program/callers.h"
#include "core/program/effects.h"
#include "reference/autograd/differentiator.h"

namespace viewsmith::reference {
namespace {

Observation run_and_observe(const Program& program, Runner& runner) {
  std::vector<TensorPtr> tensors = runner.run(program.inputs(), {});
  if (!program.has_main()) {
    runner.drop_printed();
    runner.begin_forward(tensors);
    if (const std::optional<Observation>& refusal = runner.refusal()) {
      return *refusal;
    }
    tensors = runner.run(program.forward(), tensors);
  }
  Observation seen = runner.observe(tensors);
  seen.inexact = runner.inexact;
  return seen;
}

template <class Domain>
Observation run_in(const Program& program, RunRecord* log) {
  Domain runner(log);
  runner.state.program = &program;
  try {
    return run_and_observe(program, runner);
  } catch (const Runner::Stopped& stopped) {
    return {.status = stopped.status,
            .message = stopped.reason,
            .statement = runner.state.statement,
            .lacks_values = runner.lacks_values};
  } catch (const EagerError& error) {  // from the interpreter: a bad list index or argument count
    return {Status::Error, error.what(), runner.state.statement};
  }
}

Observation run_with(const Program& program, RunRecord* log) {
  if (std::optional<CallFault> fault = find_call_fault(program)) {
    return {Status::Invalid, std::move(fault->cause), fault->place};
  }
  return makes_leaves(program) || differentiates(program) ? run_in<Differentiator>(program, log)
                                                          : run_in<Runner>(program, log);
}

}  // namespace

Observation run(const Program& program) { return run_with(program, nullptr); }

Observation run_recorded(const Program& program) {
  auto record = std::make_shared<RunRecord>();
  Observation seen = run_with(program, record.get());
  if (seen.status == Status::Ok) {
    record->index(program);
    seen.record = std::move(record);
  }
  return seen;
}

}  // namespace viewsmith::reference
