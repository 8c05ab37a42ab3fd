#pragma once

#include <vector>

#include "functional/gradients/lineage.h"
#include "functional/options.h"
#include "functional/report.h"

namespace viewsmith::functional {

// As call_functionalized(), for plain tensors of which some may require grad. The calls that the
// keys below see give eager's gradients, and leave each tensor with eager's history. Throws
// LimitError where they cannot: docs/functionalization.md has the list.
std::vector<Tensor> call_keeping_gradients(const dispatch::TensorFunction& function,
                                           TensorSpan arguments, Lineages& lineages,
                                           const Options& options, Report* report = nullptr);

}  // namespace viewsmith::functional
