#pragma once

#include <algorithm>
#include <limits>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/scheduler.h"

namespace viewsmith::campaign {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// When a campaign has to stop fuzzing, minimizing, and everything.
class Clock {
 public:
  explicit Clock(const CampaignOptions& options) : options_(options) {}

  // A resumed campaign has spent some time, and may have had answers.
  void start(double seconds_spent = 0, bool has_answers = false);
  void note_greeting() { first_greeting_ = std::min(first_greeting_, monotonic_seconds()); }
  void note_answer() { first_answer_ = std::min(first_answer_, monotonic_seconds()); }

  double seconds_spent() const { return monotonic_seconds() - started_; }
  bool is_over() const { return monotonic_seconds() >= deadline() + grace(); }

  // Fuzzing stops in time to minimize what waits, and minimizing in time to diagnose it. Once it is
  // too late for both, it stays so.
  TimeLeft time_left(const Scheduler& scheduler);
  bool has_given_up() const { return has_given_up_; }

 private:
  double deadline() const;

  // Past the deadline, what is under way gets a moment to end.
  double grace() const { return std::max(3.0, 0.05 * options_.seconds.value_or(0)); }

  const CampaignOptions& options_;
  double started_ = monotonic_seconds();
  double first_greeting_ = kNever;
  double first_answer_ = kNever;
  bool has_given_up_ = false;
};

}  // namespace viewsmith::campaign
