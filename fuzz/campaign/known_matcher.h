#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/minimizer/reduction.h"

namespace viewsmith::campaign {

bool applies_to(const KnownEntry& entry, const std::string& target);

// Tells whether known entries account for single failures, by the rule of a campaign: a failure has
// an entry's essentials and is gone once they are taken away, or it minimizes to a form of the
// entry.
class KnownMatcher {
 public:
  KnownMatcher(std::vector<KnownEntry> entries, Subject subject);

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
  bool take_layer_if_live(Entry& entry, Signature& signature);
  bool is_candidate(Entry& entry, Signature signature, const Suspect& suspect);
  std::optional<Suspect> what_remains(const Suspect& suspect, const Signature& signature);
  const KnownEntry* match_minimized(const Program& failing);

  std::vector<Entry> entries_;
  Subject subject_;
  std::shared_ptr<Target> target_;  // the subject's, isolated
};

}  // namespace viewsmith::campaign
