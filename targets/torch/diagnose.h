#pragma once

#include "targets/torch/session.h"

namespace viewsmith::pytorch {

// Runs the program again in a fresh process, then in eager, then at each layer below `layer`.
Diagnosis diagnose_finding(Session& session, Layer layer, const Program& program, MismatchKind kind,
                           bool strict);

}  // namespace viewsmith::pytorch
