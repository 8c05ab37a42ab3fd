#include "fuzz/minimizer/defect.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "core/program/parser.h"
#include "core/program/test_programs.h"
#include "fuzz/campaign/forms.h"
#include "fuzz/campaign/naming.h"
#include "fuzz/campaign/test_backend.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

Reduction reduced_on(const std::shared_ptr<Target>& target, const char* forward) {
  return reduce_failure({target}, parse_program(on_two_matrices(forward))).value();
}

bool are_one_finding(const Reduction& one, const Reduction& other) {
  return campaign::is_form_of(one, other.signature) && campaign::is_form_of(other, one.signature);
}

TEST(Defect, JoinsFormsThatGoWrongAtTheSameStatementAndNoOthers) {
  const auto target = std::make_shared<WithoutStages>(
      make_target({.faults = {"unsafe-split-copies", "eval-dropout-copies"}}));
  const Reduction stale =
      reduced_on(target, "a, b = aten.unsafe_split(x, 1); aten.neg_(x); return aten.neg(a)");
  const Reduction lost = reduced_on(target, "a, b = aten.unsafe_split(x, 1); aten.neg_(a)");
  const Reduction other = reduced_on(target, "d = aten.dropout(x, 0.5, False); aten.neg_(d)");
  EXPECT_TRUE(are_one_finding(stale, lost));
  EXPECT_EQ(campaign::name_of(lost.signature), "unsafe_split-aliasing");
  EXPECT_FALSE(campaign::is_form_of(other, lost.signature));
  EXPECT_FALSE(campaign::is_form_of(lost, other.signature));
}

// Takes every call that writes a list for dead code, and gives `flip` wrong values.
void drop_list_writes(const Program& compiled, Outcome& outcome) {
  Program changed = compiled;
  std::erase_if(changed.forward().body, [](const Statement& statement) {
    const Call* call = statement.call();
    return call != nullptr && call->op->form != Form::Pure && call->op->schema.returns.empty();
  });
  outcome.observation = reference::run(changed);
  FakeBackend::spoils("flip")(compiled, outcome);
}

TEST(Defect, IsTheWrongProgramThatTheTargetRuns) {
  const auto target = std::make_shared<FakeBackend>("forgetful", drop_list_writes);
  const Reduction each = reduced_on(target, "aten._foreach_mul_([x], 3); return x");
  const Reduction pieces =
      reduced_on(target, "aten.split_copy.Tensor_out(x, 2, out=[y]); return y");
  EXPECT_EQ(each.signature.symptom.cause.defect, "write lost to list");
  EXPECT_TRUE(are_one_finding(each, pieces));
  EXPECT_EQ(reduced_on(target, "return aten.flip(x, [0])").signature.symptom.cause.defect, "");

  const auto garbling = std::make_shared<FakeBackend>("garbling", FakeBackend::spoils("_foreach_"));
  EXPECT_EQ(
      reduced_on(garbling, "aten._foreach_mul_([x], 3); return x").signature.symptom.cause.defect,
      "");
}

TEST(Defect, AnInPlaceViewIsTradedForThePlainOneIfThatFailsAlike) {
  const auto essentials_with = [](const char* fault) {
    const auto target = std::make_shared<WithoutStages>(make_target({.faults = {fault}}));
    return reduced_on(target, "aten.transpose_(x, 0, 1); aten.add_(x, 1); return x")
        .signature.essentials.names();
  };
  EXPECT_THAT(essentials_with("square-transpose-not-undone"), testing::Contains("transpose"));
  EXPECT_THAT(essentials_with("square-transpose-in-place-lost"),
              testing::Not(testing::Contains("transpose")));
}

TEST(Naming, TakesTheTwoLeastPlainEssentials) {
  const TraitSet essentials = traits_named({"aliased inputs", "masked_fill", "t", "unfold", "write",
                                            "write through t", "write through unfold"});
  EXPECT_EQ(campaign::name_of({{MismatchKind::Input}, essentials}),
            "value-aliased-inputs-write-through-unfold");
}

}  // namespace
}  // namespace viewsmith
