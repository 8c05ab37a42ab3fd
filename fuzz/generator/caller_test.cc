#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/program/callers.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "fuzz/generator/generator.h"
#include "oracle/compare.h"
#include "reference/reference.h"

namespace viewsmith::caller_test {
namespace {

// Its text, run afresh, has the one right answer that the generator says it has.
void expect_one_answer(const Generated& generated) {
  const std::string source = print_program(generated.program);
  const Observation again = reference::run(parse_program(source));
  ASSERT_EQ(again.status, Status::Ok) << again.message << "\n" << source;
  EXPECT_FALSE(again.inexact) << source;
  EXPECT_EQ(again.convention, "") << source;
  EXPECT_THAT(compare(generated.expected, again), testing::IsEmpty()) << source;
}

bool has_a_nonzero(const ObservedTensor& tensor) {
  for (int64_t i = 0; i < tensor.layout.numel(); ++i) {
    if (tensor.value(i).truth()) {
      return true;
    }
  }
  return false;
}

TEST(GeneratedCallers, HaveWhatIsAskedForAndOneRightAnswer) {
  constexpr int kCount = 150;
  int with_gradient = 0;
  for (int index = 0; index < kCount && !HasFailure(); ++index) {
    const int gradients = index % 3 == 0 ? 0 : 100;
    const int calls = index % 3 == 1 ? 0 : 100;
    const Generated generated =
        generate(1, index, {.ops = 5, .gradients = gradients, .calls = calls});
    expect_one_answer(generated);
    EXPECT_EQ(differentiates(generated.program), gradients > 0);
    EXPECT_EQ(forward_calls(generated.program).size(), calls > 0 ? 2 : 1);
    with_gradient += std::ranges::any_of(generated.expected.gradients, has_a_nonzero) ? 1 : 0;
  }
  EXPECT_GT(with_gradient, kCount * 2 / 3 * 90 / 100);
}

TEST(GeneratedCallers, LeaveTheOtherProgramsOfASeedAsTheyAre) {
  int with_main = 0;
  int with_leaves_only = 0;
  for (uint64_t index = 0; index < 100; ++index) {
    const Program program = generate(2, index, {.ops = 4, .gradients = 40, .calls = 10}).program;
    with_main += program.has_main() ? 1 : 0;
    with_leaves_only += makes_leaves(program) && !differentiates(program) ? 1 : 0;
    if (!program.has_main()) {
      EXPECT_EQ(print_program(program), print_program(generate(2, index, {.ops = 4}).program));
    }
  }
  EXPECT_NEAR(with_main, 50, 15);
  EXPECT_GT(with_leaves_only, 0);
}

TEST(GeneratedCallers, StayInsideTheScope) {
  for (const Scope& scope :
       {Scope{.operators = only_operators({"add_", "mul", "select"}), .plain_inputs = true},
        Scope{.dtypes = {DType::Float64}, .barred = {Trait::SecondCall, Trait::NoGrad}},
        Scope{.dtypes = {DType::Int32}}}) {
    for (uint64_t index = 0; index < 8; ++index) {
      const auto [program, expected] =
          generate(3, index, {.ops = 4, .scope = scope, .gradients = 100, .calls = 100});
      EXPECT_EQ(scope.why_outside(program, expected), std::nullopt) << print_program(program);
      EXPECT_EQ(differentiates(program), admits_gradients(scope));
      EXPECT_EQ(forward_calls(program).size() == 2, admits_calls(scope));
    }
  }
}

TEST(GeneratedCallers, ComeFromAnyBytes) {
  for (int byte = 0; byte < 256 && !HasFailure(); byte += 17) {
    const std::vector<uint8_t> bytes(static_cast<size_t>(byte) * 8, static_cast<uint8_t>(byte));
    ByteChoices choices(bytes);
    expect_one_answer(generate(choices, {.ops = 3, .gradients = 100, .calls = 100}));
  }
}

}  // namespace
}  // namespace viewsmith::caller_test
