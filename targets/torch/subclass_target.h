#pragma once

#include <memory>

#include "targets/target.h"
#include "targets/torch/session.h"

namespace viewsmith::pytorch {

// Runs each program at the four subclass layers, and answers with the first that goes wrong.
// `plain` is aot_eager on plain tensors, in the same session.
std::unique_ptr<Target> make_subclass_target(std::string name, std::shared_ptr<Session> session,
                                             std::unique_ptr<Target> plain);

}  // namespace viewsmith::pytorch
