#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "fuzz/campaign/learning/inquiry.h"

namespace viewsmith::campaign {

// Holds a campaign's scope: what the user chose and the profile allows, less what was learned. It
// runs no target: it says what to ask, one inquiry at a time, and takes the results.
class Learner {
 public:
  // The target has been described. The learner keeps `summary.left_out` and `summary.learning`.
  Learner(const CampaignOptions& options, const Target& target, Summary& summary);

  const Scope& scope() const { return scope_; }

  // The summary has taken in the earlier campaign's totals.
  void resume(const Bookmark& bookmark);
  void mark(Bookmark& bookmark) const;

  // What became of a program that the target was sent.
  void note(const Program& program, const Verdict& verdict);

  std::optional<LearnTask> next(double deadline);
  void take(const LearnResult& result);

  bool is_learning() const { return is_learning_; }

  // Whether new programs should wait for the inquiry, since most would be refused.
  bool holds_programs_back() const { return is_asking_ && (is_surveying_ || refusal_lead_ > 1); }

  // One program that gives no result costs its pack a bisection, so an open profile's packs are
  // about as long as the target's runs of programs that give one.
  size_t pack_size(size_t most) const;

  // The scope holds no program. Takes back the last inquiry's lessons, or all if there is no such
  // inquiry, and stops learning. False if there is nothing to take back.
  bool retract();

 private:
  void update_scope();
  bool is_survey_due() const;
  bool programs_write_through_views() const;

  const CampaignOptions& options_;
  const Target& target_;
  Summary& summary_;
  bool is_learning_;
  Scope scope_;
  Evidence evidence_;
  std::deque<Refusal> refusals_;  // to be explained
  std::vector<Part> unsurveyed_;
  std::optional<size_t> before_last_lessons_;  // the length that `summary.left_out` had
  bool takes_probes_ = false;
  bool is_asking_ = false;
  bool is_surveying_ = false;
  uint64_t next_draw_ = 0;
  int64_t refusals_seen_ = 0;
  int64_t quiet_until_ = 0;             // in `refusals_seen_`
  double share_without_result_ = 0.25;  // of late
  int refusal_lead_ = 0;                // of late, over the programs that were taken
};

}  // namespace viewsmith::campaign
