#include "oracle/finding.h"

#include <algorithm>

#include "core/program/callers.h"

namespace viewsmith {
namespace {

bool has_too_few_passes(const CallerTally& tally, double min_passed) {
  return tally.compared == 0 ||
         100 * static_cast<double>(tally.passed) < min_passed * static_cast<double>(tally.programs);
}

}  // namespace

void CallerTally::count(Verdict::Kind verdict) {
  using enum Verdict::Kind;
  ++programs;
  compared += verdict == Pass || verdict == Mismatch || verdict == Inherited ? 1 : 0;
  passed += verdict == Pass ? 1 : 0;
}

void CallerTally::add(const CallerTally& more) {
  programs += more.programs;
  compared += more.compared;
  passed += more.passed;
}

void CallerTallies::count(const Program& program, Verdict::Kind verdict) {
  if (program.has_main() && differentiates(program)) {
    gradients.count(verdict);
  }
  if (program.has_main() && forward_calls(program).size() > 1) {
    calls.count(verdict);
  }
}

void CallerTallies::add(const CallerTallies& more) {
  gradients.add(more.gradients);
  calls.add(more.calls);
}

size_t Summary::new_findings() const {
  return static_cast<size_t>(std::ranges::count(findings, false, &Finding::known));
}

bool Summary::is_below_floor() const {
  return tally.compared() == 0 || lacks_view_writes() || lacks_gradients() || lacks_calls() ||
         100 * static_cast<double>(tally.passed) <
             min_passed * static_cast<double>(tally.programs());
}

bool Summary::lacks_gradients() const {
  return requires_gradients && has_too_few_passes(callers.gradients, min_passed);
}

bool Summary::lacks_calls() const {
  return requires_calls && has_too_few_passes(callers.calls, min_passed);
}

bool Summary::lacks_view_writes() const {
  return learning.expects_view_writes &&
         std::ranges::count(left_out, LeftOut::By::Learning, &LeftOut::by) > 0 &&
         100 * static_cast<double>(learning.view_writes) <
             min_passed * static_cast<double>(learning.answered);
}

}  // namespace viewsmith
