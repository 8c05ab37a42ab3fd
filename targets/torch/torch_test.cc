#include <gmock/gmock.h>

#include <map>

#include "core/program/callers.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/registry.h"
#include "targets/torch/fresh_values.h"
#include "targets/torch/source.h"

namespace viewsmith::pytorch {
namespace {

using testing::HasSubstr;

// Describing one of PyTorch's layers needs a Python, but no torch.
const Contract& contract_of(const std::string& layer) {
  static std::map<std::string, std::unique_ptr<Target>> targets;
  std::unique_ptr<Target>& target = targets[layer];
  if (!target) {
    target = make_target({.name = layer});
    target->describe();
  }
  return target->contract();
}

// `a` is a 2x3 matrix in `inputs`; `forward` takes `x` and `y`.
Program two_argument_program(const std::string& arguments, const std::vector<std::string>& body,
                             const std::string& callees = "") {
  std::string source = text(
      "import torch\naten = torch.ops.aten\ndef inputs():\n"
      "  a = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float32)\n"
      "  b = torch.tensor([1, 0], dtype=torch.int64)\n"
      "  row = aten.select.int(a, 0, 1)\n"
      "  windows = aten.unfold.default(row, 0, 2, 1)\n"
      "  return ({})\n{}def forward(x, y):\n",
      arguments, callees);
  for (const std::string& line : body) {
    source += "  " + line + "\n";
  }
  return parse_program(source);
}

// A letter for each of functionalize, its copying form, compile and export that takes the program.
std::string layers_taking(const std::string& arguments, std::vector<std::string> body,
                          const std::string& callees = "") {
  body.emplace_back("return (x,)");
  const Program program = two_argument_program(arguments, body, callees);
  const Observation expected = reference::run(program);
  EXPECT_EQ(expected.status, Status::Ok) << expected.message;
  std::string letters;
  for (const auto& [layer, letter] : {std::pair<const char*, char>{"torch-functionalize", 'F'},
                                      {"torch-functionalize-copy", 'V'},
                                      {"torch-inductor", 'C'},
                                      {"torch-export", 'E'}}) {
    if (!contract_of(layer).why_unsupported(program, expected)) {
      letters += letter;
    }
  }
  return letters;
}

TEST(TorchContract, TakesWhatEachLayerPromises) {
  EXPECT_EQ(layers_taking("a, b", {"aten.add_(x, 1)"}), "FVCE");
  EXPECT_EQ(layers_taking("a, b", {}), "FVE");
  EXPECT_EQ(layers_taking("a, row", {"z = aten.add(x, y)"}), "FVCE");
  EXPECT_EQ(layers_taking("a, row", {"z = aten.t(x)", "aten.add_(z, 1)"}), "C");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.contiguous(x)", "aten.t_(z)"}), "C");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.alias(x)", "aten.t_(z)"}), "FVCE");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.alias(x)", "aten.resize_(z, [2])"}), "CE");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.lift_fresh(x)"}), "");
  EXPECT_EQ(layers_taking("a, b", {"aten._foreach_add_.List([x, y], [x, y])"}), "FVCE");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.unbind(x)", "aten._foreach_add_(z, 1)"}), "FVCE");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.t(x)", "aten._foreach_add_([x, z], 1)"}), "");
}

TEST(TorchContract, LeavesOutProgramsThatHangOnMemory) {
  EXPECT_EQ(layers_taking("a, b", {"z = aten.neg(x)", "aten.as_strided(z, [2], [2])"}), "FVCE");
  EXPECT_EQ(layers_taking("row, b", {"aten.as_strided(x, [2], [1], 0)"}), "FCE");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.neg(x)", "w = aten.select(z, 0, 1)",
                                   "aten.as_strided_copy(w, [2], [1], 0)"}),
            "C");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.neg(x)", "w = aten.t(z)", "aten.resize_(w, [4])"}),
            "C");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.neg(x)", "w = aten.t(z)", "aten.neg.out(x, out=w)"}),
            "");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.as_strided(x, [2, 2], [1, 1])", "aten.zero_(z)"}), "");
  EXPECT_EQ(layers_taking("windows, b", {"z = aten.select(x, 0, 0)", "aten.zero_(z)"}), "");
  EXPECT_EQ(layers_taking("a, b", {"z = aten.expand(x, [2, 2, 3])", "aten.zero_(z)"}), "FVCE");
}

TEST(TorchContract, SeesEveryResizeOfAViewByOut) {
  for (const char* call :
       {"aten.neg.out(y, out=v)", "aten.scatter.src_out(y, 0, y, y, out=v)",
        "aten.scatter.reduce_out(y, 0, y, y, reduce=\"add\", out=v)",
        "aten.scatter_add.out(y, 0, y, y, out=v)", "aten.index_add.out(y, 0, y, y, out=v)"}) {
    EXPECT_EQ(layers_taking("a, b", {"z = aten.cat([y, y])", "v = aten.alias(z)", call}), "CE")
        << call;
  }
}

TEST(TorchContract, LooksIntoCustomOperators) {
  const auto taking = [](const std::string& arguments, const std::string& statement) {
    return layers_taking(arguments, {"touch(x, y)"},
                         text("@torch.library.custom_op(\"mine::touch\", mutates_args=(\"x\",))\n"
                              "def touch(x: torch.Tensor, y: torch.Tensor) -> None:\n  {}\n",
                              statement));
  };
  EXPECT_EQ(taking("a, b", "aten.zero_(x)"), "FVCE");
  EXPECT_EQ(taking("a, b", "aten._print(\"here\")"), "FV");
  EXPECT_EQ(taking("a, b", "aten.as_strided(x, [1], [1], 0)"), "");
  // The schema counts, even if the body writes nothing.
  EXPECT_EQ(taking("a, row", "aten.neg(x)"), "");
}

TEST(TorchContract, LooksIntoTheBranchThatIsNotTaken) {
  const auto taking = [](const std::string& arguments, const std::string& statement) {
    return layers_taking(
        arguments, {"yes = aten.ones([])", "with torch.no_grad(): torch.cond(yes, f, g, (x,))"},
        text("def f(v):\n  return aten.neg(v)\ndef g(v):\n  {}\n  return aten.neg(v)\n",
             statement));
  };
  EXPECT_EQ(taking("a, row", "aten.abs(v)"), "FVCE");
  EXPECT_EQ(taking("a, row", "aten.zero_(v)"), "C");
  EXPECT_EQ(taking("a, b", "aten._print(\"here\")"), "FV");
  EXPECT_EQ(taking("a, b", "aten.lift_fresh(v)"), "");
}

TEST(TorchContract, KeepsSubclassesOutOfPlainTensors) {
  const auto is_taken = [](const std::string& statement) {
    const Program program = two_argument_program(
        "a, b",
        {"plain = aten.ones([2, 3])", "like = aten.ones_like(x)", statement, "return (x,)"});
    return !contract_of("torch-subclass").why_unsupported(program, reference::run(program));
  };
  EXPECT_TRUE(is_taken("aten.add_(x, plain)"));
  EXPECT_TRUE(is_taken("aten.add_(like, x)"));
  EXPECT_TRUE(is_taken("aten.add_(plain, 1)"));
  EXPECT_FALSE(is_taken("aten.add_(plain, x)"));
  EXPECT_FALSE(is_taken("aten.neg.out(x, out=plain)"));
  EXPECT_FALSE(is_taken("aten.sum.IntList_out(x, [0], out=like)"));
}

TEST(TorchContract, ExcusesOnlyWhatIsNotPromised) {
  const Program program = two_argument_program(
      "a, b", {"aten.add_(x, 1)", "written = aten.select(x, 0, 1)", "kept = aten.alias(y)",
               "z = aten.neg(x)", "made = aten.select(z, 0, 1)", "return (written, kept, made)"});
  const Observation expected = reference::run(program);
  const auto counts = [&](const char* layer, size_t output, void (*spoil)(ObservedTensor&)) {
    Outcome outcome{.observation = expected};
    spoil(outcome.observation.outputs[output]);
    return !judge(contract_of(layer), program, expected, outcome, false).mismatches.empty();
  };
  const auto copy = [](ObservedTensor& tensor) { tensor.storage = 9; };
  const auto move = [](ObservedTensor& tensor) { tensor.layout.offset = 0; };
  const auto spread = [](ObservedTensor& tensor) { tensor.layout.stride = {2}; };

  EXPECT_FALSE(counts("torch-functionalize", 0, copy));
  EXPECT_TRUE(counts("torch-functionalize", 1, copy));
  EXPECT_FALSE(counts("torch-export", 1, copy));
  EXPECT_TRUE(counts("torch-aot-eager", 0, copy));
  EXPECT_TRUE(counts("torch-aot-eager", 0, move));
  EXPECT_FALSE(counts("torch-aot-eager", 2, move));
  EXPECT_TRUE(counts("torch-aot-eager", 2, spread));
  EXPECT_FALSE(counts("torch-functionalize", 2, spread));
}

TEST(TorchContract, AsksOfInductorOnlyTheOrderOfAViewsStrides) {
  const Program program = two_argument_program(
      "a, b", {"z = aten.neg(x)", "made = aten.slice(z, 1, 0, 2)", "given = aten.slice(x, 1, 0, 2)",
               "whole = aten.neg(made)", "return (made, given, whole)"});
  const Observation expected = reference::run(program);
  const auto counts = [&](const char* layer, size_t output, const Dims& stride) {
    Outcome outcome{.observation = expected};
    outcome.observation.outputs[output].layout.stride = stride;
    return !judge(contract_of(layer), program, expected, outcome, false).mismatches.empty();
  };
  EXPECT_FALSE(counts("torch-inductor", 0, {2, 1}));
  EXPECT_TRUE(counts("torch-inductor", 0, {1, 2}));
  EXPECT_TRUE(counts("torch-inductor", 1, {2, 1}));
  EXPECT_TRUE(counts("torch-inductor", 2, {4, 1}));
  EXPECT_TRUE(counts("torch-aot-eager", 0, {2, 1}));
}

TEST(TorchContract, ExcusesOnlyTheAliasThatUnsafeViewHides) {
  const Program program =
      two_argument_program("a, b", {"u = aten._unsafe_view(x, [6])", "v = aten.alias(u)",
                                    "w = aten.view(x, [6])", "return (u, v, w)"});
  const Observation expected = reference::run(program);
  const auto counts = [&](const std::vector<int32_t>& storages) {
    Outcome outcome{.observation = expected};
    for (size_t i = 0; i < storages.size(); ++i) {
      outcome.observation.outputs[i].storage = storages[i];
    }
    return !judge(contract_of("torch-aot-eager"), program, expected, outcome, false)
                .mismatches.empty();
  };
  EXPECT_FALSE(counts({2, 2, 0}));
  EXPECT_TRUE(counts({2, 3, 0}));
  EXPECT_TRUE(counts({2, 2, 2}));
  EXPECT_TRUE(counts({1, 1, 0}));
}

TEST(TorchContract, TakesOnlyAWriteToAnExpandedInputForRefused) {
  const auto verdict = [](const std::string& statement, const std::string& message) {
    const Program program =
        two_argument_program("aten.expand(row, [2, 3]), b", {statement, "return ()"});
    return judge(contract_of("torch-aot-eager"), program, reference::run(program),
                 {.kind = Outcome::Kind::Raised, .message = message}, false)
        .kind;
  };
  const std::string overlap = "more than one element of the written-to tensor refers to";
  EXPECT_EQ(verdict("aten.zero_(x)", overlap), Verdict::Kind::Refused);
  EXPECT_EQ(verdict("aten.zero_(y)", overlap), Verdict::Kind::Mismatch);
  EXPECT_EQ(verdict("aten.zero_(x)", "index out of range"), Verdict::Kind::Mismatch);
}

TEST(TorchContract, TakesAWriteOfNoElementForAWrite) {
  const auto lost_alias_counts = [](const std::string& statement) {
    const Program program =
        two_argument_program("a, b", {"none = aten.slice(x, 0, 0, 0)", statement, "return (x,)"});
    const Observation expected = reference::run(program);
    Outcome outcome{.observation = expected};
    outcome.observation.outputs.at(0).storage = 9;
    return !judge(contract_of("torch-functionalize"), program, expected, outcome, false)
                .mismatches.empty();
  };
  EXPECT_FALSE(lost_alias_counts("aten.fill_(none, 0)"));
  EXPECT_FALSE(lost_alias_counts("aten.copy_(x, x)"));
  EXPECT_FALSE(lost_alias_counts("aten._foreach_copy_([x], [x])"));
  EXPECT_TRUE(lost_alias_counts("aten.neg_(y)"));
}

TEST(TorchSecondCall, ChangesValuesOnlyWhileTheProgramStaysOk) {
  const auto fresh_inputs = [](const std::string& statement) {
    const Program program = two_argument_program("a, b", {statement, "return (z,)"});
    return print_function(with_fresh_values(program).program.inputs());
  };
  EXPECT_THAT(fresh_inputs("z = aten.neg(x)"), HasSubstr("[[3, 4, 5], [6, 7, 2]]"));
  // Raising the indices would take one out of range.
  EXPECT_THAT(fresh_inputs("z = aten.index(x, [y])"), HasSubstr("[[2, 3, 4], [5, 6, 1]]"));
}

TEST(TorchSecondCall, AsAMainGivesWhatTheFreshValuesDo) {
  const Program program =
      two_argument_program("a, b", {"aten.add_(x, 1)", "z = aten.unbind(x)", "return (*z, y)"});
  const Observation seen =
      reference::run(parse_program(print_program(second_call_in_main(program)), "<twice>"));
  ASSERT_EQ(seen.status, Status::Ok) << seen.message;
  EXPECT_EQ(seen.inputs.size(), 4);
  EXPECT_TRUE(std::ranges::equal(seen.outputs, with_fresh_values(program).expected.outputs, {},
                                 &ObservedTensor::elements, &ObservedTensor::elements));
}

TEST(TorchSecondCall, IsTheOnlyMainThatATargetWithoutCallersTakes) {
  const auto takes = [](const Profile& profile, const Program& program) {
    return !make_contract(profile).why_unsupported(program, reference::run(program));
  };
  const Program program = two_argument_program("a, b", {"z = aten.neg(x)", "return (z,)"});
  const Program twice = second_call_in_main(program);
  EXPECT_TRUE(takes({.calls_twice = true}, twice));
  EXPECT_FALSE(takes({}, twice));
  EXPECT_FALSE(takes({.calls_twice = true}, parse_program(R"(import torch
aten = torch.ops.aten
def forward(x):
    z = aten.neg(x)
    return (z,)
def main(forward):
    x = torch.tensor([1.0, 2.0])
    results = forward(x)
    z = results[0]
    return (z,)
)")));

  Program same_memory = twice;
  std::vector<Statement>& body = same_memory.inputs().body;
  const std::vector<size_t> calls = forward_calls(twice);
  body[calls[1]].operands = body[calls[0]].operands;
  EXPECT_FALSE(takes({.calls_twice = true}, same_memory));
  EXPECT_TRUE(takes({.callers = true}, same_memory));
}

TEST(TorchSource, PutsEveryNewTensorOnTheDevice) {
  const Program program = two_argument_program(
      "a, b", {R"x(aten._print("torch.tensor(1)"))x", "z = aten.ones([2])", "w = aten.ones_like(x)",
               R"(v = aten.to.device(x, "cpu", torch.float32))", "return (z, w, v)"});
  const std::string source = print_source(program, &program, "cuda:1");
  EXPECT_THAT(source, HasSubstr("torch.tensor([1, 0], dtype=torch.int64, device=\"cuda:1\")\n"));
  EXPECT_THAT(source, HasSubstr("aten.ones.default([2], device=\"cuda:1\")\n"));
  EXPECT_THAT(source, HasSubstr("aten.ones_like.default(x)\n"));
  EXPECT_THAT(source, HasSubstr("(\"torch.tensor(1)\")\n"));
  EXPECT_THAT(source, HasSubstr("def fresh_inputs():"));
  EXPECT_THAT(source, testing::Not(HasSubstr("cpu")));
}

}  // namespace
}  // namespace viewsmith::pytorch
