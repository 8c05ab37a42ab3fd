#pragma once

#include "targets/torch/session.h"

namespace viewsmith::pytorch {

// Runs the program again in a fresh process, then in eager, then at each layer below `layer`, and
// then in ordinary spellings. The session and the layers are those of `target`.
Diagnosis diagnose_finding(Session& session, Target& target, const std::string& layer,
                           const Program& program, MismatchKind kind, bool strict);

}  // namespace viewsmith::pytorch
