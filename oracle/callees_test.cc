#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/program/parser.h"
#include "oracle/compare.h"
#include "oracle/explain.h"
#include "oracle/purity.h"
#include "reference/reference.h"
#include "reference/test_calls.h"

namespace viewsmith {
namespace {

using ::testing::HasSubstr;

// The statements start on line 18.
Program with_callees(std::string_view statements) {
  return parse_program(text(R"(import torch
aten = torch.ops.aten
@torch.library.custom_op("my::bump", mutates_args=("t",))
def bump(t: torch.Tensor) -> None:
    first = aten.select(t, 0, 0)
    aten.add_(first, 1)
def pure(t):
    return aten.neg(t)
def writes(t):
    aten.copy_(t, t)
    return aten.neg(t)
def outer(t):
    return torch.cond(t, pure, writes, [t])
def inputs():
    x = torch.tensor([5])
    return x
def forward(x):
    {}
)",
                            statements));
}

std::string explain_difference(std::string_view right, std::string_view wrong) {
  const Program program = with_callees(right);
  return explain(program,
                 compare(reference::run(program), reference::run(with_callees(wrong))).at(0));
}

TEST(Callees, AnExplanationReachesIntoThem) {
  EXPECT_THAT(explain_difference("bump(x)", "pass"),
              HasSubstr("line 6 wrote it through `first` (a view by `select`); expected 6, got 5"));
  EXPECT_THAT(
      explain_difference("y = aten.clone(x); bump(y); z = torch.cond(x, pure, pure, [y]); return z",
                         "return aten.neg(x)"),
      HasSubstr("`z[0]` (output 0): line 8 computed it, from `y`, which line 6 wrote"));
}

TEST(Callees, AnExplanationNamesWhatPrinted) {
  EXPECT_THAT(explain_difference("aten._print('a')\n    aten._print('b')", "aten._print('a')"),
              HasSubstr("printed line 2 comes from line 19; expected `b`, got nothing more"));
  EXPECT_THAT(explain_difference("pass", "aten._print('a')"), HasSubstr("printed too much"));
}

TEST(Callees, EveryOutputOfEveryCaseCanBeExplained) {
  for (const reference::CallCase& each : reference::read_call_cases()) {
    const Program program = parse_program(each.source);
    for (int32_t i = 0; i < std::ssize(reference::run(program).outputs); ++i) {
      EXPECT_THAT(explain(program, {MismatchKind::Value, {Place::Part::Output, i}, 0}),
                  HasSubstr("\n  line "))
          << each.title;
    }
  }
}

TEST(Callees, PurityCoversBranchesButNotBodies) {
  const auto impurity = [](std::string_view statements) {
    return find_impurity(with_callees(statements), true).value_or("pure");
  };
  EXPECT_EQ(impurity("torch.cond(x, pure, pure, [x])"), "pure");
  EXPECT_EQ(impurity("torch.ops.higher_order.with_effects(x, aten._print.default, 'a')"), "pure");
  EXPECT_EQ(impurity("torch.ops.higher_order.auto_functionalized_v2(torch.ops.my.bump.default, "
                     "_t_base_index=0, _all_bases=[x])"),
            "pure");
  EXPECT_THAT(impurity("torch.cond(x, pure, outer, [x])"),
              HasSubstr("`aten.copy_.default(t, t)` mutates"));
  EXPECT_THAT(impurity("bump(x)"), HasSubstr("mutates"));
  EXPECT_THAT(impurity("aten._print('a')"), HasSubstr("prints without a token"));
}

}  // namespace
}  // namespace viewsmith
