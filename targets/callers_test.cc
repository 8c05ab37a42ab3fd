// How programs with a `main` are judged, on the built-in targets and on ones that cheat.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "oracle/compare.h"
#include "oracle/explain.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/pure_graphs.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

// `forward` starts on line 4.
Program training(std::string_view forward, std::string_view leaf = "[1.0, 2.0]") {
  return parse_program(text(R"(import torch
aten = torch.ops.aten
def forward(x, c):
{}
def main(forward):
    leaf = torch.tensor({}, requires_grad=True)
    c = torch.tensor([3.0, 5.0])
    x = aten.clone(leaf)
    y = forward(x, c)
    weight = torch.tensor([1.0, 7.0])
    grads = torch.autograd.grad([y], [leaf], [weight], materialize_grads=True)
    grad = grads[0]
    return (y, grad, c)
)",
                            forward, leaf));
}

constexpr std::string_view kScalesAnElement =
    "    last = aten.select(x, 0, 1)\n    aten.mul_(last, 4)\n    return aten.mul(x, c)";
constexpr std::string_view kOverwritesSaved =
    "    y = aten.mul(x, c)\n    aten.zero_(c)\n    return y";

Verdict judge_spoiled(const Program& program, const std::function<void(Observation&)>& spoil) {
  const Observation expected = reference::run(program);
  Outcome outcome{.observation = expected};
  outcome.observation.overwritten.clear();
  spoil(outcome.observation);
  return judge({}, program, expected, outcome, /*strict=*/false);
}

void spoil_gradient(Observation& seen) {
  encode_element(DType::Float32, 0.5, &seen.outputs[1].elements[4]);
}

TEST(JudgingCallers, AWrongGradientIsTracedFromItsLeaf) {
  const Program program = training(kScalesAnElement);
  const Verdict verdict = judge_spoiled(program, spoil_gradient);
  ASSERT_EQ(verdict.mismatches.size(), 1);
  EXPECT_EQ(verdict.mismatches[0].kind, MismatchKind::Gradient);
  EXPECT_THAT(explain(program, verdict.mismatches[0]),
              testing::StartsWith("`grad[1]` (output 1) is the gradient of `leaf[1]`, which goes "
                                  "into `x[1]` (line 10, gradient 140), then into `last` (line 5, "
                                  "gradient 35), then into `y[1]` (line 6, gradient 7); expected "
                                  "140.0, got 0.5"));
}

TEST(JudgingCallers, ANeedOfGradientsMayNeitherBeLostNorGained) {
  for (const size_t output : {0, 2}) {
    const Verdict verdict = judge_spoiled(training(kScalesAnElement), [&](Observation& seen) {
      seen.outputs[output].requires_grad = !seen.outputs[output].requires_grad;
    });
    ASSERT_EQ(verdict.mismatches.size(), 1);
    EXPECT_EQ(verdict.mismatches[0].kind, MismatchKind::Gradient);
  }
}

TEST(JudgingCallers, AGradientsLayoutAndAliasingPromiseNothing) {
  const Verdict verdict = judge_spoiled(training(kScalesAnElement), [](Observation& seen) {
    seen.outputs[1].layout.stride = {3};
    seen.outputs[1].storage = 0;
  });
  EXPECT_EQ(verdict.kind, Verdict::Kind::Pass);
}

TEST(JudgingCallers, WhereEagerFindsASavedTensorOverwrittenOnlyThatErrorOrTheTrueGradientPasses) {
  const Program program = training(kOverwritesSaved);
  const Observation expected = reference::run(program);
  EXPECT_EQ(as_in_eager(expected).status, Status::Error);
  EXPECT_EQ(expected.outputs[1].value(1), Scalar(35.0));
  EXPECT_EQ(judge_spoiled(program, [](Observation&) {}).kind, Verdict::Kind::Pass);
  EXPECT_EQ(judge_spoiled(program, spoil_gradient).kind, Verdict::Kind::Mismatch);
  const auto raising = [](const Program& given, const char* message) {
    const Outcome outcome{.kind = Outcome::Kind::Raised, .message = message};
    return judge({}, given, reference::run(given), outcome, /*strict=*/false).kind;
  };
  const char* as_eager = "one of the variables needed for gradient computation has been modified";
  EXPECT_EQ(raising(program, as_eager), Verdict::Kind::Pass);
  EXPECT_EQ(raising(program, "list index out of range"), Verdict::Kind::Mismatch);
  EXPECT_EQ(raising(training(kScalesAnElement), as_eager), Verdict::Kind::Mismatch);
}

TEST(JudgingCallers, AnotherConventionIsNeitherAPassNorAFinding) {
  const Program program = training("    return aten.relu(x)", "[1.0, 0.0]");
  EXPECT_EQ(judge_spoiled(program, spoil_gradient).kind, Verdict::Kind::Refused);
  const Program kink_elsewhere = training("    return aten.relu(x)", "[0.0, 1.0]");
  EXPECT_EQ(judge_spoiled(kink_elsewhere, spoil_gradient).kind, Verdict::Kind::Mismatch);
  EXPECT_EQ(
      judge_spoiled(program, [](Observation& seen) { seen.outputs[0].elements[3] = {}; }).kind,
      Verdict::Kind::Mismatch);
}

TEST(JudgingCallers, ALoopBesideLeavesIsBeyondATargetWithoutAutograd) {
  const Program program = parse_program(R"(import torch
aten = torch.ops.aten
def loop_cond(x):
    goes_on = aten.lt(x, 3)
    return goes_on
def loop_body(x):
    more = aten.add(x, 1)
    return (more,)
def forward(x):
    carried = torch.while_loop(loop_cond, loop_body, [x])
    last = carried[0]
    return (last,)
def main(forward):
    x = torch.tensor(1.0, requires_grad=True)
    results = forward(x)
    last = results[0]
    return (last,)
)");
  EXPECT_EQ(reference::run(program).outputs[0].layout.offset, 1);
  EXPECT_EQ(check(*make_target({.name = "cpu"}), program, false).kind, Verdict::Kind::Unsupported);
}

TEST(JudgingCallers, TermsThatCancelLeaveRoomForTheirRounding) {
  const Program program = training(
      "    big = aten.mul(x, 1000.1)\n    other = aten.mul(x, 1000)\n    return aten.sub(big, "
      "other)");
  const double exact = reference::run(program).outputs[1].value(1).real();
  const auto off_by = [&](double error) {
    return judge_spoiled(program, [&](Observation& seen) {
      encode_element(DType::Float32, exact + error, &seen.outputs[1].elements[4]);
    });
  };
  EXPECT_EQ(off_by(0.0005).kind, Verdict::Kind::Pass);
  EXPECT_EQ(off_by(0.1).kind, Verdict::Kind::Mismatch);
}

TEST(JudgingCallers, OneElementsLargeTermsExcuseNoOther) {
  const Program program =
      training("    huge = torch.tensor([123456789.1, 0.1])\n    return aten.mul(x, huge)");
  EXPECT_EQ(judge_spoiled(program, spoil_gradient).kind, Verdict::Kind::Mismatch);
}

TEST(JudgingCallers, OnlyThePassShowsGradients) {
  const Program program = training(kScalesAnElement);
  EXPECT_TRUE(make_target({.name = "functional"})->run(program).observation.shown.gradients);
  EXPECT_FALSE(make_target({.name = "cpu"})->run(program).observation.shown.gradients);
}

TEST(PureCallers, ThePrintedProgramHasEagersGradients) {
  const Program program = training(
      "    loose = aten.detach(x)\n    aten.mul_(loose, c)\n    aten.mul_(x, x)\n    return x");
  for (const auto remove : {functional::Remove::Mutations, functional::Remove::MutationsAndViews}) {
    const Observation pure =
        reference::run(parse_program(print_program(PureGraphs(program, remove).as_printed())));
    ASSERT_EQ(as_in_eager(pure).status, Status::Ok) << pure.message << pure.overwritten;
    EXPECT_EQ(pure.outputs[1].value(1), Scalar(140.0));
    EXPECT_THAT(compare(reference::run(program), pure), testing::IsEmpty());
  }
}

TEST(PureCallers, AGraphForAnEmptyMaskIsNotShared) {
  const Program program = parse_program(R"(import torch
aten = torch.ops.aten
def forward(x, mask):
    one = torch.tensor(1)
    aten.index_put_(x, [mask], one, True)
def main(forward):
    x = torch.tensor([1, 2])
    none = torch.tensor([False, False])
    first = torch.tensor([True, False])
    forward(x, none)
    forward(x, first)
)");
  EXPECT_EQ(check(*make_target({.name = "functional"}), program).kind, Verdict::Kind::Pass);
}

TEST(PureCallers, CallsThatNeedTwoGraphsRunButCannotBePrinted) {
  const Program program = parse_program(R"(import torch
aten = torch.ops.aten
def forward(x):
    aten.neg_(x)
def main(forward):
    pool = torch.tensor([1, 2, 3])
    head = aten.slice(pool, 0, 0, 2)
    tail = aten.slice(pool, 0, 1)
    forward(head)
    forward(tail)
    return pool
)");
  EXPECT_EQ(check(*make_target({.name = "functional"}), program).kind, Verdict::Kind::Pass);
  EXPECT_EQ(check(*make_target({.faults = {"guards-ignore-offsets"}}), program).kind,
            Verdict::Kind::Mismatch);
  EXPECT_THROW(PureGraphs(program, functional::Remove::Mutations).as_printed(), LimitError);
}

}  // namespace
}  // namespace viewsmith
