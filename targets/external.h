#pragma once

#include <memory>
#include <vector>

#include "targets/registry.h"

namespace viewsmith {

// The targets that run in a worker process: `torch-*` and `exec:`. Null for any other name. Throws
// InputError for an option that the target does not take.
std::unique_ptr<Target> make_external_target(const TargetOptions& options);

std::vector<CatalogEntry> list_external_targets();

}  // namespace viewsmith
