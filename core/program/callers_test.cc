#include "core/program/callers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/program/parser.h"
#include "core/program/printer.h"

namespace viewsmith {
namespace {

constexpr std::string_view kCallerOpening = "import torch\n\naten = torch.ops.aten\n\n\n";

constexpr std::string_view kScaling = R"(def forward(x):
    y = aten.mul_.Tensor(x, 2)
    return y
)";

constexpr std::string_view kTwoCalls = R"(def main(forward):
    leaf = torch.tensor([1.0, 2.0], dtype=torch.float32, requires_grad=True)
    x = aten.clone.default(leaf)
    y = forward(x)
    with torch.no_grad():
        z = forward(y)
    grads = torch.autograd.grad([z], [leaf], [x], materialize_grads=True)
    grad = grads[0]
    return (grad,)
)";

std::string caller_error(std::string_view functions) {
  try {
    parse_program(text("{}{}", kCallerOpening, functions), "p.py");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Callers, PrintAsTheyAreReadInEitherOrder) {
  const std::string source = text("{}{}\n\n{}", kCallerOpening, kScaling, kTwoCalls);
  EXPECT_EQ(print_program(parse_program(source)), source);
  EXPECT_EQ(print_program(parse_program(text("{}{}\n{}", kCallerOpening, kTwoCalls, kScaling))),
            source);
  Program located = parse_program(source);
  const Program read = located;
  locate_as_printed(located);
  EXPECT_EQ(located.inputs().body[3].location.line, read.inputs().body[3].location.line);
}

TEST(Callers, ACallAloneHasEarlierOnesWrittenOut) {
  const Program second =
      call_alone(parse_program(text("{}{}{}", kCallerOpening, kScaling, kTwoCalls)), 1);
  EXPECT_FALSE(second.has_main());
  EXPECT_THAT(print_function(second.inputs()),
              testing::EndsWith("    y = aten.mul_.Tensor(x, 2)\n    return (y,)\n"));
  EXPECT_EQ(second.forward().body[0].mode, GradMode::NoGrad);
}

TEST(Callers, MisuseGetsAPlaceAndACause) {
  const std::string tuple = "def forward(x):\n    return (x,)\n";
  const std::string main = tuple + "def main(forward):\n    x = torch.tensor([1.0])\n    ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {main + "forward(x)\ndef inputs():\n    return ()\n", "p.py:8:5: a program has `inputs` or"},
      {main + "return x\n", "p.py:8:5: `main` must call `forward`"},
      {main + "forward(x, x)\n", "p.py:10:5: forward() takes 1 arguments, but 2"},
      {main + "forward(2)\n", "p.py:10:13: `forward` takes only tensors"},
      {main + "a, b = forward(x)\n", "p.py:10:5: `forward` returns 1 tensors, but this takes 2"},
      {main + "forward = x\n", "p.py:10:5: `forward` is a function"},
      {main + "torch.tensor([1], requires_grad=True)\n", "only a float tensor can require grad"},
      {main + "torch.autograd.grad([x], [x])\n", "needs `materialize_grads=True`"},
      {main + "torch.autograd.grad(x, x, create_graph=True)\n", "gradients of gradients"},
      {main + "x.backward()\n", "gradients come from `torch.autograd.grad`"},
      {tuple + "def main():\n    pass\n", "p.py:8:5: `main` takes one parameter"},
      {"def forward(x):\n    torch.autograd.grad([x], [x], materialize_grads=True)\n",
       "p.py:7:5: only `main(forward)` may call `torch.autograd.grad`, and this is `forward`"},
      {"def inputs():\n    return torch.tensor(1.0, requires_grad=True)\n",
       "p.py:7:12: only `main(forward)` may make"},
  };
  for (const auto& [functions, message] : cases) {
    EXPECT_THAT(caller_error(functions), testing::HasSubstr(message)) << functions;
  }
}

TEST(Callers, DroppedResultsAreNotTakenForALaterList) {
  EXPECT_EQ(caller_error("def forward(x):\n    aten.neg_(x)\n"
                         "def main(forward):\n    x = torch.tensor([1.0])\n    forward(x)\n"
                         "    pieces = aten.split(x, 1)\n    return pieces[0]\n"),
            "no error");
}

TEST(Callers, BesideInputsABranchMayStillBeNamedMain) {
  EXPECT_EQ(caller_error("def main(x):\n    return aten.neg(x)\n"
                         "def inputs():\n    return torch.tensor([1.0])\n"
                         "def forward(x):\n    return torch.cond(x, main, main, (x,))\n"),
            "no error");
}

}  // namespace
}  // namespace viewsmith
