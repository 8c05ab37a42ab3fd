#include "targets/registry.h"

#include "core/errors.h"
#include "targets/builtin.h"
#include "targets/external.h"
#include "targets/faults/fault.h"

namespace viewsmith {

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  if (options.skip_inherited && options.name != "torch-inductor" &&
      !options.name.starts_with("torch-compile:")) {
    fail<InputError>("--skip-inherited is for torch-inductor and torch-compile:MODULE:CALLABLE");
  }
  if (std::unique_ptr<Target> target = make_builtin_target(options)) {
    if (options.dynamic || options.device != "cpu") {
      fail<InputError>("--device and --dynamic are for the torch targets, not `{}`", options.name);
    }
    return target;
  }
  if (std::unique_ptr<Target> target = make_external_target(options)) {
    return target;
  }
  fail<InputError>("unknown target `{}`; `viewsmith list targets` shows them all", options.name);
}

std::vector<CatalogEntry> list_targets() {
  std::vector<CatalogEntry> entries = list_builtin_targets();
  for (CatalogEntry& entry : list_external_targets()) {
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<CatalogEntry> list_faults() {
  std::vector<CatalogEntry> entries;
  for (const faults::Fault& fault : faults::all_faults()) {
    entries.push_back({std::string(fault.name), text("[{}] {}", fault.target, fault.description)});
  }
  return entries;
}

}  // namespace viewsmith
