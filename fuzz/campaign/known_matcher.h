#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/known_entries.h"
#include "fuzz/minimizer/reduction.h"

namespace viewsmith::campaign {

// Tells whether known entries account for single failures, by the rule of a campaign: a failure has
// an entry's cause; or it has its essentials and is gone once they are taken away; or it minimizes
// to a form of the entry.
class KnownMatcher {
 public:
  KnownMatcher(std::vector<KnownEntry> entries, Subject subject);

  // Null if the failure is new, or has a new cause besides a known one.
  const KnownEntry* match(const Program& failing, const Observation& expected,
                          const Verdict& verdict);

 private:
  struct Entry {
    KnownEntry known;
    std::string source;                 // of its program
    std::optional<EntryStatus> status;  // once it was needed
  };

  struct Suspect {
    Program program;
    Symptom symptom;
    TraitSet traits;
  };

  // None unless the entry is in force.
  const std::vector<Signature>& forms_of(Entry& entry);
  const std::vector<Signature>& minimal_forms_of(Entry& entry);
  const KnownEntry* match_cause(const Symptom& symptom);
  bool is_its_program(Entry& entry, const std::string& source, const Symptom& symptom);
  bool is_gone_without_essentials(Suspect& suspect, const Signature& form);

  // `loose` is null, or the form of `likely` that probes have put the failure down to.
  const KnownEntry* match_minimized(const Program& failing, const KnownEntry* likely,
                                    const Signature* loose);

  std::vector<Entry> entries_;
  Subject subject_;
  std::shared_ptr<Target> target_;  // the subject's, isolated
};

}  // namespace viewsmith::campaign
