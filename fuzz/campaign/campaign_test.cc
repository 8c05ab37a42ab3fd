#include "fuzz/campaign/campaign.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/naming.h"
#include "fuzz/campaign/test_backend.h"
#include "fuzz/minimizer/command_predicate.h"
#include "reports/campaign_json.h"
#include "reports/files.h"
#include "reports/known_file.h"
#include "reports/wording.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

constexpr const char* kSliceFault = "slice-inverse-drops-step";
constexpr const char* kDropoutFault = "eval-dropout-copies";

class Campaign : public testing::Test {
 protected:
  Summary fuzz(const std::vector<std::string>& faults) {
    options_.make_target = [faults, hides = hides_stages_]() -> std::unique_ptr<Target> {
      std::unique_ptr<Target> target = make_target({.faults = faults});
      return hides ? std::make_unique<WithoutStages>(std::move(target)) : std::move(target);
    };
    return run_campaign(options_);
  }

  // As "kind: essentials", for each finding.
  static std::vector<std::string> causes(const Summary& summary) {
    std::vector<std::string> lines;
    lines.reserve(summary.findings.size());
    for (const Finding& finding : summary.findings) {
      lines.push_back(text("{}{}: {}", finding.known ? "known " : "",
                           kind_name(finding.signature().symptom.kind),
                           testing::PrintToString(finding.signature().essentials.names())));
    }
    return lines;
  }

  static auto cause(const char* start, const char* essential) {
    return testing::AllOf(testing::StartsWith(start), testing::HasSubstr(essential));
  }

  bool hides_stages_ = false;
  TemporaryFolder folder_;
  CampaignOptions options_{.seed = 3, .runs = 250, .jobs = 1, .folder = folder_.path() + "/out"};
};

TEST_F(Campaign, TwoFaultsGiveTwoFindingsOnAnyNumberOfJobs) {
  for (const bool hides : {false, true}) {
    hides_stages_ = hides;
    options_.jobs = 1;
    const Summary alone = fuzz({kSliceFault, kDropoutFault});
    ASSERT_THAT(causes(alone),
                testing::UnorderedElementsAre(cause("", "step="), cause("", "dropout")));
    EXPECT_EQ(alone.findings[0].count + alone.findings[1].count, alone.tally.failed);
    EXPECT_EQ(alone.findings[0].cause().names_a_bug(), !hides);
    options_.jobs = 3;
    EXPECT_EQ(render_known_file(fuzz({kSliceFault, kDropoutFault})), render_known_file(alone));
  }
}

TEST_F(Campaign, AKnownEntryHidesOnlyItsOwnFaultAndOnlyWhileItReproduces) {
  options_.known = parse_known_file(render_known_file(fuzz({kDropoutFault})), "k.toml");
  const Summary both = fuzz({kSliceFault, kDropoutFault});
  EXPECT_THAT(causes(both), testing::ElementsAre(cause("", "step="), cause("known", "dropout")));
  EXPECT_EQ(both.new_findings(), 1);
  EXPECT_GT(both.tally.skipped, 0);

  options_.runs = 10;
  const Summary fixed = fuzz({});
  EXPECT_EQ(fixed.stale.size(), 1);
  EXPECT_EQ(fixed.tally.skipped, 0);
}

TEST_F(Campaign, AKnownEntryMayBeOnlyAProgram) {
  const Program program =
      parse_program(on_two_matrices("aten.neg_(y); d = aten.dropout(x, 0.5, False); return d"));
  options_.known = {{.id = "mine", .program = program}};
  for (const bool hides : {false, true}) {
    hides_stages_ = hides;
    EXPECT_THAT(causes(fuzz({kSliceFault, kDropoutFault})),
                testing::ElementsAre(cause("", "step="), cause("known", "")));
  }
  options_.known[0].targets = {"torch-*"};
  EXPECT_EQ(fuzz({kDropoutFault}).new_findings(), 1);
}

TEST_F(Campaign, AFindingBecomesKnownOnResuming) {
  const Summary before = fuzz({kDropoutFault});
  options_.known = parse_known_file(render_known_file(before), "k.toml");
  options_.if_taken = IfTaken::Resume;
  const Summary after = fuzz({kDropoutFault});
  ASSERT_THAT(causes(after), testing::ElementsAre(cause("known", "dropout")));
  EXPECT_EQ(after.findings[0].count, before.findings[0].count);
  options_.known.clear();
  EXPECT_EQ(fuzz({kDropoutFault}).new_findings(), 1);
}

TEST_F(Campaign, AFailureWithoutAFileIsGeneratedAgainOnlyByTheSameGenerator) {
  const Summary first = fuzz({kDropoutFault});
  ASSERT_EQ(first.new_findings(), 1);
  options_.known = {{.id = "mine", .program = first.findings[0].program}};
  options_.if_taken = IfTaken::Resume;
  const auto resume_with = [&](const std::string& generator) {
    Summary stopped = first;
    stopped.findings.clear();
    stopped.bookmark.unsorted = {first.findings[0].index};
    stopped.bookmark.generator = generator;
    write_whole_file(options_.folder + "/summary.json", summary_json(stopped));
    return fuzz({kDropoutFault});
  };
  const Summary same = resume_with(first.bookmark.generator);
  EXPECT_EQ(same.unsorted, 0);
  EXPECT_EQ(same.tally.failed, first.tally.failed);

  EXPECT_EQ(resume_with("another").lost, 1);
  const Summary later = fuzz({kDropoutFault});
  EXPECT_EQ(later.unsorted, 1);
  EXPECT_EQ(later.tally.failed, first.tally.failed);
  EXPECT_THAT(shortfall_text(later), testing::HasSubstr("another version"));
}

TEST(CampaignCoverage, OfAnotherVersionGoesByName) {
  Coverage expected = campaign::empty_coverage();
  const Coverage ours = campaign::in_our_terms(
      {3, {"gone", expected.writes[1]}, {expected.views[2], expected.views[0]}, {9, 9, 1, 2}});
  expected.counts[expected.views.size() + 2] = 1;
  expected.counts[expected.views.size()] = 2;
  EXPECT_EQ(ours.counts, expected.counts);
  EXPECT_EQ(ours.programs, 3);
}

// Dies on `flip`. On `roll` it says that it hung, so that no timeout has to tell that from a slow
// machine.
class FragileTarget : public Target {
 public:
  std::string name() const override { return "fragile"; }

  Outcome run(const Program& program) override {
    const std::string source = print_program(program);
    if (source.find("aten.flip.") != std::string::npos) {
      std::abort();
    }
    if (source.find("aten.roll.") != std::string::npos) {
      return {.kind = Outcome::Kind::Hung, .message = "no answer"};
    }
    return inner_->run(program);
  }

 private:
  std::unique_ptr<Target> inner_ = make_target({.faults = {kDropoutFault}});
};

TEST_F(Campaign, GoesOnAfterCrashesAndHangs) {
  options_.make_target = [] { return std::make_unique<FragileTarget>(); };
  options_.ops = 16;
  options_.mechanisms = options_.gradients = options_.calls = 0;
  options_.timeout_seconds = 600;
  run_campaign(options_);
  const Summary stored = load_campaign(options_.folder);
  EXPECT_THAT(causes(stored), testing::IsSupersetOf({cause("crash", "flip"), cause("hang", "roll"),
                                                     cause("", "dropout")}));
  EXPECT_EQ(stored.tally.programs() + stored.tally.skipped, 250);
  for (const Finding& finding : stored.findings) {
    EXPECT_TRUE(finding.minimized);
    EXPECT_LE(finding.program.forward().body.size(), 6);
    EXPECT_EQ(print_program(finding.original),
              print_program(generate(3, finding.index, options_.generator()).program));
  }
}

// It answers no program at all, so a timeout is right however short it is.
class StuckTarget : public Target {
 public:
  std::string name() const override { return "stuck"; }

  Outcome run(const Program& /*program*/) override {
    pause();
    return {};
  }
};

TEST_F(Campaign, GoesOnAfterATimeout) {
  options_.make_target = [] { return std::make_unique<StuckTarget>(); };
  options_.ops = 1;
  options_.runs = 3;
  options_.timeout_seconds = 0.02;
  const Summary summary = run_campaign(options_);
  EXPECT_THAT(causes(summary), testing::ElementsAre(cause("hang", "")));
  EXPECT_EQ(summary.tally.failed + summary.tally.skipped, 3);
}

Finding found(MismatchKind kind, const std::vector<std::string>& essentials, uint64_t index) {
  Signature signature{{kind}, traits_named(essentials)};
  return {.id = campaign::name_of(signature),
          .signatures = {signature},
          .count = 10,
          .program = parse_program(on_two_matrices("pass")),
          .verdict = {Verdict::Kind::Mismatch},
          .minimized = true,
          .index = index};
}

TEST(Causes, JoinASpecialCaseInEitherOrder) {
  for (const bool general_first : {true, false}) {
    std::array findings{found(MismatchKind::Input, {"unfold", "write"}, 9),
                        found(MismatchKind::Value, {"int8", "unfold", "write"}, 4)};
    campaign::Causes causes(false);
    causes.adopt(findings[general_first ? 0 : 1], true);
    causes.adopt(found(MismatchKind::Input, {"expand", "write"}, 1), true);
    causes.adopt(findings[general_first ? 1 : 0], true);
    ASSERT_EQ(causes.findings().size(), 2);
    EXPECT_EQ(causes.findings()[1].id, "value-unfold");
    EXPECT_EQ(causes.findings()[1].count, 20);
    EXPECT_EQ(causes.findings()[1].index, 4);
  }
}

TEST(Causes, AKnownLayoutBugHidesNoWrongValue) {
  campaign::Causes causes(false);
  Finding layout = found(MismatchKind::Layout, {"flip"}, 0);
  layout.known = true;
  causes.adopt(layout, true);
  EXPECT_FALSE(causes[causes.adopt(found(MismatchKind::Value, {"flip"}, 1), true)].known);
}

}  // namespace
}  // namespace viewsmith
