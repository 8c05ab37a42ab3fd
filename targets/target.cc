#include "targets/target.h"

namespace viewsmith {

const Contract& Target::contract() const {
  static const Contract everything;
  return everything;
}

std::vector<Outcome> Target::run_batch(std::span<const Program* const> programs) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(programs.size());
  for (const Program* program : programs) {
    outcomes.push_back(run(*program));
  }
  return outcomes;
}

Diagnosis Target::diagnose(const Program& /*program*/, MismatchKind /*kind*/, bool /*strict*/) {
  return {};
}

}  // namespace viewsmith
