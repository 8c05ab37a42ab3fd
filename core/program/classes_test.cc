// Loops and subclasses of autograd.Function, as far as they need no run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/program/parser.h"
#include "core/program/printer.h"

namespace viewsmith {
namespace {

// The definitions start on line 3.
std::string file_defining(std::string_view definitions, std::string_view statement) {
  return text(
      "import torch\naten = torch.ops.aten\n{}def inputs(): return torch.tensor(0)\n"
      "def forward(x): {}\n",
      definitions, statement);
}

std::string class_with(std::string_view forward, std::string_view backward = "return g") {
  return text(
      "class F(torch.autograd.Function):\n  @staticmethod\n  def forward(ctx, x): {}\n"
      "  @staticmethod\n  def backward(ctx, g): {}\n",
      forward, backward);
}

std::string fault_in_definitions(std::string_view definitions,
                                 std::string_view statement = "pass") {
  try {
    parse_program(file_defining(definitions, statement), "p.py");
  } catch (const InputError& error) {
    return error.what();
  }
  return "it parses";
}

TEST(Classes, HaveOnePrintedForm) {
  const std::string printed = print_program(parse_program(file_defining(
      class_with("ctx.save_for_backward(x); return x", "s = ctx.saved_tensors; return None, s[0]"),
      "y = F.apply(x); return y")));
  EXPECT_THAT(printed, ::testing::HasSubstr(R"(

class F(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return (x,)

    @staticmethod
    def backward(ctx, g):
        s = ctx.saved_tensors
        item_1 = s[0]
        return (None, item_1)

)"));
  EXPECT_THAT(printed, ::testing::HasSubstr("result_1 = F.apply(x)\n    y = result_1[0]\n"));
  EXPECT_EQ(print_program(parse_program(printed)), printed);
}

TEST(Classes, MisuseHasAPlaceAndACause) {
  const std::string plain = class_with("return x");
  const std::vector<std::pair<std::string, std::string>> faults{
      {fault_in_definitions("class F(torch.nn.Module): pass\n"), "3:15: a class can only be"},
      {fault_in_definitions("class F(torch.autograd.Function):\n  def forward(ctx): pass\n"),
       "4:3: expected `def forward(ctx, ...):` under `@staticmethod`"},
      {fault_in_definitions(plain.substr(0, plain.rfind("  @"))), "6:1: expected `def backward"},
      {fault_in_definitions(plain + "  @staticmethod\n"), "8:3: a class holds only"},
      {fault_in_definitions(plain + plain), "8:7: `F` is defined twice"},
      {fault_in_definitions(class_with("pass")), "5:7: `forward` must end with `return`"},
      {fault_in_definitions(class_with("return [x]")), "5:31: autograd does not look into a list"},
      {fault_in_definitions(class_with("return x, None")), "5:34: a function returns only tensors"},
      {fault_in_definitions(class_with("return aten.unbind(x)")), "5:31: a method must return the"},
      {fault_in_definitions(class_with("return ctx.saved_tensors")), "5:31: of `ctx`, `forward`"},
      {fault_in_definitions(class_with("ctx.n = x")), "5:24: `ctx.n` cannot name a tensor"},
      {fault_in_definitions(class_with("ctx = x")), "5:24: `ctx` is the context"},
      {fault_in_definitions(class_with("ctx.mark_dirty(1)")), "5:39: `ctx.mark_dirty` takes only"},
      {fault_in_definitions(class_with("return x", "ctx.mark_dirty(g)")), "7:25: of `ctx`, `back"},
      {fault_in_definitions(class_with("return F.apply(x)")), "5:31: cannot call `F.apply`"},
      {fault_in_definitions(plain, "F.apply(x, x)"), "9:17: F.apply() takes 1 arguments, but 2"},
      {fault_in_definitions(plain, "F.apply(2)"), "9:25: `F.apply` takes only tensors"},
      {fault_in_definitions(plain, "F = F.apply(x)"), "9:17: `F` is a function that is used"}};
  for (const auto& [fault, wanted] : faults) {
    EXPECT_THAT(fault, ::testing::StartsWith("p.py:" + wanted));
  }
}

TEST(WhileLoops, MisuseHasAPlaceAndACause) {
  const auto fault = [](std::string_view statement) {
    return fault_in_definitions(
        "def test(i): return aten.lt(i, 2)\ndef step(i): return (aten.add(i, 1),)\n", statement);
  };
  EXPECT_EQ(fault("torch.ops.higher_order.while_loop(test, step, [x], ())"), "it parses");
  const std::vector<std::pair<std::string, std::string>> faults{
      {"torch.while_loop(step, step, (x,))", "6:17: `cond_fn` must return one tensor"},
      {"torch.while_loop(test, test, (x,))", "6:17: `body_fn` must return a tuple"},
      {"torch.while_loop(test, step, (0,))", "6:47: wrong arguments for `torch.while_loop`"},
      {"torch.ops.higher_order.while_loop(test, step, [x], [x])", "6:17: the fourth and last"},
      {"torch.cond(x, test, test, [x]); torch.while_loop(test, step, [x])",
       "6:17: `test` is the `cond_fn` of a loop"}};
  for (const auto& [statement, wanted] : faults) {
    EXPECT_THAT(fault(statement), ::testing::StartsWith("p.py:" + wanted));
  }
}

}  // namespace
}  // namespace viewsmith
