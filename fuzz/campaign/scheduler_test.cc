#include "fuzz/campaign/scheduler.h"

#include <gtest/gtest.h>

#include <limits>

#include "fuzz/campaign/settings.h"
#include "fuzz/campaign/test_backend.h"
#include "targets/layers.h"

namespace viewsmith::campaign {
namespace {

// The seconds are set by hand, so no clock decides anything.
class TimeShares : public testing::Test {
 protected:
  void add_failure(uint64_t index, const Cause& cause) {
    triage_.add({.index = index,
                 .original = generate(1, index, {.ops = static_cast<int>(index)}).program,
                 .symptom = {.kind = MismatchKind::Value, .cause = cause}});
  }

  // The index of the failure that is minimized next, or 0 if programs are checked.
  uint64_t next(TimeLeft time_left = {}) {
    time_left.minimize_until = std::numeric_limits<double>::infinity();
    const std::optional<Assignment> assignment = scheduler_.next(time_left);
    return assignment && assignment->failure != nullptr ? assignment->failure->index : 0;
  }

  FakeBackend target_{"fake", FakeBackend::flawless()};
  CampaignOptions options_ = with_defaults({.candidates = 1, .jobs = 1}, target_, std::nullopt);
  Summary summary_ = empty_summary(options_, "fake", "");
  Triage triage_{true};
  Learner learner_{options_, target_, summary_};
  Scheduler scheduler_{options_, target_, triage_, learner_, summary_};
};

TEST_F(TimeShares, TheFirstFailureIsMinimizedAtOnce) {
  add_failure(4, {});
  EXPECT_EQ(next(), 4);
}

TEST_F(TimeShares, FindingsWaitUntilTheyFitIntoAThird) {
  add_failure(4, {});
  summary_.effort = {.checking = 40, .minimizing = 8, .diagnosing = 2, .reductions = 1};
  EXPECT_EQ(next(), 0);
  summary_.effort.checking = 51;
  EXPECT_EQ(next(), 4);
}

TEST_F(TimeShares, FindingsBorrowOnlyFromTimeThatIsLeft) {
  add_failure(4, {});
  summary_.effort = {.checking = 10, .minimizing = 10, .reductions = 1};
  EXPECT_EQ(next({.seconds = 30}), 0);
  EXPECT_EQ(next({.seconds = 41}), 4);
}

TEST_F(TimeShares, ALongCampaignHasPaidBackWhatItBorrowed) {
  add_failure(4, {});
  summary_.effort = {.checking = 200, .minimizing = 100, .reductions = 10};
  EXPECT_EQ(next({.seconds = 1000}), 0);
  summary_.effort.checking = 231;
  EXPECT_EQ(next({.seconds = 1000}), 4);
}

TEST_F(TimeShares, NoShareHoldsOnceAllProgramsAreChecked) {
  add_failure(4, {});
  summary_.effort = {.checking = 1, .minimizing = 100, .reductions = 1};
  EXPECT_EQ(next({.fuzz = false}), 4);
}

TEST_F(TimeShares, AFailureGetsItsTurnIfTheLastProgramsAreSkipped) {
  const Signature hang{
      .symptom = {.kind = MismatchKind::Hang}, .essentials = {Trait::Write}, .skip = true};
  triage_.causes().add_form(triage_.causes().add({.id = "hang", .signatures = {hang}}), hang);
  add_failure(4, {.layer = "fake", .pass = "fusion", .defect = "fuses too much"});
  options_.runs = 3;
  options_.ops = 40;  // so that each program writes
  summary_.effort = {.checking = 1, .minimizing = 100, .reductions = 1};
  EXPECT_EQ(next(), 4);
  EXPECT_EQ(summary_.tally.skipped, 3);
}

TEST_F(TimeShares, ANewCauseGoesBeforeAPossibleRepeat) {
  Causes& causes = triage_.causes();
  const Signature earlier{.symptom = {.kind = MismatchKind::Value}, .essentials = {Trait::Print}};
  causes.add_form(causes.add({.id = "earlier", .signatures = {earlier}}), earlier);
  add_failure(2, {});
  add_failure(12, {.layer = "fake", .pass = "fusion", .defect = "fuses too much"});
  EXPECT_EQ(next(), 12);
}

}  // namespace
}  // namespace viewsmith::campaign
