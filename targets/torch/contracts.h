#pragma once

#include "oracle/contract.h"
#include "targets/torch/layer.h"

namespace viewsmith::pytorch {

// What PyTorch's documentation, design notes and triage of reports promise for a layer. The table
// in docs/targets.md says the same in words.
Contract make_contract(Layer layer);

}  // namespace viewsmith::pytorch
