#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/minimizer/reduction.h"

namespace viewsmith::campaign {

bool applies_to(const KnownEntry& entry, const std::string& target);

// Tells whether known entries account for single failures, by the rule of a campaign: a failure has
// an entry's essentials, and is gone once they are taken away.
class KnownMatcher {
 public:
  KnownMatcher(std::vector<KnownEntry> entries, Target& target, bool strict);

  // Null if the failure is new, or has a new cause besides a known one.
  const KnownEntry* match(const Program& failing, const Verdict& verdict);

 private:
  struct Entry {
    KnownEntry known;
    std::string source;            // of its program
    std::optional<Examined> seen;  // how that fares now, once it was needed
  };

  struct Suspect {
    Program program;
    Symptom symptom;
  };

  Examined examine(const Program& program);
  bool is_candidate(Entry& entry, Signature signature, const Suspect& suspect);
  std::optional<Suspect> what_remains(const Suspect& suspect, const Signature& signature);

  std::vector<Entry> entries_;
  Target& target_;
  bool strict_;
};

}  // namespace viewsmith::campaign
