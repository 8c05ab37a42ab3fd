#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/causes.h"
#include "fuzz/campaign/known_entries.h"

namespace viewsmith::campaign {

// A failing program on its way to a finding.
struct Failure {
  enum class State : uint8_t {
    Suspect,      // it has a form's essentials; `probe` will tell whether that is all
    Unexplained,  // it is to be minimized
    Settled,
  };

  uint64_t index = 0;
  uint64_t seed = 0;
  double seconds = 0;
  Program original;
  bool from_pack = false;             // as in Finding
  std::optional<size_t> known_cause;  // if it is a known entry's program, and no generated one

  Program program;  // what still fails, with earlier forms' essentials taken away
  Verdict verdict;
  Symptom symptom;
  TraitSet traits;

  State state = State::Unexplained;
  bool in_flight = false;  // a job is on it
  bool is_audited = false;
  bool is_out_of_time = false;  // minimizing it was cut short
  bool is_on_disk = false;
  bool stays_on_disk = false;
  size_t next_form = 0;  // the forms before this one do not account for it
  Program probe;
};

// Sorts failures by root cause. It runs no target: it says what to run, and takes the results.
//
// A failure whose cause is a form's counts toward that at once, and one that names a new cause is
// minimized. Any other meets the forms of its layer and pass in order. If it has one's essentials,
// one of them is taken away. If it then passes, it counts toward that cause. If not, what is left
// meets the next forms, and is at last minimized. Its essentials then make it a new form of a
// cause, or a new cause.
class Triage {
 public:
  explicit Triage(bool target_is_slow) : target_is_slow_(target_is_slow), causes_(target_is_slow) {}

  Causes& causes() { return causes_; }
  std::list<Failure>& failures() { return failures_; }

  // The entry is in force. Gives its id.
  std::string add_known(const KnownEntry& entry, const EntryStatus& status);

  // A finding from before the campaign was resumed. Known entries come first.
  void add_earlier(Finding finding);

  // Takes `index`, `seed`, `seconds`, `original`, `from_pack`, `verdict`, `symptom` and
  // `is_on_disk`.
  void add(Failure failure);

  void take_probe(Failure& failure, Examined seen);

  void take_reduction(Failure& failure, std::optional<Reduction> reduction);

  // Time is up: the suspects of a new cause count toward it, and those of a known one still wait
  // for their probes. An unexplained failure becomes a finding only if it cannot be a repeat.
  void give_up();

  // The failing programs that are unsettled, or were given up on.
  std::vector<uint64_t> unsorted() const;
  std::vector<FailingPack> unsorted_packs() const;

  // Only minimizing would tell it from a finding or a known entry, or that is being done to its
  // twin.
  bool may_be_a_repeat(const Failure& failure) const;

  // Causes whose programs have yet to be diagnosed, oldest first.
  std::deque<size_t>& undiagnosed() { return undiagnosed_; }

 private:
  void classify(Failure& failure);
  void blame(Failure& failure, bool has_essentials);
  bool is_due_for_audit(const Failure& failure, const Form& form, bool has_essentials);
  void settle(Failure& failure, size_t cause);
  size_t cause_of(const Failure& failure, Reduction& reduction, std::vector<size_t>& joins);
  void keep_unminimized(Failure& failure, bool flaky);

  bool target_is_slow_;
  Causes causes_;
  std::list<Failure> failures_;
  std::deque<size_t> undiagnosed_;
  std::vector<size_t> unminimized_;
  std::vector<uint64_t> given_up_;
  std::vector<FailingPack> packs_given_up_;
};

}  // namespace viewsmith::campaign
