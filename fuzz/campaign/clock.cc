#include "fuzz/campaign/clock.h"

namespace viewsmith::campaign {
namespace {

constexpr double kSecondsToStart = 120;

}  // namespace

void Clock::start(double seconds_spent, bool has_answers) {
  started_ = monotonic_seconds() - seconds_spent;
  first_answer_ = has_answers ? monotonic_seconds() : kNever;
}

// A worker may take longer to start than a short budget lasts. So until the first answer, the
// budget counts from its greeting, or if the user set none, not at all.
double Clock::deadline() const {
  if (!options_.seconds || options_.only_minimizes) {
    return kNever;
  }
  const double patience =
      options_.awaits_first_answer
          ? kNever
          : std::min(first_greeting_ + *options_.seconds, started_ + kSecondsToStart);
  return std::max(started_ + *options_.seconds, std::min(first_answer_, patience));
}

TimeLeft Clock::time_left(const Scheduler& scheduler) {
  if (options_.only_minimizes) {
    return {.fuzz = false, .minimize_until = kNever};
  }
  const double now = monotonic_seconds();
  const double budget = options_.seconds.value_or(0);
  const double minimize_until =
      deadline() + grace() / 2 - std::min(scheduler.seconds_to_diagnose(), budget / 8);
  has_given_up_ = has_given_up_ || now >= minimize_until;
  if (has_given_up_) {
    return {.fuzz = false};
  }
  const double left = std::max(deadline() - now, 0.0);
  return {.fuzz = now < deadline() - std::min(scheduler.seconds_to_settle(left), budget / 3),
          .minimize_until = minimize_until,
          .seconds = left};
}

}  // namespace viewsmith::campaign
