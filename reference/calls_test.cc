#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/limits.h"
#include "core/ops/custom.h"
#include "core/ops/higher_order.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "reference/reference.h"
#include "reference/session.h"
#include "reference/test_calls.h"

namespace viewsmith::reference {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string outputs_and_effects(const Observation& seen) {
  std::string listed;
  for (const ObservedTensor& output : seen.outputs) {
    for (int64_t i = 0; i < output.layout.numel(); ++i) {
      listed += (i == 0 ? "" : " ") + to_string(output.value(i));
    }
    listed += "; ";
  }
  for (const std::string& line : seen.effects) {
    listed += "printed " + line + "; ";
  }
  return listed.substr(0, listed.size() - 2);
}

CallCase call_case(std::string_view title) {
  const std::vector<CallCase> cases = read_call_cases();
  return cases.at(std::ranges::find(cases, title, &CallCase::title) - cases.begin());
}

TEST(Calls, EachCaseEndsAsItSays) {
  const std::vector<CallCase> cases = read_call_cases();
  ASSERT_GT(cases.size(), 50U);
  for (const CallCase& each : cases) {
    SCOPED_TRACE(each.title);
    const Observation seen = run_recorded(parse_program(each.source));
    EXPECT_EQ(status_name(seen.status), each.status) << seen.message;
    if (seen.status == Status::Ok) {
      EXPECT_EQ(outputs_and_effects(seen), each.expected);
      EXPECT_EQ(seen.record->printers.size(), seen.effects.size());
    } else {
      EXPECT_THAT(seen.message, HasSubstr(each.expected));
      EXPECT_TRUE(seen.statement.has_value());
    }
  }
}

TEST(Calls, PrintingAndDroppingDeadCodeKeepTheMeaning) {
  for (const CallCase& each : read_call_cases()) {
    SCOPED_TRACE(each.title);
    Program program = parse_program(each.source);
    const std::string printed = print_program(program);
    const Program again = parse_program(printed);
    EXPECT_EQ(print_program(again), printed);
    EXPECT_EQ(status_name(run(again).status), each.status);

    locate_as_printed(program);
    for (size_t f = 0; f < program.functions.size(); ++f) {
      for (size_t s = 0; s < program.functions[f].body.size(); ++s) {
        EXPECT_EQ(program.functions[f].body[s].location.line,
                  again.functions[f].body[s].location.line);
      }
    }
    if (each.status == "ok") {
      drop_dead_code(program);
      EXPECT_EQ(outputs_and_effects(run(parse_program(print_program(program)))), each.expected);
    }
  }
}

TEST(Calls, GradientsPassThroughFunctionsAndLoops) {
  const std::vector<CallCase> cases = read_call_cases("functions.txt");
  ASSERT_GT(cases.size(), 15U);
  for (const CallCase& each : cases) {
    SCOPED_TRACE(each.title);
    const Program program = parse_program(each.source);
    Program lean = parse_program(print_program(program));
    EXPECT_EQ(print_program(lean), print_program(program));
    drop_dead_code(lean);
    const Observation seen = run_recorded(program);
    if (each.status == "error" || each.status == "undefined") {
      EXPECT_EQ(status_name(seen.status), each.status);
      EXPECT_THAT(seen.message, HasSubstr(each.expected));
      continue;
    }
    ASSERT_EQ(seen.status, Status::Ok) << seen.message;
    EXPECT_EQ(outputs_and_effects(seen), each.expected);
    EXPECT_EQ(outputs_and_effects(run(lean)), each.expected);
    EXPECT_EQ(!seen.overwritten.empty(), each.status == "overwritten");
  }
}

TEST(Calls, ALoopHasALimitThatCountsTheLoopsWithinIt) {
  const auto run_nested = [](int64_t outer, int64_t inner) {
    return run(parse_program(text(R"(import torch
aten = torch.ops.aten
def inner_test(i): return aten.lt(i, {})
def inner_step(i): return (aten.add(i, 1),)
def test(i): return aten.lt(i, {})
def step(i):
    zero = aten.zeros_like(i)
    torch.while_loop(inner_test, inner_step, (zero,))
    return (aten.add(i, 1),)
def inputs(): return torch.tensor(0)
def forward(i): return torch.while_loop(test, step, (i,))
)",
                                  inner, outer)));
  };
  EXPECT_EQ(outputs_and_effects(run_nested(2, kMaxRounds / 2 - 1)), "2");
  const Observation endless = run_nested(2, kMaxRounds / 2);
  EXPECT_EQ(endless.status, Status::Invalid);
  EXPECT_THAT(endless.message, HasSubstr("at most 4096 rounds"));
}

TEST(Calls, ThePrintedFormIsTheOneThatPyTorchRuns) {
  const std::string source = call_case("the printed form").source;
  const std::string printed = print_program(parse_program(source));
  const size_t first = source.find("@torch");
  const size_t forward = source.find("def forward");
  EXPECT_THAT(printed, HasSubstr(source.substr(first, forward - first)));
  EXPECT_THAT(printed, ::testing::EndsWith(source.substr(forward)));
}

TEST(Calls, AnOperatorWithoutABodyIsInvalid) {
  const auto op = make_custom_operator("mine::nothing() -> ()");
  Program program;
  program.forward().add_effect(BoundCall<ValueId>(*op));
  const Observation seen = run(program);
  EXPECT_EQ(seen.status, Status::Invalid);
  EXPECT_THAT(seen.message,
              HasSubstr("torch.ops.mine.nothing.default: the program does not define"));
}

TEST(Calls, ALogNamesTheBodyAndItsCaller) {
  const Program program =
      parse_program(call_case("aliased arguments see each other's writes").source);
  const Observation seen = run_recorded(program);
  const std::span<const Event> events = seen.record->events_of(seen.record->statements.at(1));
  const auto last_write = std::find_if(events.rbegin(), events.rend(), [](const Event& each) {
    return each.kind == Event::Kind::Write;
  });
  ASSERT_NE(last_write, events.rend());
  EXPECT_EQ(last_write->statement, (StatementRef{0, 3}));
  EXPECT_EQ(last_write->caller, (StatementRef{2, 1}));
}

TEST(CustomOperators, SeeOneObjectThatIsPassedTwice) {
  const Observation observation = run(parse_program(R"(import torch
aten = torch.ops.aten
@torch.library.custom_op("mine::put", mutates_args=("a",))
def put(a: torch.Tensor, b: torch.Tensor) -> None:
    columns = aten.arange(2)
    aten.index_copy_(a, 1, columns, b)
def inputs():
    x = aten.zeros([0, 2])
    return x
def forward(x):
    put(x, x)
)"));
  EXPECT_EQ(observation.status, Status::Error) << observation.message;
}

class SessionOfCalls : public ::testing::Test {
 protected:
  template <class... Args>
  std::optional<Handles<TensorId>> attempt(const Operator& op, Args&&... arguments) {
    const BoundCall<TensorId> bound(op, std::forward<Args>(arguments)...);
    return session_.try_call(program_, bound.call, span_of(bound.tensors));
  }

  const Program program_ = parse_program(R"(import torch
aten = torch.ops.aten
@torch.library.custom_op("mine::step", mutates_args=("x",))
def step(x: torch.Tensor, by: int) -> None:
    aten._print("step")
    one = aten.ones_like(x)
    aten.add_(x, one)
    aten.floor_divide_(x, by)
def inputs(): return ()
def forward(): pass
)");
  Session session_;
};

TEST_F(SessionOfCalls, AFailedBodyLeavesNoTrace) {
  const Operator& step = *program_.functions[0].op;
  const TensorId whole = attempt(aten<"arange.default">(), 4).value().front();
  const TensorId head = attempt(aten<"slice.Tensor">(), whole, 0, 0, 2).value().front();
  session_.begin_forward({});
  EXPECT_FALSE(attempt(step, head, 0));
  EXPECT_TRUE(attempt(step, head, 1));
  const std::array outputs{attempt(aten<"neg.default">(), whole).value().front()};
  EXPECT_EQ(outputs_and_effects(session_.observe(outputs)), "-1 -2 -2 -3; printed step");
}

TEST_F(SessionOfCalls, FollowsTheGradMode) {
  session_.set_grad_mode(GradMode::Inference);
  const TensorId x = attempt(aten<"arange.default">(), 4).value().front();
  EXPECT_TRUE(attempt(aten<"zero_.default">(), x));
  session_.set_grad_mode(GradMode::NoGrad);
  EXPECT_FALSE(attempt(aten<"zero_.default">(), x));
}

TEST(Calls, WhatInputsPrintsIsNoEffect) {
  const Program program = parse_program(
      "import torch\ndef inputs(): torch.ops.aten._print('a'); return ()\n"
      "def forward(): torch.ops.aten._print('b')\n");
  EXPECT_THAT(run(program).effects, ElementsAre("b"));
}

}  // namespace
}  // namespace viewsmith::reference
