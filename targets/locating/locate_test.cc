#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/program/parser.h"
#include "core/program/test_programs.h"
#include "reference/reference.h"
#include "targets/isolation/isolate.h"
#include "targets/layers.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

// As "pass: defect".
std::string cause_with(const std::vector<std::string>& faults, const char* forward,
                       const char* name = "functional") {
  const std::shared_ptr<Target> target =
      isolate(make_target({.name = name, .faults = faults}), 0.1);
  const Examined seen = examine(*target, parse_program(on_two_matrices(forward)), false);
  EXPECT_EQ(seen.verdict.kind, Verdict::Kind::Mismatch) << forward;
  return seen.symptom.cause.pass + ": " + seen.symptom.cause.defect;
}

TEST(Locate, NamesTheStepWhateverBringsItToLight) {
  for (const char* forward : {"t = aten.transpose(x, 0, 1); aten.add_(t, 1)",
                              "aten.transpose_(x, 0, 1); aten.mul_(x, y); return aten.sum(x, 0)",
                              "t = aten.transpose(x, 0, 1); r = aten.select(t, 0, 1); "
                              "aten.zero_(r); return aten.flip(x, [0])"}) {
    EXPECT_EQ(cause_with({"square-transpose-not-undone"}, forward), "inverse: wrong for transpose");
  }
  EXPECT_EQ(cause_with({"select-stays-stale"},
                       "s = aten.select(x, 0, 0); v = aten.view(s, [2]); aten.add_(v, 1); "
                       "return aten.add(v, s)"),
            "sync: wrong for select");
  EXPECT_EQ(cause_with({"write-under-unsqueeze-lost"},
                       "t = aten.t(x); u = aten.unsqueeze(t, 0); s = aten.slice(u, 1, 1); "
                       "aten.neg_(s)"),
            "commit: wrong below unsqueeze");
  EXPECT_EQ(cause_with({"set-copies-source"},
                       "a = aten.alias(x); aten.set_.source_Tensor(a, a); aten.neg_(x); return a"),
            "handler: set_ aliasing");
  EXPECT_EQ(cause_with({"clones-dropped"}, "return aten.clone(x)"), "rewrite: drops clone");
  EXPECT_EQ(cause_with({"mul-ignores-strides"},
                       "e = aten.empty_like(x); t = aten.t(y); m = aten.mul(x, t); "
                       "aten.copy_(e, m); return aten.neg(e)"),
            "kernel: wrong for mul");
  EXPECT_EQ(cause_with({"subclass-list-views-unaliased"}, "return aten.unbind(x)", "subclass"),
            "subclass: wrong for split");
}

TEST(Locate, BlamesNoStepThatGoesWrongHarmlessly) {
  EXPECT_EQ(cause_with({"eval-dropout-copies", "foreach-ignores-order"},
                       "d = aten.dropout(y, 0.5, False); aten._foreach_add_([x, x], 1); "
                       "return aten.neg(d)"),
            "handler: foreach values");
  EXPECT_EQ(cause_with({"square-transpose-not-undone", "square-transpose-in-place-lost"},
                       "aten.transpose_(x, 0, 1)"),
            "handler: in-place permute layout");
}

TEST(Locate, EitherOfTwoBugsInAProgramIsFoundBehindTheOther) {
  const auto target = make_target({.faults = {"square-transpose-not-undone", "clones-dropped"}});
  const Program program = parse_program(
      on_two_matrices("t = aten.transpose(x, 0, 1); aten.add_(t, 1); return aten.clone(y)"));
  for (const auto& [known, other] : {std::pair{"inverse", "rewrite"}, {"rewrite", "inverse"}}) {
    const std::string pass = known;
    const IsKnown is_known = [&](const Symptom& each) { return each.cause.pass == pass; };
    const Examined seen = examine(*target, program, false, {.is_known = is_known});
    EXPECT_EQ(seen.symptom.cause.pass, other);
  }
}

TEST(Locate, NamesTheStepThatCrashesOrHangs) {
  const std::vector<std::string> both{"scalar-view-write-crashes", "stale-diagonal-hangs"};
  EXPECT_EQ(cause_with(both, "r = aten.select(x, 0, 1); e = aten.select(r, 0, 1); aten.neg_(e)"),
            "commit: crashes on select");
  EXPECT_EQ(cause_with(both,
                       "d = aten.diagonal(x); a = aten.clone(d); aten.neg_(x); "
                       "return a, aten.neg(d)"),
            "sync: hangs on diagonal");
}

class FatalSearch : public Target {
 public:
  std::string name() const override { return "fatal-search"; }
  Outcome run(const Program& /*program*/) override { return {.kind = Outcome::Kind::Raised}; }
  Located locate(const Program& /*program*/, const Mismatch& /*mismatch*/,
                 const Cause* /*expected*/) override {
    std::abort();
  }
};

TEST(Locate, ASearchThatCrashesLeavesTheVerdict) {
  const std::shared_ptr<Target> target = isolate(std::make_shared<FatalSearch>(), 0);
  const Program program = parse_program(on_two_matrices("return x"));
  for (int round = 0; round < 2; ++round) {
    const Examined seen = examine(*target, program, false);
    EXPECT_EQ(seen.symptom.kind, MismatchKind::Exception);
    EXPECT_EQ(seen.symptom.cause.pass, kUnknownPass);
  }
}

}  // namespace
}  // namespace viewsmith
