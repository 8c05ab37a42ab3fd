#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/contract.h"
#include "oracle/leniency.h"

namespace viewsmith {

// What a target says of itself. docs/plugins.md describes each field. The default is that of a
// target which shows and promises everything, and takes all programs that have no `main`.
struct Profile {
  // What it takes. A list that is not given is open, and a campaign learns it.
  std::optional<std::vector<std::string>> operators;  // names or patterns
  std::vector<std::string> skip_operators;
  std::optional<std::vector<DType>> dtypes;
  bool plain_inputs = false;
  bool callers = false;  // programs with a `main`; their gradients too, if it shows those
  std::vector<Contract::Exclusion> unsupported;

  // What it answers for.
  Shown shows;
  std::vector<Leniency> excuses;
  std::vector<std::string> refusals;

  // How to run it.
  size_t pack = 1;
  bool calls_twice = false;
  bool is_pure = false;  // it gets functions that write to copies of their arguments
  bool is_costly = false;
  bool has_shortcut = false;
  bool yields_graphs = false;
  double timeout_seconds = 30;

  // Its place among other targets, by their names.
  std::string component;  // what to blame if this is the first layer that fails
  std::string below;
  std::string screen;             // a cheaper one that raises where this one would
  std::string quick_screen;       // a far cheaper one that raises on much of that
  std::vector<std::string> runs;  // it is all of these in turn
};

// What it says that it takes, traits aside. Both throw InputError if a name matches no operator.
Scope declared_scope(const Profile& profile);
// As a profile's `shows` spells them.
std::vector<std::string> parts_not_shown(const Profile& profile);

Contract make_contract(const Profile& profile);

}  // namespace viewsmith
