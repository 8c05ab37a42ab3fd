#include "core/program/parser.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/program/printer.h"
#include "core/program/test_programs.h"

namespace viewsmith {
namespace {

using ::testing::HasSubstr;
using TextPairs = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kCanonical = R"(import torch

aten = torch.ops.aten


def inputs():
    pool = torch.tensor([1, 2, 3, 4], dtype=torch.float32)
    x = aten.view.default(pool, [2, 2])
    return (x, pool)


def forward(x, pool):
    rows = aten.split.Tensor(x, 1)
    top = rows[0]
    aten.add_.Tensor(top, 10)
    return (top,)
)";

std::string replaced(std::string_view original, std::string_view from, std::string_view to) {
  std::string result(original);
  EXPECT_THAT(result, HasSubstr(std::string(from)));
  for (size_t at = result.find(from); at != std::string::npos;
       at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

// The body of `forward`, printed on one line.
std::string canonical_body(std::string_view body) {
  const Program program = parse_program(on_two_matrices(body));
  const std::string whole = print_program(program);
  EXPECT_EQ(print_program(parse_program(whole)), whole);
  const std::string printed = replaced(print_function(program.forward()), "\n    ", "; ");
  const size_t start = printed.find("; ") + 2;
  std::string line = printed.substr(start, printed.size() - start - 1);
  return line.ends_with("; return ()") ? line.substr(0, line.rfind(';')) : line;
}

std::string parse_error(std::string_view source) {
  try {
    parse_program(source, "p.py");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Parser, ReadsWhatPeopleSaveAndType) {
  for (const auto& [from, to] : TextPairs{
           {"\n", "\n"},
           {"\n", "\r\n"},
           {"\n", "\r"},
           {"\n", "  # caf\xc3\xa9 (\n"},
           {"\n", " \t\n\f\n        # deep\n"},
           {"    ", "\t"},
           {"import torch", "\xef\xbb\xbfimport torch"},
           {"import torch",
            "'''It's\n\"a\" \\''' test'''\nfrom __future__ import annotations\nimport torch"},
           {"(top,)\n", "top"},
           {"(top,)", "[top]"},
           {"(top,)", "top,;"},
           {"(x, pool)\n", "x, pool\n"},
           {"= aten.", "= torch.ops.aten."},
           {".Tensor(", "("},
           {"[2, 2])", "(2, 2,),)"},
           {"(x, 1)", "(\n  x,  # rows\n\n        split_size=1, dim=0\n)"},
           {"top = ", "top \\\n = "},
           {"top = ", "top: \"f32[1, 2]\" = "},
           {"rows[0]", "rows[0];  rows = x = None"},
           {"pool):\n", "pool,):\n    r\"\"\"Adds.\"\"\"\n    pass\n"},
           {"(x, pool):", "(x: torch.Tensor, pool: 'T' | None) -> tuple[torch.Tensor, ...]:"},
           {"float32", "float"},
       }) {
    EXPECT_EQ(print_program(parse_program(replaced(kCanonical, from, to))), kCanonical) << to;
  }
}

TEST(Parser, PicksTheOverloadThatPyTorchDoes) {
  for (const auto& [typed, overload] : TextPairs{
           {"add(x, 1)", "add.Tensor"},
           {"add_(x, 1)", "add_.Tensor"},
           {"add(x, 1, 2)", "add.Scalar"},
           {"add(x, 1, out=y)", "add.out"},
           {"div(x, 2, rounding_mode='floor')", "div.Tensor_mode"},
           {"floor_divide(x, 2)", "floor_divide.default"},
           {"remainder(x, 2)", "remainder.Scalar"},
           {"eq(x, 1)", "eq.Scalar"},
           {"eq(x, y)", "eq.Tensor"},
           {"clamp(x, y)", "clamp.Tensor"},
           {"clamp(x, max=1)", "clamp.default"},
           {"where(x, 1, 2)", "where.Scalar"},
           {"view(x, torch.int32)", "view.dtype"},
           {"sum(x)", "sum.default"},
           {"sum(x, None)", "sum.dim_IntList"},
           {"squeeze(x, 0)", "squeeze.dim"},
           {"squeeze(x, [0])", "squeeze.dims"},
           {"to(x, dtype=torch.int32)", "to.dtype"},
           {"arange(1, 5)", "arange.start"},
           {"_foreach_add([x], [y])", "_foreach_add.List"},
           {"minimum(x, 1)", "minimum.default"},
       }) {
    EXPECT_THAT(canonical_body("aten." + typed), ::testing::StartsWith("aten." + overload + "("));
  }
}

TEST(Parser, GivesStatementsPythonsMeaning) {
  for (const auto& [typed, canonical] : TextPairs{
           {"x = aten.t(x); x = aten.t(x); return x",
            "x_1 = aten.t.default(x); x_2 = aten.t.default(x_1); return (x_2,)"},
           {"x = aten.t(x); x_1 = aten.t(x)", "x_2 = aten.t.default(x); x_1 = aten.t.default(x_2)"},
           {"x, y = y, x; z = x; return z, y", "return (y, x)"},
           {"a, b = aten.unbind(x)",
            "unbind_1 = aten.unbind.int(x); a = unbind_1[0]; b = unbind_1[1]"},
           {"return aten.aminmax(x)[-1]",
            "aminmax_1 = aten.aminmax.default(x); item_1 = aminmax_1[-1]; return (item_1,)"},
           {"r = aten.unbind(x); aten.cat(r); r[1]; return r",
            "r = aten.unbind.int(x); aten.cat.default(r); r[1]; return (*r,)"},
           {"r = aten.unbind(x); return x, *r", "r = aten.unbind.int(x); return (x, *r)"},
           {"n = aten._foreach_add_([x, y], 1); return n", "aten._foreach_add_.Scalar([x, y], 1)"},
           {"return None", "return ()"},
           {"aten.slice(x, end=1)", "aten.slice.Tensor(x, 0, None, 1)"},
           {"aten.slice(x, 0, None, None, 1)", "aten.slice.Tensor(x)"},
           {"aten.add(other=y, self=x, alpha=1.0)", "aten.add.Tensor(x, y, alpha=1.0)"},
           {"aten.div(x, y, rounding_mode=None)", "aten.div.Tensor_mode(x, y, rounding_mode=None)"},
           {"aten.sum(x, True, 1)", "aten.sum.dim_IntList(x, [1], True)"},
           {"aten.index(x, (None, y))", "aten.index.Tensor(x, [None, y])"},
           {"aten.clone(x, memory_format=torch.channels_last)",
            "aten.clone.default(x, memory_format=torch.channels_last)"},
           {"aten.ones([], layout=torch.strided, device=torch.device('cpu'), pin_memory=False)",
            R"(aten.ones.default([], layout=torch.strided, device="cpu", pin_memory=False))"},
       }) {
    EXPECT_EQ(canonical_body(typed), canonical);
  }
}

TEST(Parser, ReadsLiterals) {
  for (const auto& [typed, canonical] : TextPairs{
           {"3", "3, dtype=torch.int64"},
           {"[]", "[], dtype=torch.float32"},
           {"[[], ()], dtype=None", "[[], []], dtype=torch.float32"},
           {"data=((True,), [False]), device='cpu'", "[[True], [False]], dtype=torch.bool"},
           {"[True, (2)]", "[True, 2], dtype=torch.int64"},
           {"[1_000, 0xf_f, 0o17, -0b11, +00], dtype=torch.long",
            "[1000, 255, 15, -3, 0], dtype=torch.int64"},
           {"[-9223372036854775808, 9223372036854775807]",
            "[-9223372036854775808, 9223372036854775807], dtype=torch.int64"},
           {"[1., .5, 1e3, 1_0.2_5E-1, 01.5, -0.0, 1e22, 5e-324]",
            "[1.0, 0.5, 1000.0, 1.025, 1.5, -0.0, 1e+22, 5e-324], dtype=torch.float32"},
           {"[1e999, -1e-999, float('-Inf'), -float(\"inf\"), torch.nan, -torch.nan]",
            "[torch.inf, -0.0, -torch.inf, -torch.inf, torch.nan, -torch.nan], "
            "dtype=torch.float32"},
       }) {
    EXPECT_EQ(canonical_body("torch.tensor(" + typed + ")"), "torch.tensor(" + canonical + ")");
  }
}

TEST(Parser, ShowsThePlaceOfAnError) {
  EXPECT_EQ(parse_error(replaced(kCanonical, "aten.split.", "aten.slise.")),
            "p.py:13:12: unknown operator `aten.slise`; did you mean `aten.slice`?\n"
            "      rows = aten.slise.Tensor(x, 1)\n"
            "             ^");
  EXPECT_EQ(parse_error("\r\n'\xc3\xa9\x1b';\t\x01"),
            "p.py:2:7: unexpected character `\\x01`; outside comments and docstrings a program is "
            "plain ASCII, with straight quotes and ordinary spaces\n"
            "  '\xc3\xa9\\x1b'; \\x01\n"
            "           ^");
  const std::string gap(5000, ' ');
  const std::string clipped = parse_error(on_two_matrices("aten.t(" + gap + "z" + gap + ")"));
  EXPECT_THAT(clipped, HasSubstr("p.py:8:5012: unknown name `z`"));
  EXPECT_LT(clipped.size(), 300U);
}

TEST(Parser, NamesTheCauseOfABadStatement) {
  for (const auto& [typed, message] : TextPairs{
           {"top = aten.t(x); aten.t(tpo)", "9:12: unknown name `tpo`; did you mean `top`?"},
           {"aten.fill_(x, inf)", "did you mean `torch.inf`?"},
           {"aten.grid_sampler(x)",
            "8:5: unknown operator `aten.grid_sampler`; `viewsmith list ops`"},
           {"aten.tensor([1], [1], torch.int8)", "unknown operator"},
           {"aten.slice.default(x)",
            "unknown overload `aten.slice.default`; `aten.slice` has: Tensor"},
           {"aten.view.dtype(x, [4])", "did you mean `aten.view.default`?"},
           {"aten.select(x, 0)", "the argument `index` is missing (the schema is select.int("},
           {"aten.select(x, 1.0, 0)", "8:20: wrong arguments for `aten.select`: `dim` must be an"},
           {"aten.view(x, [2, 2.0])",
            "8:22: wrong arguments for `aten.view`: `size` must be a list of integers, but holds "
            "`2.0`"},
           {"aten.t(x, y)", "8:15: wrong arguments for `aten.t`: too many arguments"},
           {"aten.add.Tensor(x, y, 2)", "by keyword, as `alpha=`"},
           {"aten.add.Tensor(x, y, alhpa=2)", "no parameter `alhpa`; did you mean `alpha`?"},
           {"aten.t(x, self=x)", "`self` is given twice"},
           {"aten.add(self=x, y)", "8:22: a positional argument cannot follow a keyword"},
           {"r = aten.unbind(x); aten.t(r)", "is a list of tensors; pick one with a subscript"},
           {"r = aten.unbind(x); return x, r", "put `*` before it"},
           {"aten.cat(x)", "must be a list of tensors, but is a tensor"},
           {"aten.cat([x, None])", "holds None"},
           {"z = x[0]", "this is a tensor; call aten.select"},
           {"z = x[1:]", "8:10: a subscript is one integer"},
           {"a, b = x", "cannot unpack a tensor into 2 names"},
           {"x[0] = y", "only names can be assigned to"},
           {"x = None; aten.t(x)", "must be a tensor, but is None"},
           {"aten = aten.t(x)", "`aten` cannot name a tensor"},
           {"n = 3", "write `3` where it is used"},
           {"x += 1",
            "8:7: expected the end of the line, but found `+`; programs have no operators"},
           {"x.add_(1)", "did you mean `aten.add_`?"},
           {"aten.view(x, y.shape)", "attributes such as `y.shape`"},
           {"z = aten.t", "must be called"},
           {"z = -x", "a sign may only stand before a number"},
           {"aten.t(aten.t(x))", "8:12: a statement holds one call"},
           {"for i in x: pass", "found `for`; a function holds only calls"},
           {"x", "does nothing"},
           {"return 1", "returns only tensors"},
           {"return x; aten.t(x)", "9:5: this statement follows `return`"},
           {"aten.t(x; return x", "is the `(` of line 8 closed?"},
           {"aten.t(x", "8:11: this `(` is never closed"},
           {"aten.t(x]", "expected `,` or `)`, but found `]`"},
           {"'open", "8:5: this string is never closed"},
           {"aten.t(x);  aten.t(x)", "9:6: this line is indented unlike"},
           {"aten.ones([1], device='cuda')", "--device"},
           {"aten.ones([1], dtype=torch.complex64)", "`torch.complex64` is not a dtype"},
           {"torch.tensor([[1], [2, 3]])", "8:24: the rows of torch.tensor differ"},
           {"torch.tensor([1, [2]])", "needs a number here"},
           {"torch.tensor([1], torch.int8)", "write `dtype=`"},
           {"torch.tensor([1], requires_grad=True)", "only a float tensor can require grad"},
           {"torch.tensor(9223372036854775808)", "does not fit in 64 bits"},
           {"torch.tensor(007)", "no leading zero"},
           {"torch.tensor(1__0)", "not an integer or a float"},
           {"torch.tensor(1e)", "not an integer or a float"},
           {"torch.tensor(2j)", "not an integer or a float"},
           {"torch.tensor(float('1'))", "float() takes only"},
       }) {
    EXPECT_THAT(parse_error(on_two_matrices(typed)), HasSubstr(message)) << typed;
  }
}

TEST(Parser, NamesTheCauseOfABadFile) {
  for (const auto& [source, message] : TextPairs{
           {"", "p.py:1:1: there is no `def inputs`"},
           {std::string("\x7f"
                        "ELF\0",
                        5),
            "1:5: found a NUL byte"},
           {"# caf\xe9\n", "1:6: byte 0xe9 is not UTF-8"},
           {"\xff\xfei", "UTF-16"},
           {"import numpy", "only `import torch`"},
           {" import torch", "unexpected indentation"},
           {replaced(kCanonical, "import torch", ""), "3:1: `torch` is not defined"},
           {replaced(kCanonical, "aten = torch.ops.aten", ""), "8:9: `aten` is not defined"},
           {replaced(kCanonical, "def forward", "def inputs"), "`inputs` is defined twice"},
           {replaced(kCanonical, "def forward", "def other"), "there is no `def forward`"},
           {replaced(kCanonical, "inputs()", "inputs(n)"), "takes no parameters"},
           {replaced(kCanonical, "(x, pool):", "(x, x):"), "two parameters are named `x`"},
           {replaced(kCanonical, "return (x, pool)", "pass"), "must end with `return`"},
           {"def inputs():\n", "expected the function's body"},
       }) {
    EXPECT_THAT(parse_error(source), HasSubstr(message)) << source;
  }
}

TEST(Parser, HoldsItsLimits) {
  const auto nested = [](size_t depth) {
    return on_two_matrices("torch.tensor(" + std::string(depth, '[') + "1" +
                           std::string(depth, ']') + ")");
  };
  EXPECT_EQ(parse_error(nested(kMaxRank)), "no error");
  EXPECT_THAT(parse_error(nested(kMaxRank + 1)), HasSubstr("at most 32 dimensions"));
  EXPECT_THAT(parse_error(nested(1'000'000)), HasSubstr("nested more than 64 deep"));
  std::string items;
  for (int64_t i = 0; i < kMaxListLength + 2000; ++i) {
    items += "0,";
  }
  EXPECT_THAT(parse_error(on_two_matrices("torch.tensor([" + items + "])")),
              HasSubstr("more than 1000000 items"));
}

TEST(Parser, RefusesOrRoundTripsDamagedText) {
  constexpr std::string_view kDamage = "()[],.=:;*-'\"\\#\n\t 0e_x\xc3";
  std::mt19937 random(1);  // NOLINT(*-msc51-cpp, *-random-generator-seed): must repeat
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string source(kCanonical);
    for (int edit = 0; edit <= round % 2; ++edit) {
      const size_t at = random() % source.size();
      const size_t removed = random() % 3;
      source.replace(at, removed, 1, kDamage[random() % kDamage.size()]);
    }
    if (parse_error(source) == "no error") {
      const std::string printed = print_program(parse_program(source));
      ASSERT_EQ(print_program(parse_program(printed)), printed);
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 50);
}

TEST(Printer, MakesUpNamesThatHideNothing) {
  Program program;
  Function& forward = program.forward();
  for (const char* name : {"", "aten", "lambda", "a b", "t_1", "x", "x"}) {
    forward.parameters.push_back(forward.add_value(name));
  }
  const ValueId first = forward.parameters[0];
  forward.add_call(BoundCall<ValueId>(aten<"t.default">(), first));
  forward.add_call(BoundCall<ValueId>(aten<"_to_copy.default">(), first));
  EXPECT_THAT(printed_names(forward),
              ::testing::ElementsAre("arg_1", "arg_2", "arg_3", "arg_4", "t_1", "x", "x_1", "t_2",
                                     "to_copy_1"));
}

TEST(Printer, WritesAnEmptyLiteralThatListsCannotShow) {
  Function function;
  function.add_call(
      BoundCall<ValueId>(literal_operator(), std::vector<Scalar>{}, Dims{0, 3}, DType::Int8));
  EXPECT_EQ(print_statement(function.body[0], {"e"}),
            "e = aten.zeros.default([0, 3], dtype=torch.int8)");
}

TEST(Printer, LocatesStatementsWhereTheParserFindsThem) {
  const Program parsed = parse_program(kCanonical);
  Program located = parse_program(replaced(kCanonical, "\n", "\n\n"));
  locate_as_printed(located);
  for (size_t f = 0; f < parsed.functions.size(); ++f) {
    for (size_t s = 0; s < parsed.functions[f].body.size(); ++s) {
      const Location want = parsed.functions[f].body[s].location;
      EXPECT_EQ(located.functions[f].body[s].location.line, want.line);
      EXPECT_EQ(located.functions[f].body[s].location.column, want.column);
    }
  }
}

}  // namespace
}  // namespace viewsmith
