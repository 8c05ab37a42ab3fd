#include "reference/reference.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/limits.h"
#include "core/program/parser.h"
#include "core/program/test_programs.h"
#include "reference/session.h"

namespace viewsmith::reference {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// `forward(x)` with these lines, on the float32 values 1 to 8. It returns `x` unless they return.
Program program_with(const std::vector<std::string>& lines) {
  std::string source =
      "import torch\naten = torch.ops.aten\ndef inputs():\n"
      "    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)\n"
      "    return x\ndef forward(x):\n";
  for (const std::string& line : lines) {
    source += "    " + line + "\n";
  }
  return parse_program(lines.back().starts_with("return") ? source : source + "    return x\n");
}

std::string values_of(const ObservedTensor& tensor) {
  std::string values;
  for (int64_t i = 0; i < tensor.layout.numel(); ++i) {
    values += (i == 0 ? "" : " ") + to_string(tensor.value(i));
  }
  return values;
}

struct Example {
  std::vector<std::string> lines;
  std::string expected;  // the first output's values, or part of the message
};

void expect_values(const std::vector<Example>& examples, bool inexact) {
  for (const Example& example : examples) {
    SCOPED_TRACE(::testing::PrintToString(example.lines));
    const Observation seen = run(program_with(example.lines));
    ASSERT_EQ(seen.status, Status::Ok) << seen.message;
    EXPECT_EQ(values_of(seen.outputs.at(0)), example.expected);
    EXPECT_EQ(seen.inexact, inexact);
  }
}

// The last statement must be the one to blame.
void expect_refusals(const std::vector<Example>& examples, Status status) {
  for (const Example& example : examples) {
    SCOPED_TRACE(::testing::PrintToString(example.lines));
    const Program program = program_with(example.lines);
    const Observation seen = run(program);
    EXPECT_EQ(seen.status, status);
    EXPECT_THAT(seen.message, HasSubstr(example.expected));
    const auto last = static_cast<int32_t>(program.forward().body.size()) - 1;
    EXPECT_EQ(seen.statement, (StatementRef{1, last}));
  }
}

constexpr const char* kEven = "a = aten.slice(x, 0, 0, 8, 2)";
constexpr const char* kOdd = "b = aten.slice(x, 0, 1, 8, 2)";
constexpr const char* kWindows = "w = aten.unfold(x, 0, 3, 2)";
constexpr const char* kTwice = "i = torch.tensor([1, 1])";
constexpr const char* kBlank = "e = aten.empty([8])";
constexpr const char* kBytes = "u = torch.tensor([2, 1], dtype=torch.uint8)";
constexpr const char* kBadBool = "m = aten.view.dtype(u, torch.bool)";

TEST(Reference, AllowsAliasingThatHasOneAnswer) {
  expect_values(
      {
          {{kEven, kOdd, "aten.copy_(a, b)"}, "2.0 2.0 4.0 4.0 6.0 6.0 8.0 8.0"},
          {{kEven, "aten.addcmul_(a, a, a)"}, "2.0 2.0 12.0 4.0 30.0 6.0 56.0 8.0"},
          {{"aten.cumsum_(x, 0)"}, "1.0 3.0 6.0 10.0 15.0 21.0 28.0 36.0"},
          // Both begin at element 0, and share no other.
          {{"a = aten.slice(x, 0, 0, 5, 2)", "b = aten.slice(x, 0, 0, 7, 3)", "aten.add_(a, b)"},
           "2.0 2.0 7.0 4.0 12.0 6.0 7.0 8.0"},
          {{kWindows, "aten.zero_(w)"}, "0.0 0.0 0.0 0.0 0.0 0.0 0.0 8.0"},
          {{kTwice, "aten.index_fill_(x, 0, i, 9)"}, "1.0 9.0 3.0 4.0 5.0 6.0 7.0 8.0"},
          {{kTwice, "v = torch.tensor([10.0, 20.0])", "aten.index_add_(x, 0, i, v)"},
           "1.0 32.0 3.0 4.0 5.0 6.0 7.0 8.0"},
          {{kEven, kOdd, "aten._foreach_add_.List([a, b], [b, a])"},
           "3.0 5.0 7.0 11.0 11.0 17.0 15.0 23.0"},
      },
      /*inexact=*/false);
}

TEST(Reference, MovesUninitialisedBytesWithoutComplaint) {
  expect_values(
      {
          {{kBlank, "c = aten.cat([e, x])", "f = aten.flip(c, [0])", "s = aten.slice(f, 0, 0, 2)",
            "return s"},
           "8.0 7.0"},
          {{kBlank, "m = aten.gt(x, 0)", "r = aten.where(m, x, e)", "return r"},
           "1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0"},
          {{kBlank, "aten.copy_(x, e)", "aten.fill_(x, 1)"}, "1.0 1.0 1.0 1.0 1.0 1.0 1.0 1.0"},
          // The mark belongs to the byte, not to the element that carried it.
          {{"e = aten.empty([2], dtype=torch.int8)", "h = aten.select(e, 0, 0)", "aten.fill_(h, 5)",
            "w = aten.view.dtype(e, torch.int16)", "c = aten.clone(w)",
            "n = aten.view.dtype(c, torch.int8)", "r = aten.select(n, 0, 0)", "return r"},
           "5"},
      },
      /*inexact=*/false);
}

TEST(Reference, OnlyAStableSortSaysWhereEqualsWere) {
  const std::string halves = "h = aten.floor_divide(x, -2)";
  expect_values(
      {{{halves, "v, i = aten.sort(h, stable=True)", "return i"}, "6 7 4 5 2 3 0 1"},
       {{halves, "v, i = aten.sort(h)", "return v"}, "-4.0 -4.0 -3.0 -3.0 -2.0 -2.0 -1.0 -1.0"},
       {{"v, i = aten.sort(x, 0, True)", "return i"}, "7 6 5 4 3 2 1 0"}},
      /*inexact=*/false);
  expect_refusals({{{halves, "v, i = aten.sort(h)", "j = aten.add(i, 1)"}, "uninitialised"}},
                  Status::Undefined);
  expect_values(
      {{{"z = torch.tensor([0.0, -0.0])", "v, i = aten.sort(z)", "return v"}, "0.0 -0.0"}},
      /*inexact=*/true);
}

// PyTorch may start from the addend, where each 1 is lost.
TEST(Reference, TheAddendOfAProductIsATermOfItsSum) {
  expect_values({{{"a = aten.ones([1, 2])", "b = aten.t(a)", "c = torch.tensor([16777216.0])",
                   "r = aten.addmm(c, a, b)", "return r"},
                  "16777216.0"}},
                /*inexact=*/true);
}

// Their plans read from a copy, and PyTorch does not.
TEST(Reference, AProductWithAnAlphaOfZeroIsNotRead) {
  const Observation seen = run(program_with(
      {"m = aten.view(x, [1, 8])", "n = aten.t(m)", "i = aten.div(m, 0)", "c = aten.ones([1, 1])",
       "r = aten.addmm(c, i, n, beta=3, alpha=0)", "return r"}));
  ASSERT_EQ(seen.status, Status::Ok) << seen.message;
  EXPECT_EQ(seen.outputs[0].value(0).real(), 3);
}

TEST(Reference, AReductionMustNotResizeItsInput) {
  for (const char* call : {"aten.max(x, out=x)", "aten.sum(e, [0], out=e)", "aten.bmm(b, c, out=b)",
                           "aten.max.dim_max(x, 0, max=x, max_values=i)"}) {
    const Program program =
        program_with({"e = aten.zeros([0, 2])", "b = aten.zeros([1, 2, 0])",
                      "c = aten.zeros([1, 0, 2])", "i = aten.zeros([], dtype=torch.int64)", call});
    EXPECT_EQ(run(program).status, Status::Undefined) << call;
  }
}

TEST(Reference, ACopyInAPlanHidesNoOverlap) {
  const std::string grid = "g = aten.as_strided(x, [2, 2], [1, 4])";
  const std::string index = "i = torch.tensor([3, 2, 1, 0])";
  expect_refusals(
      {{{grid, kEven, index, "aten.take.out(g, i, out=a)"}, "overwrites"},
       {{grid, kEven, index, "aten.put_(g, i, a)"}, "overwrites"},
       {{kEven, "m = aten.gt(a, 0)", "aten.masked_scatter_(a, m, x)"}, "overwrites"},
       {{grid, "o = aten.ones([2, 2])", "aten.addmm_(g, g, o, alpha=2)"}, "overwrites"}},
      Status::Undefined);
}

TEST(Reference, NamesWhatIsUndefined) {
  expect_refusals(
      {
          {{kWindows, "aten.add_.Tensor(w, 1)"}, "aten.add_.Tensor: writes through a view whose"},
          {{kWindows, "i = torch.tensor([1])", "aten.index_fill_(w, 1, i, 0)"}, "overlap"},
          {{"a = aten.slice(x, 0, 2, 8, 2)", "b = aten.slice(x, 0, 0, 6, 2)", "aten.add_(a, b)"},
           "reads byte 8 of a storage, which the same call overwrites"},
          {{"a = aten.slice(x, 0, 2, 8, 2)", "b = aten.slice(x, 0, 0, 6, 2)", "aten.copy_(b, a)"},
           "overwrites"},
          {{"m = aten.as_strided(x, [2, 2], [2, 1])", "aten.mm.out(m, m, out=m)"}, "overwrites"},
          {{"m = aten.view(x, [2, 4])", "s = aten.as_strided(x, [2, 4], [0, 2])",
            "aten.tril.out(s, -2, out=m)"},
           "begins at the same address"},
          {{kEven, "c = aten.clone(a)", "aten._foreach_add.Scalar_out([c, c], 1, out=[a, a])"},
           "through another argument"},
          {{kTwice, "v = torch.tensor([3.0, 4.0])", "aten.index_copy_(x, 0, i, v)"},
           "both 3.0 and 4.0 to element 1"},
          {{"b = aten.mul(x, 16)", "n = aten.to(b, torch.int8)"}, "converts 128 to int8"},
          {{"b = aten.neg(x)", "n = aten.to(b, torch.uint8)"}, "converts -1 to uint8"},
          {{"n = torch.tensor([-2147483648], dtype=torch.int32)",
            "q = aten.div(n, -1, rounding_mode='trunc')"},
           "by -1"},
          {{kBlank, "s = aten.sum(e)"}, "uninitialised"},
          {{"i = aten.empty([1], dtype=torch.int64)", "r = aten.index_select(x, 0, i)"},
           "uninitialised"},
          {{"m = aten.empty([8], dtype=torch.bool)", "r = aten.index(x, [m])"}, "uninitialised"},
          {{"aten.resize_(x, [9])"}, "element [8] of input 0 is uninitialised"},
          {{kBlank, "return e"}, "element [0] of output 0"},
          {{kBytes, kBadBool, "r = aten.bitwise_not(m)"}, "neither 0 nor 1"},
          {{kBytes, kBadBool, "c = aten.clone(m)", "return c"}, "output 0"},
          {{kBytes, kBadBool, "i = torch.tensor([1])", "aten.index_fill_(m, 0, i, False)"},
           "other than 0 and 1"},
      },
      Status::Undefined);
}

TEST(Reference, SeesUninitialisedBytesOutsideEveryInput) {
  const Observation seen = run(program_with({kBlank, "aten.copy_(x, e)", "aten.resize_(x, [0])"}));
  EXPECT_EQ(seen.status, Status::Undefined);
  EXPECT_THAT(seen.message, HasSubstr("byte 0 of the inputs' storage 0"));
}

TEST(Reference, AnErrorWinsWithinACallButNotAfterIt) {
  expect_refusals(
      {
          {{kWindows, "i = torch.tensor([0, 3])", "aten.index_fill_(w, 1, i, 0)"}, "index 3"},
          {{"n = torch.tensor([1, 0])", "q = aten.remainder(n, n)"}, "ZeroDivisionError"},
          {{"parts = aten.split(x, 4)", "p = parts[2]"}, "list index 2"},
      },
      Status::Error);
  EXPECT_EQ(run(program_with({kWindows, "aten.neg_(w)", "v = aten.view(x, [3])"})).status,
            Status::Undefined);
}

// A call of `op` on literals of one dtype.
Example calling(const std::string& op, const std::string& dtype,
                const std::vector<std::string>& literals, const std::string& expected) {
  Example example{.expected = expected};
  for (size_t i = 0; i < literals.size(); ++i) {
    example.lines.push_back(text("t{} = torch.tensor({}, dtype=torch.{})", i, literals[i], dtype));
  }
  example.lines.push_back("r = aten." + op);
  example.lines.emplace_back("return r");
  return example;
}

TEST(Reference, KnowsExactResults) {
  expect_values(
      {
          calling("add(t0, 1)", "float16", {"[2047]"}, "2048.0"),
          calling("add(t0, 100)", "int8", {"[100]"}, "-56"),
          calling("sub(t0, t1, alpha=-9223372036854775808)", "float64", {"[0]", "[1]"},
                  "-9.223372036854776e+18"),
          calling("floor_divide(t0, -1)", "int8", {"[-128]"}, "-128"),
          calling("div(t0, 0)", "float32", {"[1]"}, "torch.inf"),
          calling("floor_divide(t0, 3)", "float32", {"[7, -7]"}, "2.0 -3.0"),
          calling("div(t0, 3, rounding_mode='trunc')", "float32", {"[7, -7]"}, "2.0 -2.0"),
          calling("remainder(t0, -3)", "int32", {"[7, -7]"}, "-2 -1"),
          calling("lerp(t0, t1, 0.75)", "bfloat16", {"[1]", "[5]"}, "4.0"),
          calling("sum(t0)", "bfloat16", {"[100, -100, 100, 1]"}, "101.0"),
          calling("mm(t0, t1)", "float32", {"[[0, 1]]", "[[-1], [0]]"}, "0.0"),
      },
      /*inexact=*/false);
}

TEST(Reference, KnowsInexactResultsAndStillGivesPyTorchs) {
  expect_values(
      {
          calling("add(t0, 1)", "float16", {"[2048, 2050]"}, "2048.0 2052.0"),
          calling("mul(t0, 2)", "float16", {"[65504]"}, "torch.inf"),
          calling("add(t0, 1)", "float64", {"[9007199254740992]"}, "9007199254740992.0"),
          calling("div(t0, 3)", "float32", {"[1]"}, "0.3333333432674408"),
          calling("neg(t0)", "float32", {"[0]"}, "-0.0"),
          {{"n = torch.tensor([-1], dtype=torch.int16)", "h = aten.view.dtype(n, torch.float16)",
            "c = aten.clone(h)", "return c"},
           "torch.nan"},
          {{"n = torch.tensor([0, -1], dtype=torch.int16)",
            "h = aten.view.dtype(n, torch.bfloat16)", "i = torch.tensor([0], dtype=torch.int64)",
            "aten.scatter_.value(h, 0, i, 1)", "return h"},
           "1.0 torch.nan"},
          calling("div(t0, t0)", "float32", {"[0]"}, "torch.nan"),
          calling("mul(t0, 0.5)", "float16", {"[0.00006103515625]"}, "3.0517578125e-05"),
          calling("to(t0, torch.bfloat16)", "int32", {"[257]"}, "256.0"),
          calling("eq(t0, 2049)", "float16", {"[2048]"}, "True"),
          calling("add(t0, 1)", "int32", {"[2147483647]"}, "-2147483648"),
          // The results are exact, but a step on the way is not, or would not be in another order.
          calling("add(t0, t1, alpha=3)", "float16", {"[1]", "[1365]"}, "4096.0"),
          calling("sum(t0)", "float32", {"[16777216, -16777216, 1]"}, "1.0"),
          calling("sum(t0)", "float16", {"[2048, -2048, 1]"}, "1.0"),
          calling("mm(t0, t1)", "float32", {"[[0]]", "[[-1]]"}, "0.0"),
      },
      /*inexact=*/true);
}

TEST(Reference, KeepsTheStrideOfAnEmptyVectorWherePyTorchDoes) {
  for (const char* call : {"r = aten.set_.default(e)", "r = aten.roll(e, [1])"}) {
    const Observation seen =
        run(program_with({"e = aten.as_strided(x, [0], [7])", call, "return r"}));
    EXPECT_EQ(seen.outputs.at(0).layout.stride, Dims{7}) << call;
  }
}

class ReferenceUnderALimit : public ::testing::Test {
 protected:
  void SetUp() override { set_byte_limit(1000); }
  void TearDown() override { set_byte_limit(kDefaultByteLimit); }
};

TEST_F(ReferenceUnderALimit, RefusesWhatIsHeldOrWalked) {
  const std::string huge = "e = aten.expand(x, [1000000000000, 8])";
  expect_refusals(
      {
          {{"a = aten.zeros([200])", "b = aten.neg(a)"}, "--max-bytes"},
          {{"aten.resize_(x, [300])"}, "--max-bytes"},
          {{huge, "s = aten.sum(e)"}, "--max-bytes"},
          {{huge, "aten.zero_(e)"}, "--max-bytes"},
      },
      Status::Invalid);
  EXPECT_EQ(run(program_with({huge, "return e"})).status, Status::Invalid);
}

TEST_F(ReferenceUnderALimit, DoesNotCountWhatIsDead) {
  EXPECT_EQ(run(program_with(std::vector<std::string>(50, "aten.zeros([200])"))).status,
            Status::Ok);
  const Program named = program_with({"a = aten.zeros([100])", "b = aten.unbind_copy(a)",
                                      "c = b[3]", "d = aten.ones([100])", "e = aten.neg(d)"});
  EXPECT_EQ(run(named).status, Status::Ok);
  EXPECT_EQ(run_recorded(named).status, Status::Ok);
}

std::vector<std::string> events_of_forward(const RunRecord& log) {
  constexpr std::array kNames{"create", "view", "restride", "rebind", "read", "write", "bind"};
  std::vector<std::string> lines;
  for (const Event& event : log.events) {
    if (event.statement.function == 1 && event.kind != Event::Kind::Bind) {
      lines.push_back(text("{}: {} {} of {}", event.statement.statement,
                           kNames.at(static_cast<size_t>(event.kind)),
                           index_of(event.tensor.object), index_of(event.source)));
    }
  }
  return lines;
}

TEST(Reference, LogsOnlyTensorsThatTheProgramCanName) {
  const Observation seen = run_recorded(
      program_with({kOdd, kTwice, "aten.index_fill_(b, 0, i, 0)", "c = aten.slice_copy(b, 0, 1)",
                    "aten.set_(b, c)", "aten.unsqueeze_(b, 0)", "return b"}));
  const RunRecord& log = *seen.record;
  EXPECT_THAT(events_of_forward(log),
              ElementsAre("0: view 1 of 0", "1: create 2 of 2", "1: write 2 of 2", "2: read 2 of 2",
                          "2: write 1 of 1", "3: read 1 of 1", "3: create 3 of 3",
                          "3: write 3 of 3", "4: rebind 1 of 3", "5: restride 1 of 1"));
  EXPECT_EQ(log.outputs.at(0).object, TensorId{1});
  EXPECT_THAT(log.observed_storages, ElementsAre(StorageId{0}, StorageId{2}));
  const auto partial = std::find_if(log.events.begin(), log.events.end(),
                                    [](const Event& event) { return event.offsets.has_value(); });
  ASSERT_NE(partial, log.events.end());
  EXPECT_THAT(*partial->offsets, ElementsAre(3));
}

TEST(Reference, RecordsWhatEachStatementTookMadeAndWrote) {
  const Program program =
      program_with({"a = aten.zeros([2, 3])", "rows = aten.unbind(a)", "r = rows[1]",
                    "aten.unsqueeze_(r, 0)", "aten._foreach_add_(rows, 1)", "return *rows, a"});
  EXPECT_EQ(run(program).record, nullptr);
  const Observation seen = run_recorded(program);
  const std::vector<StatementRecord>& statements = seen.record->statements;
  const TensorId row = statements.at(2).results.at(0).object;
  EXPECT_EQ(seen.record->origin(row).value().position, 1U);
  EXPECT_EQ(seen.record->origin(row).value().source, statements[0].results.at(0).object);
  EXPECT_EQ(statements.at(3).operands.at(0).layout.size, Dims{3});
  EXPECT_EQ(statements.at(4).lists.at(0).at(1).layout.size, (Dims{1, 3}));
  EXPECT_EQ(statements[4].written.at(1).object, row);
  EXPECT_EQ(seen.record->returns.size(), 2U);
  EXPECT_EQ(seen.record->outputs.size(), 3U);
}

class SessionTest : public ::testing::Test {
 protected:
  template <class... Args>
  Handles<TensorId> call(const char* name, Args&&... arguments) {
    const BoundCall<TensorId> bound(operator_named(name), std::forward<Args>(arguments)...);
    return session_.try_call(bound.call, span_of(bound.tensors)).value_or(Handles<TensorId>{});
  }

  Session session_;
};

TEST_F(SessionTest, ARefusedCallChangesNothing) {
  const TensorId x = call("arange.start", 0.0, 4.0).at(0);
  const TensorId tail = call("slice.Tensor", x, 0, 3).at(0);
  const TensorId indices = call("arange.start", 3, 5).at(0);
  session_.begin_forward(std::array{x, tail});

  EXPECT_TRUE(call("div_.Scalar", x, 3).empty());                         // inexact
  EXPECT_TRUE(call("index_fill_.int_Scalar", x, 0, indices, 9).empty());  // an error, half way
  const TensorId copy = call("clone.default", x).at(0);
  EXPECT_TRUE(call("div.out", copy, Scalar(3), tail).empty());  // after growing the storage

  EXPECT_EQ(session_.storage_bytes(x), 16);
  EXPECT_EQ(session_.layout(tail).size, Dims{1});
  const Observation seen = session_.observe(std::array{copy});
  EXPECT_EQ(values_of(seen.inputs.at(0)), "0.0 1.0 2.0 3.0");
  EXPECT_EQ(seen.outputs.at(0).storage, 1);
  EXPECT_EQ(copy, TensorId{3});
}

TEST_F(SessionTest, TellsOfObjectsAndTheirBytes) {
  const TensorId blank = call("empty.memory_format", Dims{2, 2}).at(0);
  const TensorId column = call("select.int", blank, 1, 1).at(0);
  EXPECT_FALSE(session_.is_initialised(column));
  EXPECT_EQ(call("fill_.Scalar", column, 7).at(0), column);
  EXPECT_TRUE(session_.is_initialised(column));
  EXPECT_FALSE(session_.is_initialised(blank));
  EXPECT_EQ(session_.storage(column), session_.storage(blank));
  EXPECT_EQ(session_.value(blank, 3), Scalar(7.0));
}

TEST(Reference, SaysWhenItOnlyLacksAnOperatorsValues) {
  const auto seen = [](std::string_view forward) {
    return run(parse_program(on_two_matrices(forward)));
  };
  const Observation opaque = seen("return aten.sigmoid(x)");
  EXPECT_EQ(opaque.status, Status::Invalid);
  EXPECT_TRUE(opaque.lacks_values);
  EXPECT_FALSE(seen("aten.view(x, [3]); return aten.sigmoid(x)").lacks_values);
  const Observation huge = seen("e = aten.expand(x, [1000000000, 2, 2]); return aten.sigmoid(e)");
  EXPECT_EQ(huge.status, Status::Invalid);
  EXPECT_FALSE(huge.lacks_values);
}

}  // namespace
}  // namespace viewsmith::reference
