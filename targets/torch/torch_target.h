#pragma once

#include <memory>
#include <string>

#include "targets/target.h"
#include "targets/torch/layer.h"

namespace viewsmith::pytorch {

std::unique_ptr<Target> make_torch_target(std::string name, Settings settings);

}  // namespace viewsmith::pytorch
