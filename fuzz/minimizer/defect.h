#pragma once

#include "oracle/finding.h"
#include "targets/target.h"

namespace viewsmith::minimizer {

// Where no pass is known, says from outside what the target does to a minimal program: which
// statement's own result it gets wrong, or else which wrong program it runs in its place. That is
// the same for forms of one bug whose essentials differ. Sets `defect` and `rewrite` of the
// signature's cause, or leaves them empty. `target` is the layer that the failure shows in.
void find_defect(Target& target, const Program& minimal, Signature& signature, bool strict);

}  // namespace viewsmith::minimizer
