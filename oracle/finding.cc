#include "oracle/finding.h"

#include <algorithm>

namespace viewsmith {

size_t Summary::new_findings() const {
  return static_cast<size_t>(std::ranges::count(findings, false, &Finding::known));
}

bool Summary::is_below_floor() const {
  return tally.compared() == 0 || lacks_view_writes() ||
         100 * static_cast<double>(tally.passed) <
             min_passed * static_cast<double>(tally.programs());
}

bool Summary::lacks_view_writes() const {
  return learning.expects_view_writes &&
         std::ranges::count(left_out, LeftOut::By::Learning, &LeftOut::by) > 0 &&
         100 * static_cast<double>(learning.view_writes) <
             min_passed * static_cast<double>(learning.answered);
}

}  // namespace viewsmith
