// Results that are as small as they can be, and the same for the same bug.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/reduction.h"
#include "fuzz/minimizer/surgery.h"
#include "reference/reference.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

// The operators of `forward`, each with the number of its distinct operands.
std::string outline_of(const Program& program) {
  std::string outline;
  for (const Statement& statement : program.forward().body) {
    if (const Call* call = statement.call()) {
      const std::set<ValueId> operands(statement.operands.begin(), statement.operands.end());
      outline += text("{}/{} ", call->op->full_name, operands.size());
    }
  }
  return outline;
}

// Only sizes, arguments and values may change.
Program smallest_alike(const Program& program) {
  const std::string outline = outline_of(program);
  return minimize(program, [&](const Program& each) { return outline_of(each) == outline; })
      ->program;
}

// The sizes of the inputs of the smallest program that makes these calls.
std::string smallest_sizes(std::string_view inputs, std::string_view forward) {
  const Program program =
      parse_program(program_text(std::string(inputs) + "; return x, y, z", "x, y, z", forward));
  std::string sizes;
  for (const ObservedTensor& input : reference::run(smallest_alike(program)).inputs) {
    sizes += to_string(input.layout.size);
  }
  return sizes;
}

std::string of_sizes(const char* x, const char* y, const char* z = "[2]") {
  return text("x = aten.ones({}); y = aten.ones({}); z = aten.ones({})", x, y, z);
}

TEST(SizesThatAgree, GoTogetherInScatters) {
  EXPECT_EQ(smallest_sizes(of_sizes("[3, 4, 5, 3]", "[3, 4, 3]"),
                           "return aten.select_scatter(x, y, 2, 4)"),
            "[2, 2][2]");
  EXPECT_EQ(smallest_sizes(of_sizes("[3, 9, 5]", "[3, 3, 5]"),
                           "return aten.slice_scatter(x, y, 1, 2, 7, 2)"),
            "[2][1]");
  EXPECT_EQ(smallest_sizes(of_sizes("[4, 3, 5]", "[3, 4]"),
                           "return aten.diagonal_scatter(x, y, 0, 0, 2)"),
            "[2, 2][2]");
}

TEST(SizesThatAgree, GoTogetherInSumsAndProducts) {
  EXPECT_EQ(smallest_sizes(of_sizes("[3, 4, 2]", "[3, 5, 2]", "[3, 9, 2]"),
                           "c = aten.cat([x, y], 1); aten.copy_(z, c)"),
            "[2][2][4]");
  EXPECT_EQ(smallest_sizes(of_sizes("[3, 4]", "[4, 5]", "[15]"),
                           "m = aten.mm(x, y); v = aten.view(m, [15]); aten.copy_(z, v)"),
            "[1, 2][2, 2][2]");
}

TEST(SizesThatAgree, GoTogetherWithIndicesAndConstants) {
  EXPECT_EQ(smallest_sizes("x = aten.ones([3, 7, 4]); y = torch.tensor([6, 2, 5]); "
                           "z = aten.ones([3, 3, 4])",
                           "return aten.index_copy(x, 1, y, z)"),
            "[2][2][2]");
  EXPECT_EQ(smallest_sizes(of_sizes("[2, 5, 3]", "[2, 3, 3]"),
                           "i = torch.tensor([4, 0, 2]); return aten.index_put(x, [None, i], y)"),
            "[2][2]");
}

TEST(SizesThatAgree, TakeASharedStorageAlong) {
  const Program program =
      parse_program(program_text("y = aten.ones([24]); x = aten.view(y, [6, 4]); return x, y",
                                 "x, y", "a = aten.t(x); aten.neg_(y); return a"));
  const auto is_matrix_on_all_of_y = [](const Program& each) {
    const std::vector<ObservedTensor> inputs = reference::run(each).inputs;
    return inputs.size() == 2 && inputs[0].storage == inputs[1].storage &&
           inputs[0].layout.rank() == 2 && inputs[1].layout.rank() == 1 &&
           inputs[0].layout.numel() == inputs[1].layout.numel();
  };
  const Observation seen = reference::run(minimize(program, is_matrix_on_all_of_y)->program);
  EXPECT_EQ(seen.storages.at(0).size(), 4 * sizeof(float));
}

TEST(SizesThatAgree, LeaveNoGeneratedProgramLarge) {
  for (uint64_t index = 0; index < 25; ++index) {
    const Program smallest =
        smallest_alike(generate(1, index, {.ops = 2, .mechanisms = 0}).program);
    for (const ObservedTensor& input : reference::run(smallest).inputs) {
      EXPECT_LE(input.layout.numel(), 8) << print_program(smallest);
    }
  }
}

TEST(MinimalPrograms, KeepANegativeIndexOrAnInputThatIsAViewAndStillShrink) {
  const auto elements_left = [](const char* fault, const char* forward) {
    const Program program = parse_program(program_text(
        "pool = aten.arange(20); x = aten.view(pool, [5, 4]); return x", "x", forward));
    const Reduction reduction = reduce_failure({make_target({.faults = {fault}})}, program).value();
    return reference::run(reduction.program).inputs.at(0).layout.numel();
  };
  EXPECT_EQ(elements_left("select-inverse-mirrors", "r = aten.select(x, 0, -5); aten.zero_(r)"), 4);
  EXPECT_EQ(
      elements_left("inference-view-write-lost", "with torch.inference_mode():;     aten.zero_(x)"),
      2);
}

// Works on clones of its inputs. If told so, it also computes `abs` for `neg`, in place or not.
class CloningTarget : public Target {
 public:
  explicit CloningTarget(bool breaks_neg = false) : breaks_neg_(breaks_neg) {}

  std::string name() const override { return "cloning"; }
  const Contract& contract() const override { return contract_; }

  Outcome run(const Program& program) override {
    Program changed = program;
    Function& forward = changed.forward();
    for (Statement& statement : forward.body) {
      const Call* call = statement.call();
      if (breaks_neg_ && call != nullptr && call->op->stem == "neg" &&
          call->op->form != Form::Out) {
        minimizer::retarget(statement, call->op->form == Form::Pure ? aten<"abs.default">()
                                                                    : aten<"abs_.default">());
      }
    }
    for (const ValueId parameter : forward.parameters) {
      const ValueId copy = forward.add_call(BoundCall<ValueId>(aten<"clone.default">(), parameter));
      std::rotate(forward.body.begin(), forward.body.end() - 1, forward.body.end());
      minimizer::replace_uses(forward, parameter, copy);
      forward.body.front().operands[0] = parameter;
    }
    return {.observation = reference::run(changed)};
  }

 private:
  Contract contract_;
  bool breaks_neg_;
};

Reduction reduced_on_clones(const std::string& source, const Scope& scope = {}) {
  return reduce_failure({std::make_shared<CloningTarget>()}, parse_program(source),
                        {.scope = scope})
      .value();
}

std::string writing_two_floats(std::string_view write) {
  return print_program(
      parse_program(program_text("x = torch.tensor([1.0, 2.0]); return x", "x", write)));
}

TEST(LostWrites, AllEndOnOneIncrement) {
  for (const std::string& source : {
           on_two_matrices("aten._foreach_mul_([x, y], 3)"),
           on_two_matrices("aten.mm.out(x, x, out=y)"),
           on_two_matrices("aten.sum.IntList_out(x, [0], out=y)"),
           on_two_matrices("d = aten.diagonal(x); s = aten.select(d, 0, 1); aten.zero_(s)"),
           on_two_matrices("e = aten.expand(x, [3, 2, 2]); aten.fill_(e, 7)"),
           on_two_matrices("i = torch.tensor([1]); aten.index_fill_(x, 0, i, 9)"),
           on_two_matrices("aten.t_(x)"),
           on_two_matrices("aten.resize_(x, [3])"),
           on_two_matrices("with torch.no_grad():;     aten.copy_(x, y)"),
           program_text("x = torch.tensor([True, False]); return x", "x", "aten.logical_not_(x)"),
           program_text("x = torch.tensor([1, 2, 3]); y = aten.slice(x, 0, 1); return x, y", "x, y",
                        "aten.neg_(x); return aten.mul(y, 2)"),
       }) {
    const Reduction reduction = reduced_on_clones(source);
    EXPECT_EQ(print_program(reduction.program), writing_two_floats("aten.add_.Tensor(x, 1)"))
        << source;
    EXPECT_THAT(reduction.signature.essentials.names(),
                testing::ElementsAre("write", "write to input"));
  }
}

TEST(LostWrites, StayInsideTheScopeAndKeepTheirEssentials) {
  const std::string source = on_two_matrices("aten.mul_.Tensor(x, 3)");
  const Reduction without_add =
      reduced_on_clones(source, {.operators = only_operators({"mul_", "fill_"})});
  EXPECT_EQ(print_program(without_add.program), writing_two_floats("aten.fill_.Scalar(x, 0)"));

  // `sub_` is not there to show that the addition is incidental.
  const Reduction with_add =
      reduced_on_clones(source, {.operators = only_operators({"mul_", "fill_", "add_"})});
  EXPECT_EQ(print_program(with_add.program), writing_two_floats("aten.add_.Tensor(x, 1)"));
  EXPECT_FALSE(with_add.signature.essentials.has(Trait::Add));
}

TEST(LostWrites, HideNoOtherBug) {
  for (const char* both : {"aten.mul_(x, 3); return aten.neg(x)", "aten.neg_(x); return x"}) {
    const Subject subject{std::make_shared<CloningTarget>(true)};
    EXPECT_THAT(outline_of(reduce_failure(subject, parse_program(on_two_matrices(both)))->program),
                testing::StartsWith("neg"));
  }
}

// Skips the writes to intermediates too.
class SkippingTarget : public Target {
 public:
  std::string name() const override { return "skipping"; }
  const Contract& contract() const override { return contract_; }

  Outcome run(const Program& program) override {
    Program changed = program;
    for (Statement& statement : changed.forward().body) {
      if (minimizer::is_table_write(statement)) {
        const ValueId target = statement.operands[written_slots(*statement.call()).front()];
        minimizer::replace_call(statement, BoundCall<ValueId>(aten<"alias.default">(), target));
      }
    }
    return {.observation = reference::run(changed)};
  }

 private:
  Contract contract_;
};

TEST(LostWrites, ToIntermediatesEndOnTheSameIncrement) {
  for (const char* forward : {"c = aten.mm(x, y); aten.neg_(c); return aten.flip(c, [0])",
                              "c = aten.clone(x); aten.unsqueeze_(c, 0); return c"}) {
    const Subject subject{std::make_shared<SkippingTarget>()};
    EXPECT_EQ(
        print_program(reduce_failure(subject, parse_program(on_two_matrices(forward)))->program),
        writing_two_floats("aten.add_.Tensor(x, 1)"));
  }
}

TEST(LostWrites, KeepTheFillThatAnOverlapNeeds) {
  const Program program =
      parse_program(on_two_matrices("e = aten.expand(x, [3, 2, 2]); aten.zero_(e)"));
  const auto writes_an_overlap = [](const Program& each) {
    const Observation seen = reference::run_recorded(each);
    return std::ranges::any_of(seen.record->events, [](const Event& event) {
      return event.kind == Event::Kind::Write && has_broadcast_dim(event.tensor.layout);
    });
  };
  EXPECT_THAT(outline_of(minimize(program, writes_an_overlap)->program),
              testing::HasSubstr("fill_.Scalar"));
}

}  // namespace
}  // namespace viewsmith
