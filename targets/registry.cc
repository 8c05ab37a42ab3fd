#include "targets/registry.h"

#include "core/errors.h"
#include "targets/builtin.h"
#include "targets/faults/fault.h"

namespace viewsmith {

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  if (std::unique_ptr<Target> target = make_builtin_target(options)) {
    if (options.dynamic || options.device != "cpu") {
      fail<InputError>("--device and --dynamic are for the torch targets, not `{}`", options.name);
    }
    return target;
  }
  fail<InputError>("unknown target `{}`; `viewsmith list targets` shows them all", options.name);
}

std::vector<CatalogEntry> list_targets() { return list_builtin_targets(); }

std::vector<CatalogEntry> list_faults() {
  std::vector<CatalogEntry> entries;
  for (const faults::Fault& fault : faults::all_faults()) {
    entries.push_back({std::string(fault.name), std::string(fault.description)});
  }
  return entries;
}

}  // namespace viewsmith
