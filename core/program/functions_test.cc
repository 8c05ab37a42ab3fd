// Blocks, branches and custom operators, as far as they need no run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/ops/custom.h"
#include "core/ops/higher_order.h"
#include "core/program/effects.h"
#include "core/program/parser.h"
#include "core/program/printer.h"

namespace viewsmith {
namespace {

using ::testing::HasSubstr;
using Refusals = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kLibrary = R"(
@torch.library.custom_op("my::fill", mutates_args=("x",))
def fill(x: torch.Tensor, n: int = 1) -> None:
    aten.fill_(x, n)
@torch.library.custom_op("my::say", mutates_args=())
def say(x: torch.Tensor) -> None:
    aten._print("said")
@torch.library.custom_op("my::copy", mutates_args=())
def copy(x: torch.Tensor) -> torch.Tensor:
    return aten.clone(x)
@copy.register_fake
def _(x):
    return aten.empty_like(x)
def local(x):
    y = aten.clone(x)
    aten.zero_(y)
    return (y,)
def through_view(x):
    y = aten.reshape(x, [1])
    fill(y)
    return ()
def through_set(x):
    y = aten.clone(x)
    aten.set_(y, x)
    aten.zero_(y)
    return ()
def chatty(x):
    say(x)
    return ()
def bare(x):
    return aten.clone(x)
def silent(x):
    pass
)";

// The helpers start on line 3.
std::string file_with(std::string_view helpers, std::string_view forward = "pass") {
  return text(
      "import torch\naten = torch.ops.aten\n{}\ndef inputs():\n    return ()\ndef forward(x):\n    "
      "{}\n",
      helpers, forward);
}

std::string refusal_of(const std::string& source) {
  try {
    parse_program(source, "p.py");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no refusal";
}

TEST(Functions, BadStatementsAreRefused) {
  const std::string wrap = "r = torch.ops.higher_order.auto_functionalized_v2(";
  const std::string fill = wrap + "torch.ops.my.fill.default, ";
  const std::string effects = "r = torch.ops.higher_order.with_effects(x, ";
  for (const auto& [statement, cause] : Refusals{
           {"with torch.enable_grad(): pass", "`with` takes only"},
           {"with torch.inference_mode(False): pass", "`with` takes only"},
           {"with torch.no_grad() as g: pass", "expected `:`"},
           {"with torch.no_grad():\n    pass", "expected the block's body, indented"},
           {"with torch.no_grad():\n        pass\n      pass", "unlike the first of each block"},
           {"with torch.no_grad(): return x\n    with torch.no_grad(): pass", "follows `return`"},
           {"def inner(): pass", "functions cannot be nested"},
           {"local(x)", "can only be a branch of `torch.cond`"},
           {"torch.ops.my.fil(x)", "did you mean `torch.ops.my.fill`?"},
           {"fill(x, 1.5)", "`n` must be an integer"},
           {"fill(1)", "`x` must be a tensor"},
           {"fill(x)\n    fill = aten.neg(x)", "is a function that is used above"},
           {"torch.cond(True, local, local, (x,))", "`pred` must be a tensor"},
           {"torch.cond(x, local, locl, (x,))", "did you mean `local`?"},
           {"torch.cond(x, local, fill, (x,))", "`fill` must be called here"},
           {"torch.cond(x, local, x, (x,))", "a function without a decorator"},
           {"torch.cond(x, local, local, x)", "`operands` must be a list of tensors"},
           {"torch.cond(x, local, bare, (x,))", "both branches must return"},
           {"torch.cond(x, silent, silent, (x,))", "both branches must return"},
           {"torch.cond(x, forward, local, (x,))", "cannot recurse"},
           {"aten._print(x)", "`s` must be a string"},
           {R"(aten._print("\x00"))", "a string's escapes are"},
           {"aten._print('''a\nb''')", "stays on one line"},
           {wrap + "x)", "the first argument must be an operator"},
           {wrap + "torch.ops.my.fill)", "or written as `torch.ops.my.fill.default`"},
           {wrap + "torch.ops.my.copy.default)", "a custom operator that writes"},
           {fill + "x)", "by keyword"},
           {fill + "_x_base_index=0)", "lacks the argument `_all_bases`"},
           {fill + "_all_bases=[x])", "lacks the argument `_x_base_index`"},
           {fill + "_x_base_index=0, _all_bases=[1])", "a base must be a tensor"},
           {fill + "_x_base_index=1, _all_bases=[x])", "there is no base 1"},
           {fill + "_x_base_index=None, _all_bases=[x])", "expected an integer"},
           {fill + "_x_base_index=0, _x_size=[1], _all_bases=[x])",
            "lacks the argument `_x_stride`"},
           {fill + "_x_base_index=0, x=x, _all_bases=[x])", "`x` is written"},
           {fill + "_x_base_index=0, m=1, _all_bases=[x])", "there is no parameter `m`"},
           {fill + "_x_base_index=0, _all_bases=[x])[2]", "out of range for a tuple of 2"},
           {fill + "_x_base_index=0, _all_bases=[x]); aten.neg(r[0])", "but is None"},
           {fill + "_x_base_index=0, _all_bases=[x]); aten.cat(r)", "pick one with a subscript"},
           {fill + "_x_base_index=0, _all_bases=[x]); return r", "is a tuple of results"},
           {effects + "aten._print.default, 'a'); a, b, c = r", "cannot unpack 2 values into 3"},
           {effects + "torch.ops.my.fill.default, x)", "takes no operator that writes"},
           {effects + "'a')", "the second argument must be an operator"},
       }) {
    EXPECT_THAT(refusal_of(file_with(kLibrary, statement)), HasSubstr(cause)) << statement;
  }
}

TEST(Functions, BadDefinitionsAreRefused) {
  const auto op = [](std::string_view rest, std::string_view mutated = "()",
                     std::string_view name = "my::f") {
    return text("@torch.library.custom_op(\"{}\", mutates_args={})\ndef f{}\n", name, mutated,
                rest);
  };
  const std::string_view plain = "(x: torch.Tensor) -> None: pass";
  const std::string giving =
      op("(x: torch.Tensor, n: int = 1) -> torch.Tensor: return aten.neg(x)");
  const std::string fake = "@f.register_fake\ndef _(x, n=1): return aten.neg(x)\n";
  for (const auto& [helpers, cause] : Refusals{
           {"@staticmethod\ndef f(): pass", "p.py:3:2: the only decorators are"},
           {"def int(): pass", "cannot name a function"},
           {"def f(): pass\ndef f(): pass", "p.py:4:5: `f` is defined twice"},
           {"def f(x): torch.cond(x, f, f)", "cannot recurse"},
           {"def f(x): torch.cond(x, g, g)\ndef g(): return ()", "no branch above has that name"},
           {"@torch.library.custom_op('my::f')\ndef f() -> None: pass",
            "expected `, mutates_args=`"},
           {op(plain, "()", "f"), "a namespace of its own"},
           {op(plain, "()", "aten::f"), "a namespace of its own"},
           {op(plain, "()", "prims::f"), "is PyTorch's"},
           {op(plain, "()", "my::class"), "cannot be part of a custom operator's name"},
           {op(plain) + "@torch.library.custom_op('my::f', mutates_args=())\ndef g() -> None: pass",
            "the operator `my::f` is defined twice"},
           {op(plain, "('x')"), "expected `,`"},
           {op(plain, "'x'"), "a tuple of names"},
           {op(plain, "['y']"), "has no parameter `y`"},
           {op("(n: int) -> None: pass", "['n']"), "is no tensor"},
           {op("(x) -> None: pass"), "annotate `x` as"},
           {op("(x: Tensor) -> None: pass"), "from torch import Tensor"},
           {op("(*, n: int) -> None: pass"), "no `*` or `/`"},
           {op("(a: float = 2) -> None: pass"), "with a decimal point"},
           {op("(n: int = 1.5) -> None: pass"), "does not fit its type"},
           {op("(a: float = torch.inf) -> None: pass"), "a finite number"},
           {op("(a: int = 1, b: int) -> None: pass"), "cannot follow one with a default"},
           {op("(x: torch.Tensor): pass"), "annotate the result"},
           {op("() -> tuple[torch.Tensor]: pass"), "two or more tensors"},
           {op("() -> None: return ()"), "must return nothing"},
           {op("(x: torch.Tensor) -> torch.Tensor: return (x,)"), "not in a tuple"},
           {op("(x: torch.Tensor) -> None: f(x)"), "cannot call `f`"},
           {op("(n: int) -> None: aten.zeros([n])"), "only stand as a whole argument"},
           {op("(x: torch.Tensor, a: float) -> None: aten.select(x, 0, a)"), "must be an integer"},
           {giving, "needs a fake"},
           {fake, "is no custom operator"},
           {giving + fake + fake, "has a fake already"},
           {giving + "@f.register_fake\ndef _(x): return x", "must take the 2 parameters"},
           {giving + "@f.register_fake\ndef _(x, n): return x", "must repeat the defaults"},
           {giving + "@f.register_fake\ndef _(x, n=1): return f(x)",
            "p.py:6:16: this call leads back"},
       }) {
    EXPECT_THAT(refusal_of(file_with(helpers)), HasSubstr(cause)) << helpers;
  }
}

// Each level runs the one below it in `calls` conds.
std::string tower(int levels, int calls) {
  std::string helpers = "def f0(x): return ()\n";
  for (int level = 1; level <= levels; ++level) {
    helpers += text("def f{}(x):\n", level);
    for (int i = 0; i < calls; ++i) {
      helpers += text("    torch.cond(x, f{0}, f{0}, [x])\n", level - 1);
    }
    helpers += "    return ()\n";
  }
  return file_with(helpers);
}

TEST(Functions, LimitsAreNamed) {
  EXPECT_EQ(refusal_of(tower(kMaxCallDepth, 1)), "no refusal");
  EXPECT_THAT(refusal_of(tower(kMaxCallDepth + 1, 1)), HasSubstr("nested more than 16 deep"));
  EXPECT_THAT(refusal_of(tower(10, 5)), HasSubstr("runs more than 4000000 statements"));
  std::string many;
  std::string managers = "torch.no_grad()";
  for (int i = 0; i < kMaxFunctions - 1; ++i) {
    many += text("def f{}(): pass\n", i);
    managers += i < 16 ? ", torch.no_grad()" : "";
  }
  EXPECT_THAT(refusal_of(file_with(many)), HasSubstr("at most 4096 functions"));
  EXPECT_THAT(refusal_of(file_with("", "with " + managers + ": pass")),
              HasSubstr("more than 16 deep"));
}

TEST(Functions, EffectsLookIntoCallees) {
  for (const auto& [statement, expected] : Refusals{
           {"aten.neg(x)", ""},
           {"aten.neg_(x)", "writes"},
           {"aten._print('a')", "prints"},
           {"fill(x)", "writes"},
           {"say(x)", "prints"},
           {"copy(x)", ""},
           {"torch.cond(x, local, local, [x])", ""},
           {"torch.cond(x, local, through_view, [x])", "writes"},
           {"torch.cond(x, through_set, chatty, [x])", "writesprints"},
           {"torch.ops.higher_order.auto_functionalized_v2(torch.ops.my.fill.default, "
            "_x_base_index=0, _all_bases=[x])",
            ""},
       }) {
    Program program = parse_program(file_with(kLibrary, statement));
    const Effects effects(program);
    const Call& call = *program.forward().body.front().call();
    EXPECT_EQ(
        text("{}{}", effects.writes(call) ? "writes" : "", effects.prints(call) ? "prints" : ""),
        expected)
        << statement;
    drop_dead_code(program);
    EXPECT_EQ(program.forward().body.empty(), expected.empty()) << statement;
  }
}

TEST(Functions, UnusedOnesGoAndBranchesKeepTheirNames) {
  Program program =
      parse_program(file_with(kLibrary, "torch.cond(x, chatty, through_set, [x])\n    copy(x)"));
  drop_unused_functions(program);
  std::string names;
  for (const Function& function : program.functions) {
    names += function.name + " ";
  }
  EXPECT_EQ(names, "say copy _ through_set chatty inputs forward ");
  EXPECT_THAT(print_program(program), HasSubstr("torch.cond(x, chatty, through_set, [x])"));
}

TEST(Functions, ABuiltProgramHidesNoName) {
  Program program;
  const FunctionRef first = program.add_function({.name = "forward"});
  const FunctionRef second = program.add_function({.name = "not a name"});
  Function& forward = program.forward();
  const ValueId x = forward.add_value("function");
  forward.parameters = {x};
  forward.add_effect(BoundCall<ValueId>(cond_operator(), x, first, second, Handles<ValueId>{}));
  EXPECT_THAT(print_program(program), HasSubstr("torch.cond(function_1, forward_1, function, [])"));
}

TEST(Functions, AnItemOfAWrapperSkipsItsNone) {
  Program program = parse_program(file_with(kLibrary));
  Function& forward = program.forward();
  const Call inner{program.functions[0].op.get(), {ViewRecipes(1), Scalar(1)}};
  const ValueId tuple =
      forward.add_call(auto_functionalized_call<ValueId>({forward.parameters[0]}, inner, {}), "r");
  forward.returns = {forward.add_item(tuple, 0, "a"), forward.add_item(tuple, 0, "b")};
  EXPECT_THAT(print_program(program), HasSubstr("_all_bases=[x])\n    a = r[1]\n    b = r[1]\n"));
}

TEST(CustomOperators, ASchemaMayDeclareWhatAKernelAliases) {
  const auto op = make_custom_operator("my::pick(Tensor(a) x, Tensor(b!) y) -> Tensor(a)");
  EXPECT_FALSE(op->in_table());
  EXPECT_FALSE(can_auto_functionalize(*op));
  const Call call{op.get(), {TensorSlot{0}, TensorSlot{1}}};
  const std::array<int, 2> storages{};
  std::array<ArgumentUse, 2> uses{{{&storages[0]}, {&storages[1], true}}};
  const auto breach = [&](const void* result) {
    return find_schema_breach(call, uses, {&result, 1}).value_or(SchemaBreach{}).message;
  };
  EXPECT_EQ(breach(&storages[0]), "");
  EXPECT_THAT(breach(&storages[1]), HasSubstr("shares memory with `y`"));
  uses[0].written = true;
  EXPECT_THAT(breach(&storages[0]), HasSubstr("it writes `x`"));
  EXPECT_THROW(make_custom_operator("pick(Tensor x) -> ()"), InputError);
}

}  // namespace
}  // namespace viewsmith
