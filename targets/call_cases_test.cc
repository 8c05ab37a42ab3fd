#include <gtest/gtest.h>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "functional/functionalize.h"
#include "oracle/compare.h"
#include "oracle/prover/prover.h"
#include "oracle/purity.h"
#include "reference/reference.h"
#include "reference/test_calls.h"

namespace viewsmith {
namespace {

TEST(CallCases, ThePureFormsOfLoopsAndFunctionsAreProved) {
  int64_t proved = 0;
  for (const reference::CallCase& each : reference::read_call_cases()) {
    const bool is_wanted = each.source.find("while_loop(") != std::string::npos ||
                           each.source.find(".apply(") != std::string::npos;
    if (!is_wanted || each.status != "ok") {
      continue;
    }
    SCOPED_TRACE(each.title);
    const Program program = parse_program(each.source);
    for (const auto remove :
         {functional::Remove::Mutations, functional::Remove::MutationsAndViews}) {
      const Program pure = parse_program(print_program(functional::functionalize(program, remove)));
      EXPECT_EQ(find_impurity(pure, remove == functional::Remove::Mutations), std::nullopt);
      EXPECT_TRUE(compare(reference::run(program), reference::run(pure)).empty());
      proved += prove(program, pure).kind == Proof::Kind::Proved ? 1 : 0;
    }
  }
  EXPECT_EQ(proved, 12);
}

TEST(CallCases, ALoopThatValuesEndIsRefutedOrUnknown) {
  const auto counting_by = [](int step) {
    return parse_program(text(R"(import torch
aten = torch.ops.aten
def test(i): return aten.lt(i, 3)
def step(i): return (aten.add(i, {}),)
def inputs(): return torch.tensor(0)
def forward(i): return torch.while_loop(test, step, (i,))
)",
                              step));
  };
  EXPECT_EQ(proof_name(prove(counting_by(1), counting_by(1)).kind), "unknown");
  EXPECT_EQ(proof_name(prove(counting_by(1), counting_by(2)).kind), "refuted");
}

}  // namespace
}  // namespace viewsmith
