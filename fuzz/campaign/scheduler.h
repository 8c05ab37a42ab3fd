#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "fuzz/campaign/job.h"
#include "fuzz/campaign/learning/learner.h"
#include "fuzz/campaign/steering.h"
#include "fuzz/campaign/triage.h"

namespace viewsmith::campaign {

// One program of a CheckTask: a suspect's probe, or a new program.
struct Checked {
  Failure* suspect = nullptr;
  uint64_t index = 0;
  WasteRates::Features features;
};

// A task, and what it is for.
struct Assignment {
  Task task;
  std::vector<Checked> checked;  // for a CheckTask
  Failure* failure = nullptr;    // for a MinimizeTask
  size_t cause = 0;              // for a DiagnoseTask
  double started = 0;
};

// What time still allows.
struct TimeLeft {
  bool fuzz = true;
  double minimize_until = 0;
  double seconds = 0;  // to the time limit; infinite if there is none
};

// Decides what an idle job does next.
class Scheduler {
 public:
  // The options have no zeros left. `target` is only asked, and never run.
  Scheduler(const CampaignOptions& options, const Target& target, Triage& triage, Learner& learner,
            Summary& summary);

  std::optional<Assignment> next(const TimeLeft& time_left);
  void note_done(const Assignment& assignment);

  // What is left of a scan that a program has cut short.
  void scan_again(ScanTask scan);

  // Where to go on if the jobs were to end now, and going on from there.
  Bookmark bookmark() const;
  void resume(const Bookmark& bookmark);

  // Guesses at how long the jobs need for the failures that wait, and one more: in all, as far as
  // their share of the time allows, and for diagnosing them alone.
  double seconds_to_settle(double seconds_left) const;
  double seconds_to_diagnose() const;

  void note_verdict(const Checked& checked, const Verdict& verdict);

  // The program came back without a verdict, and is to be handed out again.
  void put_off(const Checked& checked);

  // Counts a program that neither passed nor failed.
  void count_uncompared(const Verdict& verdict);

 private:
  std::optional<Assignment> next_on_built_in(const TimeLeft& time_left);
  std::optional<Assignment> next_on_external(const TimeLeft& time_left);
  std::optional<Assignment> minimize(Failure& failure, const TimeLeft& time_left);
  std::optional<Assignment> check(size_t count, bool may_fuzz);
  void add_new_program(Assignment& assignment);
  Pick pick_in_scope();
  void hand_out(Assignment& assignment, Pick pick);
  std::optional<Assignment> scan();
  bool has_runs_left() const;
  Failure* most_urgent(bool takes_minor_kinds);
  double seconds_for_one_finding() const;
  double share_left(double seconds_ahead) const;
  size_t backlog() const;
  double count_open_cases() const;
  size_t pack_size() const;

  const CampaignOptions& options_;
  const Target& target_;
  Triage& triage_;
  Learner& learner_;
  Summary& summary_;
  Picker picker_;
  uint64_t next_run_;
  std::map<uint64_t, ScanTask> waiting_scans_;  // by their first index
  std::map<uint64_t, uint64_t> running_;        // new programs that jobs have: from first to end
  size_t minimizing_ = 0;
  size_t diagnoses_ = 0;
  size_t checks_ = 0;  // tasks that were handed out
  double seconds_on_minor_kinds_ = 0;
};

}  // namespace viewsmith::campaign
