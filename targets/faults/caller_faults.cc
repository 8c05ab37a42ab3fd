// Faults that only a second call, or only a gradient, can show.

#include "dispatch/meta.h"
#include "dispatch/trace.h"
#include "functional/calls.h"
#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

using dispatch::Tensor;
using dispatch::TensorSpan;

std::vector<std::string> guards_without_offsets(TensorSpan arguments) {
  const std::vector<Tensor> stand_ins = dispatch::to_meta(arguments);
  for (const Tensor& stand_in : stand_ins) {
    stand_in.impl().layout.offset = 0;
  }
  return dispatch::guards_for(stand_ins);
}

std::vector<std::string> guards_without_strides(TensorSpan arguments) {
  const std::vector<Tensor> stand_ins = dispatch::to_meta(arguments);
  for (const Tensor& stand_in : stand_ins) {
    Layout& layout = stand_in.impl().layout;
    layout.stride = contiguous_layout(layout.dtype, layout.size).stride;
  }
  return dispatch::guards_for(stand_ins);
}

template <auto kGuards>
void plant_guards(Planted& planted) {
  planted.add(functional::register_guards(kGuards));
}

template <OperatorName kName, GradMode kFrom, GradMode kTo>
void change_grad_mode(Program& program) {
  for (Statement& statement : program.forward().body) {
    if (statement.call() != nullptr && statement.call()->op == &aten<kName>() &&
        statement.mode == kFrom) {
      statement.mode = kTo;
    }
  }
}

}  // namespace

std::vector<Fault> caller_faults() {
  using enum GradMode;
  return {
      {.name = "guards-ignore-offsets",
       .description = "a second call with other offsets takes the first one's graph",
       .plant = plant_guards<guards_without_offsets>},
      {.name = "guards-ignore-strides",
       .description = "a second call with other strides takes the first one's graph",
       .plant = plant_guards<guards_without_strides>},
      {.name = "hidden-write-keeps-history",
       .description = "a gradient flows through `detach`, and through a write under no_grad",
       .rewrite = change_grad_mode<"clone.default", NoGrad, Enabled>},
      {.name = "write-back-without-grad",
       .description = "a written input gets its new values, but keeps its old history",
       .rewrite = change_grad_mode<"copy_.default", Enabled, NoGrad>},
      {.name = "scatter-without-grad",
       .description = "a write through `select` cuts the whole base off from its gradient",
       .rewrite = change_grad_mode<"select_scatter.default", Enabled, NoGrad>},
  };
}

}  // namespace viewsmith::faults
