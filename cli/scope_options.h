#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "fuzz/generator/generator.h"
#include "oracle/contract.h"

namespace viewsmith::cli {

// --only-ops, --skip-ops, --dtypes and --plain-inputs.
class ScopeOptions {
 public:
  void declare(Options& options);

  Scope scope() const;

  // As they were given.
  std::vector<std::string> flags() const;

  // Throws InputError if the generator or the contract leaves nothing of a name, or no program of
  // them all. Warns of a name that the programs do not call. `generator` has the other settings.
  void check(GeneratorOptions generator, const Contract& contract = {}) const;

 private:
  void check_names(const Scope& declared) const;
  void warn_of_unused_names(GeneratorOptions generator) const;

  std::vector<std::string> only_ops_;
  std::vector<std::string> skip_ops_;
  std::vector<std::string> dtypes_;
  bool plain_inputs_ = false;
};

}  // namespace viewsmith::cli
