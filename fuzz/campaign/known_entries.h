#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "oracle/finding.h"
#include "targets/layers.h"

// What a known entry may account for on the target at hand.
namespace viewsmith::campaign {

bool applies_to(const KnownEntry& entry, const std::string& target);

struct EntryStatus {
  enum class Kind : uint8_t {
    InForce,
    Stale,    // its program no longer fails as the entry says
    Untried,  // the target does not take its program, or leaves it to eager or to the baseline
  };

  Kind kind = Kind::InForce;
  Examined seen;  // of its program, if it has one
  std::vector<Signature>
      forms;  // its signatures, each tied to its cause; none if it must be minimized
};

// Runs the entry's program, on the lowest of the target's layers that the entry names. So a backend
// that happens to fail that program too does not inherit an entry for a bug of PyTorch's.
EntryStatus try_entry(const KnownEntry& entry, Target& target, bool strict);

}  // namespace viewsmith::campaign
