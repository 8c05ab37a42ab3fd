#pragma once

#include <memory>
#include <vector>

#include "targets/registry.h"

namespace viewsmith {

// The targets that run in this process. Null if the name is not one of theirs.
std::unique_ptr<Target> make_builtin_target(const TargetOptions& options);

std::vector<CatalogEntry> list_builtin_targets();

// The most threads that their CPU kernels use from now on, in place of OMP_NUM_THREADS.
void set_builtin_thread_limit(int threads);

}  // namespace viewsmith
