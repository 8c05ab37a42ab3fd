// Minimizing programs that have a `main`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <string>

#include "core/program/callers.h"
#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "fuzz/campaign/test_backend.h"
#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/reduction.h"
#include "oracle/traits/traits.h"
#include "targets/registry.h"

namespace viewsmith::caller_shrinking_test {
namespace {

using testing::Contains;
using testing::Not;

// Two calls on other offsets, with a write between them, and one loss for both.
Program training_step() {
  return parse_program(caller_text(
      "x, w",
      "row = aten.select(x, 0, 1); aten.mul_(row, 3); y = aten.mul(x, w); z = aten.flip(w, [0]); "
      "return y, z",
      "leaf = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]], "
      "requires_grad=True); a = aten.clone(leaf); x = aten.slice(a, 0, 0, 2); "
      "w = torch.tensor([2.0, 3.0, 5.0]); r = forward(x, w); y = r[0]; z = r[-1]; aten.add_(z, 4); "
      "b = aten.clone(leaf); x2 = aten.slice(b, 0, 1, 3); r2 = forward(x2, w); y2 = r2[0]; "
      "both = aten.add(y, y2); loss = aten.sum(both); one = torch.tensor(1.0); ones = "
      "aten.ones([3, 3]); "
      "grads = torch.autograd.grad([loss, a], [leaf], [one, ones], materialize_grads=True); "
      "g = grads[0]; return g, z, y2"));
}

Reduction reduced_under(const char* fault, const Program& program) {
  return reduce_failure({make_target({.faults = {fault}})}, program).value();
}

TEST(CallerShrinking, AWrongGradientEndsOnOneLeafOneRootAndOneCall) {
  const Reduction reduction = reduced_under("write-back-without-grad", training_step());
  EXPECT_EQ(print_function(reduction.program.inputs(), reduction.program.functions),
            R"(def main(forward):
    leaf = torch.tensor([1.0, 2.0], dtype=torch.float32, requires_grad=True)
    x = aten.clone.default(leaf)
    forward(x)
    weight = torch.tensor([1.0, 2.0], dtype=torch.float32)
    grads = torch.autograd.grad([x], [leaf], [weight], materialize_grads=True)
    grad = grads[0]
    return (grad,)
)");
  EXPECT_EQ(reduction.program.forward().body.size(), 1);
  EXPECT_THAT(reduction.signature.essentials.names(),
              testing::AllOf(Contains("backward"), Not(Contains("second call"))));
}

TEST(CallerShrinking, ASecondCallKeepsOnlyTheDifferenceThatMatters) {
  const Reduction reduction = reduced_under("guards-ignore-offsets", training_step());
  EXPECT_THAT(
      reduction.signature.essentials.names(),
      testing::AllOf(Contains("second call with other offsets"), Not(Contains("requires_grad")),
                     Not(Contains("caller writes after a call"))));
  EXPECT_LE(reduction.program.inputs().body.size(), 7) << print_program(reduction.program);
  for (const Bytes& storage : reference::run(reduction.program).storages) {
    EXPECT_LE(storage.size(), 3 * sizeof(float)) << print_program(reduction.program);
  }
}

TEST(CallerShrinking, TheMainGoesIfOneCallFailsAlike) {
  const auto flips = [](const Program& each) { return forward_has(each, "flip"); };
  const Program smallest = minimize(training_step(), flips).value().program;
  EXPECT_FALSE(smallest.has_main());
  EXPECT_EQ(smallest.forward().body.size(), 1);
}

TEST(CallerShrinking, AWrongGradientDoesNotTurnIntoAWrongFlag) {
  const auto flaw = [](const Program&, Outcome& outcome) {
    for (ObservedTensor& output : outcome.observation.outputs) {
      output.requires_grad = false;
      if (output.is_gradient) {
        encode_element(output.layout.dtype, Scalar(-77.0), output.elements.data());
      }
    }
  };
  const Subject subject{std::make_shared<FakeBackend>("fake", flaw)};
  EXPECT_TRUE(differentiates(reduce_failure(subject, training_step()).value().program));
}

TEST(CallerShrinking, NoStepLeavesMoreThanOneRightAnswer) {
  const Program program = parse_program(caller_text(
      "x, y", "a = aten.add(y, 1); m = aten.maximum(x, a); aten.add_(y, 2); return (m,)",
      "x = torch.tensor([5.0, 1.0], requires_grad=True); y = torch.tensor([1.0, 2.0]); "
      "r = forward(x, y); m = r[0]; w = torch.tensor([1.0, 2.0]); "
      "g = torch.autograd.grad([m], [x], [w], materialize_grads=True); return g"));
  int seen = 0;
  minimize(program, [&](const Program& each) {
    const Observation expected = reference::run(each);
    EXPECT_EQ(expected.convention + expected.overwritten, "") << print_program(each);
    ++seen;
    return differentiates(each) && forward_has(each, "maximum") && forward_has(each, "add_");
  });
  EXPECT_GT(seen, 20);
}

TEST(CallerShrinking, EveryStepOfAGeneratedProgramCanBeReadBack) {
  for (uint64_t index = 0; index < 2; ++index) {
    const Program program = generate(7, index, {.ops = 3, .gradients = 70, .calls = 70}).program;
    for (const Program& smaller : one_step_smaller(program)) {
      const std::string source = print_program(smaller);
      ASSERT_EQ(reference::run(parse_program(source)).status, Status::Ok) << source;
    }
  }
}

TEST(CallerShrinking, EachEssentialOfACallerCanBeTakenAway) {
  const TraitSet wanted = traits_about(Topic::Caller) & traits_tagged(TraitTag::Essential);
  TraitSet taken;
  for (uint64_t index = 0; index < 600 && taken != wanted; ++index) {
    const Program program = generate(8, index, {.ops = 3, .gradients = 60, .calls = 60}).program;
    const TraitSet found = find_traits(program, wanted - taken).traits;
    for (const Trait trait : found.in_table_order()) {
      if (const std::optional<Program> without = minimizer::take_away(program, trait, true)) {
        EXPECT_FALSE(
            minimizer::possible_essentials(parse_program(print_program(*without))).has(trait));
        taken.add(trait);
      }
    }
  }
  EXPECT_THAT((wanted - taken).names(), testing::IsEmpty());
}

}  // namespace
}  // namespace viewsmith::caller_shrinking_test
