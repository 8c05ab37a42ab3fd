// Loops and Functions, from the generator to the minimizer.

#include "fuzz/minimizer/unrolling.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/minimizer.h"
#include "fuzz/minimizer/reduction.h"
#include "oracle/compare.h"
#include "targets/registry.h"

namespace viewsmith::minimizer {
namespace {

// The first call of the operator in `forward`, if there is one.
std::optional<ValueId> first_call_of(const Operator& op, const Program& program) {
  for (const Statement& statement : program.forward().body) {
    if (statement.call() != nullptr && statement.call()->op == &op) {
      return statement.result;
    }
  }
  return std::nullopt;
}

std::vector<Program> generated_calling(const Operator& op, int gradients) {
  std::vector<Program> programs;
  for (uint64_t index = 0; programs.size() < 20; ++index) {
    Program program = with_all_results(
        generate(3, index, {.ops = 6, .mechanisms = 100, .gradients = gradients}).program);
    if (first_call_of(op, program)) {
      programs.push_back(std::move(program));
    }
  }
  return programs;
}

TEST(Unrolling, KeepsTheMeaningOfGeneratedLoops) {
  for (Program& program : generated_calling(while_operator(), 0)) {
    SCOPED_TRACE(print_program(program));
    const Observation expected = reference::run(program);
    ASSERT_TRUE(unroll_fully(program, *first_call_of(while_operator(), program)));
    EXPECT_TRUE(compare(expected, reference::run(program)).empty());
  }
}

TEST(Unrolling, AGeneratedBackwardIsNoDerivative) {
  int64_t changed = 0;
  for (Program& program : generated_calling(apply_operator(), 100)) {
    const Observation expected = reference::run(program);
    ASSERT_TRUE(inline_method(program, *first_call_of(apply_operator(), program)));
    const Observation derived = reference::run(program);
    changed +=
        derived.status == Status::Ok &&
        std::ranges::count(compare(expected, derived), MismatchKind::Gradient, &Mismatch::kind) > 0;
  }
  EXPECT_GE(changed, 8);
}

constexpr std::string_view kFunctionInLoop = R"(import torch
aten = torch.ops.aten
class Fill(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        w = aten.unfold(x, 0, 1, 2)
        aten.fill_(w, 7)
        ctx.mark_dirty(x)
        return x
    @staticmethod
    def backward(ctx, g):
        return g
def test(x, idle, i):
    return aten.lt(i, 2)
def step(x, idle, i):
    y = aten.clone(x)
    z = Fill.apply(y)
    same = aten.clone(idle)
    j = aten.add(i, 1)
    return z, same, j
def inputs():
    x = torch.tensor([1, 2, 3])
    i = torch.tensor(0)
    return x, i
def forward(x, i):
    y, idle, n = torch.while_loop(test, step, (x, x, i))
    return y
)";

TEST(Unrolling, FindsTheCauseWithinALoopAndAFunction) {
  const Subject subject{make_target({.faults = {"unfold-inverse-zeroes-gaps"}})};
  const Reduction reduction = reduce_failure(subject, parse_program(kFunctionInLoop)).value();
  EXPECT_THAT(reduction.signature.essentials.names(), testing::Contains("write through unfold"));
  EXPECT_EQ(reduction.program.functions.size(), 2U) << print_program(reduction.program);
}

TEST(Unrolling, ALoopThatMustStayCarriesLess) {
  const auto has_loop = [](const Program& each) {
    return print_program(each).find("while_loop") != std::string::npos;
  };
  const Program smallest = minimize(parse_program(kFunctionInLoop), has_loop)->program;
  EXPECT_LE(smallest.functions.front().parameters.size(), 1U) << print_program(smallest);
  EXPECT_EQ(smallest.functions.size(), 4U) << print_program(smallest);
}

}  // namespace
}  // namespace viewsmith::minimizer
