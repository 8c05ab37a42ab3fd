#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "core/program/parser.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/output.h"
#include "fuzz/campaign/test_backend.h"
#include "fuzz/minimizer/command_predicate.h"
#include "reports/campaign_json.h"
#include "reports/wording.h"
#include "targets/baseline.h"
#include "targets/check.h"

namespace viewsmith {
namespace {

class Packs : public testing::Test {
 protected:
  Summary fuzz(const FakeBackend::Flaw& flaw) {
    options_.make_target = [flaw] { return std::make_unique<FakeBackend>("fake", flaw); };
    return run_campaign(options_);
  }

  static bool is_large(const Program& compiled) { return compiled.forward().body.size() >= 12; }

  static void wrong_when_large(const Program& compiled, Outcome& outcome) {
    if (is_large(compiled)) {
      FakeBackend::spoil(outcome);
    }
  }

  static void wrong_when_small(const Program& compiled, Outcome& outcome) {
    if (!is_large(compiled)) {
      FakeBackend::spoil(outcome);
    }
  }

  TemporaryFolder folder_;
  CampaignOptions options_{
      .seed = 5, .ops = 3, .candidates = 1, .runs = 24, .jobs = 1, .folder = folder_.path() + "/o"};
};

TEST_F(Packs, AFailureOfPacksAloneIsOneFindingThatFailsAsAProgram) {
  const Summary summary = fuzz(wrong_when_large);
  ASSERT_EQ(summary.new_findings(), 1);
  const Finding finding = load_campaign(options_.folder).findings[0];
  EXPECT_TRUE(finding.from_pack && finding.minimized && !finding.diagnosis.flaky);
  EXPECT_LT(finding.program.forward().body.size(), finding.original.forward().body.size());
  FakeBackend target("fake", wrong_when_large);
  EXPECT_EQ(check(target, finding.program).kind, Verdict::Kind::Mismatch);
  EXPECT_EQ(summary.tally.unconfirmed, summary.tally.failed);

  options_.pack = 1;
  EXPECT_EQ(fuzz(wrong_when_large).tally.passed, 24);
}

TEST_F(Packs, AFailureThatTheBaselineHasInPacksTooIsInherited) {
  options_.make_target = [] {
    return with_baseline(std::make_shared<FakeBackend>("new", wrong_when_large),
                         std::make_shared<FakeBackend>("old", wrong_when_large), true, 0);
  };
  const Summary summary = run_campaign(options_);
  EXPECT_EQ(summary.findings.size(), 0);
  EXPECT_GT(summary.tally.inherited, 12);
  EXPECT_EQ(summary.effort.reductions, 0);
}

TEST_F(Packs, AnAuditFindsWhatTheyHideAndStopsThem) {
  const Summary summary = fuzz(wrong_when_small);
  EXPECT_GT(summary.new_findings(), 0);
  EXPECT_GT(summary.tally.failed, summary.tally.passed);
  EXPECT_THAT(caveat_text(load_campaign(options_.folder)),
              testing::HasSubstr("Packing was stopped"));
}

TEST_F(Packs, TheFirstFindingDoesNotWaitForAWholeOneAndNoMemberIsLost) {
  int64_t failed_before_it = 0;
  options_.on_progress = [&](const Summary& summary, std::optional<double>) {
    failed_before_it = summary.effort.reductions == 0 ? summary.tally.failed : failed_before_it;
  };
  const auto raises_always = FakeBackend::raises("return", "IndexError in a.py:f");
  const Summary summary = fuzz(raises_always);
  EXPECT_EQ(failed_before_it, 3);
  EXPECT_EQ(summary.tally.passed, 0);
  EXPECT_EQ(summary.tally.failed + summary.tally.skipped, 24);

  options_.seconds = 170;  // too short to be sure that the rest gets its turn
  fuzz(raises_always);
  EXPECT_EQ(failed_before_it, 8);
}

TEST_F(Packs, OneThatIsHandedBackComparesNoMember) {
  const Summary summary = fuzz([](const Program& compiled, Outcome& outcome) {
    outcome.handed_back = is_large(compiled) || forward_has(compiled, "_.");
  });
  EXPECT_GT(summary.tally.handed_back, 0);
  EXPECT_EQ(summary.tally.passed + summary.tally.handed_back, 24);

  const Summary nothing =
      fuzz([](const Program&, Outcome& outcome) { outcome.handed_back = true; });
  EXPECT_EQ(nothing.tally.handed_back, 24);
  EXPECT_TRUE(nothing.is_below_floor());
}

TEST_F(Packs, AFailureThatNeverRepeatsIsStillAFinding) {
  const Summary summary = fuzz([runs = 0](const Program&, Outcome& outcome) mutable {
    if (++runs <= 8) {
      FakeBackend::spoil(outcome);
    }
  });
  ASSERT_GT(summary.new_findings(), 0);
  EXPECT_TRUE(summary.findings[0].diagnosis.flaky);
}

TEST_F(Packs, OneThatWasNotMinimizedIsTakenUpOnResuming) {
  bool has_failed = false;
  options_.on_progress = [&](const Summary& summary, auto) {
    has_failed = summary.tally.failed > 0;
  };
  options_.is_interrupted = [&] { return has_failed; };
  options_.runs = 8;
  ASSERT_EQ(fuzz(wrong_when_large).bookmark.packs.size(), 1);

  options_.is_interrupted = nullptr;
  options_.if_taken = IfTaken::Resume;
  const Summary resumed = fuzz(wrong_when_large);
  ASSERT_EQ(resumed.new_findings(), 1);
  EXPECT_TRUE(resumed.findings[0].minimized);
}

TEST_F(Packs, ResumingACampaignThatRanOutOfTimeOnlyMinimizes) {
  bool has_failed = false;
  options_.on_progress = [&](const Summary& summary, auto) {
    has_failed = summary.tally.failed > 0;
  };
  options_.is_interrupted = [&] { return has_failed; };
  Summary stopped = fuzz(FakeBackend::spoils("_."));
  ASSERT_GT(stopped.unsorted, 0);
  stopped.ending = Summary::Ending::Finished;
  stopped.runs.reset();
  stopped.time_limit = stopped.seconds;
  {
    campaign::Output output(options_.folder, IfTaken::Resume);
    output.take_over(stopped);
    output.write(stopped);
  }

  options_.is_interrupted = nullptr;
  options_.if_taken = IfTaken::Resume;
  options_.runs.reset();
  const Summary resumed = fuzz(FakeBackend::spoils("_."));
  EXPECT_EQ(resumed.unsorted, 0);
  EXPECT_EQ(resumed.tally.programs(), stopped.tally.programs());
  ASSERT_GT(resumed.new_findings(), 0);
  EXPECT_TRUE(resumed.findings[0].minimized);
}

class Shortcuts : public Packs {
 protected:
  Summary fuzz(const FakeBackend::Flaw& in_full, const FakeBackend::Flaw& on_shortcut) {
    options_.runs = 160;
    options_.make_target = [in_full, on_shortcut] {
      auto target = std::make_unique<FakeBackend>("fake", in_full);
      target->add_shortcut(on_shortcut);
      return target;
    };
    return run_campaign(options_);
  }
};

TEST_F(Shortcuts, TakeMostProgramsAndTheSummarySaysHowMany) {
  const Tally tally = fuzz(FakeBackend::flawless(), FakeBackend::flawless()).tally;
  EXPECT_EQ(tally.passed, 160);
  EXPECT_EQ(tally.by_shortcut, 160 - (2 * 8));
  EXPECT_EQ(load_campaign(options_.folder).tally.by_shortcut, tally.by_shortcut);

  options_.pack = 1;
  EXPECT_EQ(fuzz(FakeBackend::flawless(), FakeBackend::flawless()).tally.by_shortcut, 0);
  options_.pack = 0;
  options_.max_elements = 200;
  EXPECT_EQ(fuzz(FakeBackend::flawless(), FakeBackend::flawless()).tally.by_shortcut, 0);
}

TEST_F(Shortcuts, StillServeWhenPackingHasStopped) {
  const auto wrong_alone = [](const Program& compiled, Outcome& outcome) {
    if (forward_has(compiled, "_.")) {
      wrong_when_small(compiled, outcome);
    }
  };
  const Summary summary = fuzz(wrong_alone, wrong_alone);
  ASSERT_TRUE(summary.packing_stopped_by);
  EXPECT_GT(summary.tally.by_shortcut, summary.tally.passed / 2);
}

TEST_F(Shortcuts, DoNotGetAFailureThatWasPutOff) {
  const auto raises_always = FakeBackend::raises("return", "IndexError in a.py:f");
  EXPECT_GE(fuzz(raises_always, FakeBackend::flawless()).tally.failed, 8);
}

TEST_F(Shortcuts, TheirOwnFailuresAreNoFindings) {
  const Summary summary = fuzz(FakeBackend::flawless(), FakeBackend::spoils("aten"));
  EXPECT_EQ(summary.findings.size(), 0);
  EXPECT_EQ(summary.tally.passed, 160);
}

TEST_F(Shortcuts, ABugThatTheySkipIsFoundAndMinimized) {
  const Summary summary = fuzz(FakeBackend::spoils("_."), FakeBackend::flawless());
  ASSERT_GT(summary.new_findings(), 0);
  EXPECT_TRUE(summary.findings[0].minimized);
  EXPECT_LE(summary.findings[0].program.forward().body.size(), 2);
}

TEST_F(Shortcuts, AMinimalProgramFailsWithoutThem) {
  const Summary summary = fuzz(FakeBackend::spoils("_."), FakeBackend::spoils(""));
  ASSERT_GT(summary.new_findings(), 0);
  for (const Finding& finding : summary.findings) {
    EXPECT_TRUE(finding.from_pack || forward_has(finding.program, "_.")) << finding.id;
  }
}

TEST(JoinedPrograms, DoWhatTheirMembersDo) {
  for (uint64_t first = 0; first < 120; first += 4) {
    std::vector<Generated> members;
    for (uint64_t index = first; index < first + 4; ++index) {
      members.push_back(generate(9, index, {.ops = 5, .mechanisms = 70}));
    }
    std::vector<const Program*> programs;
    std::vector<Bytes> expected;
    for (const Generated& member : members) {
      programs.push_back(&member.program);
      for (const ObservedTensor& output : member.expected.outputs) {
        expected.push_back(output.elements);
      }
    }
    const std::string source = print_program(join_programs(programs));
    const Observation joined = reference::run(parse_program(source));
    ASSERT_EQ(joined.status, Status::Ok) << joined.message << source;
    std::vector<Bytes> actual(joined.outputs.size());
    std::ranges::transform(joined.outputs, actual.begin(), &ObservedTensor::elements);
    EXPECT_EQ(actual, expected) << source;
  }
}

}  // namespace
}  // namespace viewsmith
