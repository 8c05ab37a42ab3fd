#include "fuzz/minimizer/minimizer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/origin.h"
#include "fuzz/minimizer/reduction.h"
#include "fuzz/minimizer/surgery.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/faults/fault.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

bool mentions(const Program& program, std::string_view word) {
  return print_program(program).find(word) != std::string::npos;
}

// The first generated program of 30 statements that has the word.
Program generated_with(std::string_view word, int mechanisms) {
  for (uint64_t index = 0;; ++index) {
    Program program = generate(1, index, {.ops = 30, .mechanisms = mechanisms}).program;
    if (mentions(program, word)) {
      return program;
    }
  }
}

Program smallest_with(std::string_view word, const Program& program) {
  return minimize(program, [&](const Program& each) { return mentions(each, word); })->program;
}

TEST(Minimizer, GivesThePlainestProgramWithTidyNames) {
  const Program program = parse_program(program_text(
      "pool = torch.tensor([[9, 4, 7], [3, 8, 5]], dtype=torch.int16); odd = aten.t(pool); "
      "return odd, pool",
      "odd, pool",
      "row = aten.select(odd, 0, -1); aten.mul_(row, 3); total = aten.cumsum(row, 0); "
      "aten.neg_(pool); return total, row"));
  EXPECT_EQ(print_program(smallest_with("cumsum", program)), R"(import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1.0, 2.0], dtype=torch.float32)
    return (x,)


def forward(x):
    cumsum_1 = aten.cumsum.default(x, 0)
    return (cumsum_1,)
)");
}

TEST(Minimizer, ShrinksSizesThatArgumentsRepeatAndKeepsALateValue) {
  const Program program = parse_program(program_text(
      "x = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0], [1.0, 2.0, 3.0], "
      "[4.0, 5.0, torch.inf]]); return x",
      "x", "t = aten.t(x); return aten.reshape(t, [15])"));
  const auto still_fails = [](const Program& each) {
    return mentions(each, "torch.inf") && mentions(each, "aten.t.") && mentions(each, "reshape");
  };
  EXPECT_LE(reference::run(minimize(program, still_fails)->program).inputs.at(0).layout.numel(), 4);
}

TEST(Minimizer, OffersOnlyOkProgramsAndIsDeterministic) {
  const Program program = generated_with("aten.diagonal", 0);
  const auto still_fails = [](const Program& each) {
    EXPECT_EQ(reference::run(each).status, Status::Ok) << print_program(each);
    return mentions(each, "aten.diagonal");
  };
  EXPECT_EQ(print_program(minimize(program, still_fails)->program),
            print_program(minimize(program, still_fails)->program));
}

TEST(Minimizer, RefusesWhatDoesNotFailOrIsNotOk) {
  EXPECT_FALSE(minimize(generated_with("", 0), [](const Program&) { return false; }));
  EXPECT_THROW(smallest_with("", parse_program(on_two_matrices("aten.view(x, [3])"))), InputError);
}

TEST(Minimizer, PutsNoTensorInThePlaceOfAList) {
  Program program = parse_program(on_two_matrices("aten.add_(x, 1); aten._foreach_add_([x], 1)"));
  std::vector<Statement>& body = program.forward().body;
  EXPECT_FALSE(
      minimizer::retarget(body[0], aten<"_foreach_add_.Scalar">(), {{"scalar", Scalar(1)}}));
  EXPECT_FALSE(minimizer::retarget(body[1], aten<"neg_.default">()));
  EXPECT_TRUE(minimizer::retarget(body[1], aten<"_foreach_mul_.Scalar">()));
}

TEST(Minimizer, KeepsTheBestSoFarWhenStopped) {
  const Subject subject{make_target({.faults = {"eval-dropout-copies"}})};
  const Program program = parse_program(on_two_matrices(
      "aten.neg_(y); z = aten.add(y, x); d = aten.dropout(x, 0.5, False); return d, z"));
  const auto at_once = [](const Program&, int64_t tests) { return tests == 0; };
  const Reduction stopped = reduce_failure(subject, program, {.keep_going = at_once}).value();
  EXPECT_FALSE(stopped.finished);
  EXPECT_EQ(check(*subject.target, stopped.program).kind, Verdict::Kind::Mismatch);
  EXPECT_THAT(reduce_failure(subject, program)->signature.essentials.names(), Contains("dropout"));
}

TEST(Minimizer, ShrinksEachMechanismAndDropsTheOthers) {
  const std::array words{"no_grad", "inference_mode", "custom_op", "torch.cond", "_print"};
  for (const char* word : words) {
    const Program smallest = smallest_with(word, generated_with(word, 100));
    size_t statements = 0;
    for (const Function& function : smallest.functions) {
      statements += &function == &smallest.inputs() ? 0 : function.body.size();
    }
    EXPECT_LE(statements, 3) << print_program(smallest);
    for (const char* other : words) {
      EXPECT_EQ(mentions(smallest, other), other == word) << print_program(smallest);
    }
  }
}

TEST(Essentials, NameWhatABranchDoesAndNotTheBranch) {
  const Program program = parse_program(R"(import torch
aten = torch.ops.aten
def branch(x):
    w = aten.unfold(x, 0, 1, 2)
    aten.fill_(w, 7)
    return aten.clone(x)
def inputs():
    x = torch.tensor([1, 2])
    p = torch.tensor(True)
    return x, p
def forward(x, p):
    with torch.no_grad():
        torch.cond(p, branch, branch, [x])
)");
  const Subject subject{make_target({.faults = {"unfold-inverse-zeroes-gaps"}})};
  const Reduction reduction = reduce_failure(subject, program).value();
  EXPECT_THAT(reduction.signature.essentials.names(), Contains("write through unfold"));
  EXPECT_THAT(reduction.first_form.essentials.names(), Not(Contains("cond")));
}

TEST(Essentials, TakeAScatterIntoAViewForAWriteThroughIt) {
  const Program program = parse_program(program_text(
      "x = torch.tensor([[1, 2], [3, 4], [5, 6]]); y = torch.tensor([8, 9]); return x, y", "x, y",
      "s = aten.slice(x, 0, None, None, 2); return aten.select_scatter(s, y, 0, 1)"));
  const Subject subject{make_target({.faults = {"slice-inverse-drops-step"}})};
  EXPECT_THAT(reduce_failure(subject, program).value().signature.essentials.names(),
              Contains("write through slice"));
}

TEST(Essentials, CanBeTakenAway) {
  const Program program = parse_program(
      program_text("x = torch.tensor([1, 2, 3, 4]); y = aten.slice(x, 0, 1); return x, y", "x, y",
                   "w = aten.unfold(y, 0, 1, 2); aten.fill_(w, 7); return x"));
  for (const Trait trait :
       traits_named({"aliased inputs", "write through unfold", "input with offset"}).sorted()) {
    EXPECT_TRUE(minimizer::possible_essentials(program).has(trait));
    const Program without = minimizer::take_away(program, trait, true).value();
    EXPECT_FALSE(minimizer::possible_essentials(without).has(trait));
    EXPECT_THAT(print_program(without), HasSubstr("fill_"));
  }
}

// Its writes leave a tensor with gaps dense, which its contract excuses.
class PackingTarget : public Target {
 public:
  std::string name() const override { return "packing"; }
  const Contract& contract() const override { return contract_; }

  Outcome run(const Program& program) override {
    Observation seen = reference::run(program);
    if (std::ranges::any_of(program.forward().body, minimizer::is_table_write)) {
      for (ObservedTensor& output : seen.outputs) {
        output.layout.stride = contiguous_strides(output.layout.size);
      }
    }
    return {.observation = std::move(seen)};
  }

 private:
  Contract contract_{.excuses = [](const Mismatch& mismatch, const Program&, const Observation&) {
    return mismatch.kind == MismatchKind::Layout || mismatch.kind == MismatchKind::Alias;
  }};
};

TEST(Origin, IsTheSameForAllProgramsWithAnExcusedWrite) {
  PackingTarget target;
  const auto origin_of = [&](const char* input, const char* forward) {
    const std::string inputs = text("p = torch.tensor([[1, 2], [3, 4]]); x = {}; return x", input);
    return minimizer::find_origin(target, parse_program(program_text(inputs, "x", forward)));
  };
  const Signature first = origin_of("aten.t(p)", "aten.neg_(x); return aten.flatten(x)").value();
  EXPECT_THAT(first.essentials.names(), Contains("non-contiguous input"));
  EXPECT_FALSE(first.skip);
  EXPECT_EQ(origin_of("aten.t(p)", "v = aten.alias(x); aten.mul_(x, 3); return v")->essentials,
            first.essentials);
  EXPECT_FALSE(origin_of("aten.alias(p)", "aten.neg_(x); return aten.flatten(x)"));
}

// It takes a process of its own to survive these.
bool ends_the_process(const faults::Fault& fault) {
  return fault.name.ends_with("-crashes") || fault.name.ends_with("-hangs");
}

TEST(PlantedFaults, ACrashAndAHangAreShrunk) {
  const auto kind_of = [](const char* fault, const char* forward, double timeout) {
    const Subject subject{make_target({.faults = {fault}}), timeout};
    const Reduction reduction =
        reduce_failure(subject, parse_program(on_two_matrices(forward))).value();
    EXPECT_FALSE(mentions(reduction.program, "neg"));
    return reduction.signature.symptom.kind;
  };
  EXPECT_EQ(kind_of("scalar-view-write-crashes",
                    "r = aten.select(x, 0, 1); e = aten.select(r, 0, 1); aten.neg_(e)", 600),
            MismatchKind::Crash);
  EXPECT_EQ(
      kind_of(
          "stale-diagonal-hangs",
          "d = aten.diagonal(x); a = aten.clone(d); aten.neg_(x); b = aten.clone(d); return a, b",
          0.1),
      MismatchKind::Hang);
}

TEST(PlantedFaults, EachIsFoundAndShrunk) {
  for (const faults::Fault& fault : faults::all_faults()) {
    if (ends_the_process(fault)) {
      continue;
    }
    const Subject subject{
        make_target({.name = std::string(fault.target), .faults = {std::string(fault.name)}})};
    const bool needs_a_main =
        std::ranges::count(faults::caller_faults(), fault.name, &faults::Fault::name) > 0;
    const GeneratorOptions options = needs_a_main
                                         ? GeneratorOptions{.ops = 6, .gradients = 50, .calls = 50}
                                         : GeneratorOptions{};
    std::optional<Reduction> reduction;
    for (uint64_t index = 0; index < 20'000 && !reduction; ++index) {
      const Generated next = generate(1, index, options);
      if (check(*subject.target, next.program, next.expected, false).kind ==
          Verdict::Kind::Mismatch) {
        reduction = reduce_failure(subject, next.program);
      }
    }
    ASSERT_TRUE(reduction) << fault.name;
    EXPECT_LE(reduction->program.forward().body.size(), 6) << fault.name;
    const auto healthy = make_target({.name = std::string(fault.target)});
    EXPECT_EQ(check(*healthy, reduction->program).kind, Verdict::Kind::Pass) << fault.name;
  }
}

}  // namespace
}  // namespace viewsmith
