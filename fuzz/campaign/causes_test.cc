#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "core/program/test_programs.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/known_matcher.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/naming.h"
#include "fuzz/campaign/test_backend.h"
#include "fuzz/campaign/triage.h"
#include "fuzz/minimizer/command_predicate.h"
#include "reports/campaign_json.h"
#include "reports/known_file.h"
#include "targets/check.h"

namespace viewsmith::campaign {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// A bug of a pass, which spoils every program that has one of the words.
struct PassBug {
  std::vector<std::string> words;
  std::string pass;
  std::string defect;

  bool strikes(const Program& program) const {
    return std::ranges::any_of(words, [&](const auto& word) { return forward_has(program, word); });
  }
};

class StagedBackend : public FakeBackend {
 public:
  explicit StagedBackend(const std::vector<PassBug>& bugs)
      : FakeBackend("staged",
                    [bugs](const Program& compiled, Outcome& outcome) {
                      if (std::ranges::any_of(
                              bugs, [&](const PassBug& bug) { return bug.strikes(compiled); })) {
                        spoil(outcome);
                      }
                    }),
        bugs_(bugs) {}

  Located locate(const Program& program, const Mismatch& /*mismatch*/,
                 const Cause* /*expected*/) override {
    const auto bug =
        std::ranges::find_if(bugs_, [&](const PassBug& each) { return each.strikes(program); });
    if (bug == bugs_.end()) {
      return {{.pass = std::string(kUnknownPass)}};
    }
    return {{.pass = bug->pass, .defect = bug->defect, .rewrite = "it did wrong"}};
  }

 private:
  std::vector<PassBug> bugs_;
};

PassBug folding_bug() { return {{"aten.select.", "aten.slice."}, "fold", "drops a view"}; }
PassBug fusing_bug() { return {{"aten.add"}, "fuse", "reads too late"}; }

Program program_doing(const std::string& body) { return parse_program(on_two_matrices(body)); }

std::vector<std::string> ids_of(const Summary& summary) {
  std::vector<std::string> ids;
  ids.reserve(summary.findings.size());
  for (const Finding& finding : summary.findings) {
    ids.push_back(finding.id);
  }
  return ids;
}

class CausesInCampaigns : public testing::Test {
 protected:
  Summary fuzz(const std::vector<PassBug>& bugs, uint64_t seed,
               std::vector<KnownEntry> known = {}) {
    return run_campaign({.make_target = [bugs] { return std::make_unique<StagedBackend>(bugs); },
                         .seed = seed,
                         .ops = 4,
                         .candidates = 1,
                         .runs = 60,
                         .pack = 1,
                         .jobs = 1,
                         .known = std::move(known),
                         .folder = text("{}/{}", folder_.path(), seed)});
  }

  TemporaryFolder folder_;
};

TEST_F(CausesInCampaigns, EachBugIsOneFindingAndIsMinimizedOnce) {
  const std::vector<PassBug> bugs{folding_bug(), fusing_bug()};
  const Summary first = fuzz(bugs, 1);
  ASSERT_THAT(ids_of(first), UnorderedElementsAre("fold-drops-a-view", "fuse-reads-too-late"));
  EXPECT_EQ(first.effort.reductions, 2);
  for (const Finding& finding : load_campaign(first.folder).findings) {
    const PassBug& bug = finding.cause().pass == "fold" ? bugs[0] : bugs[1];
    EXPECT_EQ(finding.cause().layer, "staged");
    EXPECT_EQ(finding.cause().rewrite, "it did wrong");
    EXPECT_TRUE(bug.strikes(finding.program));
    ASSERT_GT(finding.count, 1);
    ASSERT_FALSE(finding.repeats.empty());
    EXPECT_TRUE(bug.strikes(finding.repeats.back()));
  }

  const Summary second = fuzz(bugs, 2);
  const Summary merged = merge_campaigns({first.folder, second.folder}, folder_.path() + "/m", {});
  EXPECT_EQ(ids_of(merged), ids_of(first));
  EXPECT_EQ(merged.findings[0].count + merged.findings[1].count, merged.tally.failed);
}

TEST_F(CausesInCampaigns, AKnownEntryNeedsNoOtherFormsAndHidesNoOtherBug) {
  const std::string file = render_known_file(fuzz({folding_bug()}, 1));
  EXPECT_THAT(file, testing::HasSubstr(R"(pass = "fold", defect = "drops a view")"));
  EXPECT_THAT(file, testing::Not(testing::HasSubstr("also")));
  const std::vector<KnownEntry> known = parse_known_file(file, "k.toml");

  const Summary again = fuzz({folding_bug()}, 2, known);
  EXPECT_EQ(again.findings.size(), 1);
  EXPECT_EQ(again.new_findings(), 0);
  EXPECT_EQ(again.effort.reductions, 0);

  // The same pass goes wrong in another way, on programs that have the entry's essentials.
  const PassBug other{{"aten.add"}, "fold", "adds twice"};
  const Summary worse = fuzz({other, folding_bug()}, 3, known);
  EXPECT_THAT(ids_of(worse), ElementsAre("fold-adds-twice", "fold-drops-a-view"));
  EXPECT_EQ(worse.new_findings(), 1);
}

TEST(Causes, DecideWhatAnEntryOfFormat1AccountsFor) {
  const KnownEntry entry{.id = "old",
                         .signatures = {{{}, traits_named({"select"})}},
                         .program = program_doing("r = aten.select(x, 0, 0); return r")};
  const auto target = std::make_shared<StagedBackend>(
      std::vector<PassBug>{{{"aten.flip"}, "fuse", "reads too late"}, folding_bug()});
  const auto is_known = [&](const std::string& body) {
    const Program program = program_doing(body);
    const Observation expected = reference::run(program);
    return KnownMatcher({entry}, {target})
               .match(program, expected, check(*target, program, expected, false)) != nullptr;
  };
  EXPECT_TRUE(is_known("r = aten.slice(x, 0, 1); return r"));
  EXPECT_FALSE(is_known("s = aten.select(x, 0, 0); r = aten.flip(s, [0]); return r"));
}

// Each of two passes spoils the outputs of one dtype.
class TwoPassBackend : public FakeBackend {
 public:
  TwoPassBackend()
      : FakeBackend("staged", [](const Program& /*compiled*/, Outcome& outcome) {
          for (ObservedTensor& output : outcome.observation.outputs) {
            if (!pass_for(output).empty()) {
              std::ranges::fill(output.elements, std::byte{77});
            }
          }
        }) {}

  Located locate(const Program& program, const Mismatch& mismatch,
                 const Cause* /*expected*/) override {
    const Observation expected = reference::run(program);
    const auto pass_of = [&](const Mismatch& each) {
      return pass_for(expected.outputs[each.place.index]);
    };
    std::vector<Mismatch> remaining = all_departures(expected, run(program));
    std::erase_if(remaining,
                  [&](const Mismatch& each) { return pass_of(each) == pass_of(mismatch); });
    return {.cause = {.pass = pass_of(mismatch), .defect = "spoils"}, .remaining = remaining};
  }

 private:
  static std::string pass_for(const ObservedTensor& output) {
    const DType dtype = output.layout.dtype;
    return dtype == DType::Int16 ? "short" : dtype == DType::Int32 ? "wide" : "";
  }
};

TEST(Causes, AKnownBugHidesNoOtherInTheSameProgram) {
  const std::string both =
      "a = aten.zeros([2], dtype=torch.int16); b = aten.zeros([2], dtype=torch.int32); return ";
  const KnownEntry first{.id = "short", .program = program_doing(both + "a")};
  const KnownEntry second{.id = "wide", .program = program_doing(both + "b")};
  const Program program = program_doing(both + "a, b");
  const auto target = std::make_shared<TwoPassBackend>();
  const Observation expected = reference::run(program);
  const Verdict verdict = check(*target, program, expected, false);
  EXPECT_EQ(KnownMatcher({first}, {target}).match(program, expected, verdict), nullptr);
  EXPECT_EQ(KnownMatcher({second}, {target}).match(program, expected, verdict), nullptr);
  EXPECT_NE(KnownMatcher({first, second}, {target}).match(program, expected, verdict), nullptr);

  const Subject subject{.target = target,
                        .is_known = [](const Symptom& each) { return each.cause.pass == "short"; }};
  EXPECT_EQ(reduce_failure(subject, program).value_or(Reduction{}).signature.symptom.cause.pass,
            "wide");
}

TEST(Causes, ANewBugDoesNotTakeOverTheEntryOfAFixedOne) {
  const KnownEntry entry{.program = program_doing("r = aten.select(x, 0, 0); return r"),
                         .cause = {.pass = "fold", .defect = "drops a view"}};
  StagedBackend unfixed({folding_bug()});
  StagedBackend newly_broken({{{"aten.select."}, "fuse", "reads too late"}});
  EXPECT_EQ(try_entry(entry, unfixed, false).kind, EntryStatus::Kind::InForce);
  StagedBackend in_the_same_pass({{{"aten.select."}, "fold", "adds twice"}});
  EXPECT_EQ(try_entry(entry, newly_broken, false).kind, EntryStatus::Kind::Stale);
  EXPECT_EQ(try_entry(entry, in_the_same_pass, false).kind, EntryStatus::Kind::Stale);
}

TEST(Causes, AFailureWithNoNameIsNotMinimizedIntoAKnownOne) {
  const auto target = std::make_shared<StagedBackend>(std::vector<PassBug>{
      {{"aten.flip"}, std::string(kUnknownPass), ""}, {{"aten."}, "fold", "any"}});
  const KnownEntry entry{.id = "old", .program = program_doing("r = aten.neg(x); return r")};
  const Program program = program_doing("s = aten.neg(x); r = aten.flip(s, [0]); return r");
  const Observation expected = reference::run(program);
  EXPECT_EQ(KnownMatcher({entry}, {target})
                .match(program, expected, check(*target, program, expected, false)),
            nullptr);
}

TEST(Causes, AKnownCrashIsStillKnownOnceItHasAFrame) {
  const Signature form{.symptom = {.kind = MismatchKind::Crash},
                       .essentials = traits_named({"flip"}),
                       .is_known = true};
  EXPECT_TRUE(may_explain(form, {.kind = MismatchKind::Crash, .cause = {.frame = "a.py:run"}}));
}

TEST(Causes, MinimizingDoesNotStrayToAnotherBug) {
  const Subject subject{std::make_shared<StagedBackend>(
      std::vector<PassBug>{{{"aten.flip"}, "fuse", "reads too late"}, {{"aten."}, "fold", "any"}})};
  const Reduction reduction =
      reduce_failure(subject, program_doing("s = aten.neg(x); r = aten.flip(s, [0]); return r"))
          .value_or(Reduction{});
  EXPECT_EQ(reduction.signature.symptom.cause.pass, "fuse");
  EXPECT_TRUE(forward_has(reduction.program, "flip"));
  EXPECT_FALSE(forward_has(reduction.program, "neg"));
}

Symptom raising(const std::string& message, const std::string& frame = "KeyError in a.py:_lower") {
  return symptom_of(Mismatch{.kind = MismatchKind::Exception, .actual = message, .frame = frame});
}

// Two switches cure its small programs, and the narrow one is tried first.
class TwoSwitchBackend : public FakeBackend {
 public:
  TwoSwitchBackend() : FakeBackend("staged", spoils("aten.flip")) {}

  Located locate(const Program& program, const Mismatch& /*mismatch*/,
                 const Cause* expected) override {
    const bool is_narrow = expected == nullptr && count_calls(program) < 3;
    return {{.pass = is_narrow ? "narrow" : "wide", .defect = "spoils"}};
  }
};

TEST(Causes, AFailureThatANarrowerSwitchCuresOnceSmallIsStillMinimized) {
  const Reduction reduction =
      reduce_failure(
          {std::make_shared<TwoSwitchBackend>()},
          program_doing("a = aten.neg(x); b = aten.flip(a, [0]); r = aten.abs(b); return r"))
          .value_or(Reduction{});
  ASSERT_TRUE(reduction.finished);
  EXPECT_EQ(count_calls(reduction.program), 1);
  EXPECT_EQ(reduction.signature.symptom.cause.pass, "wide");
}

TEST(Causes, OneRaiseIsOneFindingWhicheverOperatorItNames) {
  const Symptom flip = raising("KeyError: no lowering for aten.flip.default at %flip");
  const Symptom roll = raising("KeyError: no lowering for aten.roll.default at %roll_2");
  EXPECT_TRUE(flip.has_same_cause(roll));
  EXPECT_EQ(name_of({flip}), "lower-no-lowering-for-at");
  EXPECT_EQ(name_of({roll}), name_of({flip}));
  EXPECT_FALSE(flip.has_same_cause(raising("KeyError: no buffer for aten.flip.default")));
  EXPECT_FALSE(flip.has_same_cause(raising(flip.message, "KeyError in a.py:other")));
  EXPECT_FALSE(raising("no", "").has_same_cause(raising("no", "")));

  // An entry has accepted only the operators that it lists.
  EXPECT_TRUE(is_same_cause({.symptom = flip, .is_known = true}, flip));
  EXPECT_FALSE(is_same_cause({.symptom = flip, .is_known = true}, roll));
}

TEST(Causes, WhatIsLeftOverIsNewOnlyIfItCannotBeARepeat) {
  const auto left_over = [](const Symptom& symptom) {
    Triage triage(true);
    const Signature form{.symptom = {.kind = MismatchKind::Value, .depth = 0},
                         .essentials = traits_named({"unfold"})};
    triage.add_known({.id = "old", .signatures = {form}}, {.forms = {form}});
    for (const uint64_t index : {3, 4}) {
      triage.add({.index = index,
                  .original = program_doing("r = aten.flip(x, [0]); return r"),
                  .verdict = {.kind = Verdict::Kind::Mismatch, .mismatches = {{symptom.kind}}},
                  .symptom = symptom});
    }
    triage.give_up();
    EXPECT_THAT(triage.unsorted(), ElementsAre(3, 4));
    return ids_of({.findings = triage.causes().findings()});
  };
  EXPECT_THAT(left_over({.depth = 0}), testing::IsEmpty());
  EXPECT_THAT(left_over({.depth = 1}), ElementsAre("value-unminimized"));
  EXPECT_THAT(left_over({.kind = MismatchKind::Crash, .depth = 0}),
              ElementsAre("crash-unminimized"));
  EXPECT_THAT(left_over({.cause = {.pass = "fold", .defect = "drops a view"}, .depth = 0}),
              ElementsAre("fold-drops-a-view"));
}

}  // namespace
}  // namespace viewsmith::campaign
