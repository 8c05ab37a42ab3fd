#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/program/test_programs.h"

namespace viewsmith {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// testdata/make_dumps.py made these.
std::string dump_text(std::string_view kind, std::string_view version) {
  std::ostringstream content;
  content << std::ifstream(text("core/program/fx/testdata/{}-{}.txt", kind, version)).rdbuf();
  return content.str();
}

// The printed program, or why there is none.
std::string read_fx(const std::string& pasted, const ReadOptions& options = {}) {
  try {
    std::string printed = print_program(parse_program(pasted, "f", options));
    EXPECT_EQ(print_program(parse_program(printed)), printed);
    return printed;
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string forward_of(const std::string& printed) {
  const size_t start = printed.find("def forward");
  return start != std::string::npos ? printed.substr(start) : printed;
}

std::string with_each_line(const std::string& lines, std::string_view start, std::string_view end) {
  std::string changed;
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    changed += text("{}{}{}", start, line, end);
  }
  return changed;
}

std::string graph_of(std::string_view parameters, std::string_view body) {
  return text("def forward(self, {}):\n    {}\n", parameters, body);
}

class DumpsOfPyTorch : public ::testing::TestWithParam<const char*> {};

TEST_P(DumpsOfPyTorch, CodeAndReadableFormsGiveOneFunction) {
  const std::string readable = read_fx(dump_text("readable", GetParam()));
  EXPECT_THAT(readable,
              AllOf(HasSubstr("y_1 = aten.as_strided.default(y_1_storage, [3, 3], [1, 3])"),
                    HasSubstr("scalar_tensor.default(-torch.inf, dtype=torch.float32"),
                    HasSubstr("aten.copy_.default(x_1, slice_scatter_3)")));

  const std::string code = dump_text("code", GetParam());
  const Program lender = parse_program(on_two_matrices("pass"));
  const std::string borrowed = read_fx(code, {.inputs_from = &lender});
  EXPECT_EQ(forward_of(borrowed), forward_of(readable));
  EXPECT_THAT(borrowed, HasSubstr(print_function(lender.inputs())));
  EXPECT_EQ(read_fx(print_function(lender.inputs()) + code), borrowed);
  EXPECT_EQ(read_fx(code + print_function(lender.inputs())), borrowed);
  EXPECT_THAT(read_fx(code), HasSubstr("f:4:19: the dtype and size of `x_1` are not given"));
}

TEST_P(DumpsOfPyTorch, ALogAsksForItsGraph) {
  const std::string log = dump_text("log", GetParam());
  EXPECT_THAT(read_fx(log), AllOf(HasSubstr("holds 3 graphs; choose with --graph N"),
                                  HasSubstr("--graph 1  line 5, `Forward graph 0`")));
  EXPECT_THAT(read_fx(log, {.graph = 4}), HasSubstr("there is no graph 4"));
  EXPECT_THAT(read_fx(log, {.graph = 1}), HasSubstr("aten.copy_.default(arg0_1, slice_scatter_3)"));
  EXPECT_THAT(read_fx(log, {.graph = 2}),
              AllOf(HasSubstr("def false_graph_0(arg0_1):\n    sub = aten.sub.Tensor(arg0_1, 1)"),
                    HasSubstr("true_graph_0, false_graph_0, [")));
  EXPECT_THAT(read_fx(log, {.graph = 3}),
              AllOf(HasSubstr("`Sym(s"), HasSubstr("symbolic size"), HasSubstr("dynamic=False")));
}

TEST_P(DumpsOfPyTorch, ExportKeepsItsBlocksAndWrites) {
  const std::string exported = dump_text("export", GetParam());
  EXPECT_THAT(read_fx(exported, {.graph = 1}),
              HasSubstr("with torch.no_grad():\n        block1_mul_ = aten.mul_.Tensor(x, 2)\n"));
  EXPECT_THAT(read_fx(exported, {.graph = 2}),
              AllOf(Not(HasSubstr("_assert")),
                    HasSubstr("aten.copy_.default(b_count, add)\n    aten.copy_.default(x, mul)\n"
                              "    return (_to_copy, clone)")));
}

TEST_P(DumpsOfPyTorch, PastingChangesNothing) {
  for (const char* kind : {"log", "export", "readable"}) {
    const std::string dump = dump_text(kind, GetParam());
    const std::string wanted = read_fx(dump, {.graph = 1});
    for (const std::string& pasted :
         {with_each_line(dump, "", "  \r\n"), with_each_line(dump, "> ", "\n"),
          with_each_line(dump, "", "\xc2\xa0\n"),
          with_each_line(dump, "2026-01-02T03:04:05Z [rank0]:", "\n"),
          "It's wrong:\n```python\n" + dump + "\n```\nIsn't it?",
          dump.substr(dump.find("def f"))}) {
      EXPECT_EQ(read_fx(pasted, {.graph = 1}), wanted) << pasted;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fx, DumpsOfPyTorch, ::testing::Values("2.7", "2.14"));

TEST(FxReader, RespellsWhatProgramsLack) {
  for (const auto& [body, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"s = torch.ops.aten.unbind.int(x); g = operator.getitem(s, 1); return g", "g = s[1]"},
           {"c = torch.ops.prims.convert_element_type.default(x, torch.int8); return [c, None]",
            "c = aten._to_copy.default(x, dtype=torch.int8)\n    return (c,)"},
           {"i = torch.ops.prims.iota.default(3, start = 2, step = 4, dtype = torch.int64, "
            "device = device(type='cuda', index=0), requires_grad = False); return i",
            "i = aten.arange.start_step(2, 14, 4, dtype=torch.int64)"},
           {"r = torch.ops.prims.rev.default(x, [0]); return r", "r = aten.flip.default(x, [0])"},
           {"m = torch._C._set_grad_enabled(False); n = torch.ops.aten.neg.default(x); return n",
            "with torch.no_grad():\n        n = aten.neg.default(x)"},
           {"n = torch.ops.aten.nan_to_num.default(x, nan = nan); return n", "(x, torch.nan)"},
           {R"(w: "i8[2]" = self.l.w; w = None; v = self.l.w; return v)",
            "def forward(x, self_l_w):\n    return (self_l_w,)"},
           {R"(a: "f32[2]"; b: "i8[]";)"
            "\n    a, b, = fx_pytree.tree_flatten_spec(([x], {}), self._in_spec)\n"
            "    return pytree.tree_unflatten((b,), self._out_spec)",
            "def forward(a, b):\n    return (b,)"},
       }) {
    EXPECT_THAT(read_fx(graph_of(R"(x: "bf16[2][1]cuda:0")", body)), HasSubstr(wanted));
  }
}

TEST(FxReader, NamesThePlaceAndTheCause) {
  const std::string plain = R"(x: "f32[2]")";
  for (const auto& [pasted, wanted] : std::vector<std::pair<std::string, std::string>>{
           {graph_of(R"(x: "f32[2, 4*s0]")", "return x"), "f:1:30: `4*s0` stands for a symbolic"},
           {graph_of(plain, "n = torch.ops.aten.sym_size.int(x, 0)"), "f:2:9: `torch.ops.aten.sym"},
           {graph_of(R"(x: "c64[2]")", "return x"), "f:1:22: `x` is of complex64"},
           {graph_of(R"(x: "q8[2]")", "return x"), "f:1:22: `q8[2]` does not describe a tensor"},
           {graph_of(R"(x: "f32[2][1, 1]")", "return x"), "it has 1 sizes, but 2 strides"},
           {graph_of(R"(x: "f32[-2]")", "return x"), "`-2` is not a size"},
           {graph_of(R"(x: "f32[4294967296, 4294967296]")", "return x"), "no tensor fits"},
           {graph_of(plain, "y = torch.ops.aten.neg.default(x)"), "f:1:1: this graph has no `ret"},
           {graph_of(plain, "c = self._tensor_constant0"), "f:2:9: the text does not say what"},
           {graph_of(plain, "y = x.add_(1)"), "This graph calls no ATen operator"},
           {"graph():\n    %y = call_function[target=torch.ops.aten.neg.default]", "Paste gm.code"},
           {"import torch\nclass M(torch.nn.Module):\n  def forward(self, x):\n    x += 1",
            "`viewsmith capture f`"},
           {"import torch\ndef forward(x):\n  x[1:] += 1", "`viewsmith capture f`"},
       }) {
    EXPECT_THAT(read_fx(pasted), HasSubstr(wanted));
  }
}

TEST(FxReader, CallsTheCustomOperatorsOfTheFileOrOfItsLender) {
  const std::string definitions = R"(@torch.library.custom_op("my::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> None:
    aten.add_(x, 1)
def inputs():
    return torch.tensor([1])
)";
  const std::string graph =
      graph_of("x",
               "a = torch.ops.higher_order.auto_functionalized_v2(torch.ops.my.bump.default, "
               "_x_base_index = 0, _all_bases = [x]); return a[1]");
  const Program lender = parse_program("import torch\naten = torch.ops.aten\n" + definitions +
                                       "def forward(x):\n    pass");
  const std::string own = read_fx(definitions + graph);
  EXPECT_THAT(own, HasSubstr("def bump("));
  EXPECT_EQ(read_fx(graph, {.inputs_from = &lender}), own);
}

TEST(FxReader, KeepsApartAttributesThatLookAlike) {
  EXPECT_THAT(read_fx(graph_of(R"(x: "f32[2]")",
                               R"(a: "f32[2]" = self.a.b; b: "f32[2]" = self.a_b; return a, b)")),
              HasSubstr("return (self_a_b, self_a_b_)"));
}

TEST(FxReader, CountsTheNonesThatANestedGraphReturns) {
  EXPECT_THAT(read_fx(R"(class f(torch.nn.Module):
    def forward(self, x: "f32[2]", y: "f32[2]"):
        inner = self.inner
        r = torch.ops.higher_order.invoke_subgraph(inner, 'id', x, y)
        g = r[1]
        return (g,)
    class inner(torch.nn.Module):
        def forward(self, a, b):
            return (None, a, b)
)"),
              HasSubstr("def forward(x, y):\n    return (x,)"));
}

}  // namespace
}  // namespace viewsmith
