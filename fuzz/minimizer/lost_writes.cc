#include "fuzz/minimizer/lost_writes.h"

#include <algorithm>

#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/input_plan.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {

bool may_be_a_lost_write(const Reduction& reduction) {
  return reduction.finished && gave_a_result(reduction.signature.symptom.kind) &&
         possible_essentials(reduction.program).has(Trait::WriteToInput) &&
         std::ranges::any_of(reduction.verdict.mismatches, [](const Mismatch& mismatch) {
           return mismatch.place.part == Place::Part::Input ||
                  mismatch.place.part == Place::Part::Storage;
         });
}

std::optional<Program> plainest_write(const Scope& scope) {
  using Write = BoundCall<ValueId>;
  for (const DType dtype : dtypes_by_plainness()) {
    Program program;
    const std::vector<Scalar> values{counting_value(dtype, 0), counting_value(dtype, 1)};
    program.inputs().returns = {
        program.inputs().add_call(Write(literal_operator(), values, Dims{2}, dtype))};
    Function& forward = program.forward();
    const ValueId x = forward.parameters.emplace_back(forward.add_value());
    replan_inputs(program, [](InputPlan&) { return true; });  // spells the values as the dtype's
    for (const Write& write :
         {Write(aten<"add_.Tensor">(), x, 1), Write(aten<"fill_.Scalar">(), x, 0),
          Write(aten<"add_.Scalar">(), x, 1), Write(aten<"mul_.Tensor">(), x, 2)}) {
      forward.body.clear();
      forward.add_effect(write);
      const Observation seen = reference::run_recorded(program);
      if (seen.status == Status::Ok && !scope.why_outside(program, seen)) {
        return tidy(program);
      }
    }
  }
  return std::nullopt;
}

bool accounts_for(const Reduction& plainest, const Reduction& reduction) {
  const Symptom& lost = plainest.signature.symptom;
  const Symptom& seen = reduction.signature.symptom;
  // A failure that also shows on a copy of the input is another, unless that write is lost as well.
  const bool is_as_wide = reduction.signature.essentials.has(Trait::WriteToInput) ||
                          !plainest.signature.essentials.has(Trait::WriteToInput);
  return is_as_wide && plainest.finished && lost.kind == MismatchKind::Input &&
         lost.may_share_place(seen) && (!seen.cause.names_a_bug() || lost.has_same_cause(seen));
}

}  // namespace viewsmith::minimizer
