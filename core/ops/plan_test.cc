#include "core/ops/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "core/limits.h"
#include "core/ops/eager_fault.h"
#include "core/program/parser.h"

namespace viewsmith {
namespace {

// Follows a plan without any values. The call may name `x`, its transpose `t`, two int64 indices
// `i`, two floats `f` and a mask `m` of one element.
class LayoutRun : public MaskCounter {
 public:
  LayoutRun(const Layout& x, const std::string& call)
      : program_(parse_program("import torch\naten = torch.ops.aten\ndef inputs():\n  return ()\n"
                               "def forward(x, t, i, f, m):\n  aten." +
                                   call + "\n  return ()\n",
                               "case.py")) {
    Layout flipped = x;
    std::reverse(flipped.size.begin(), flipped.size.end());
    std::reverse(flipped.stride.begin(), flipped.stride.end());
    x_ = on_new_storage(x);
    x_.is_view = true;
    const std::vector<TensorFacts> named{x_, on_storage_of(x_, flipped),
                                         on_new_storage(contiguous_layout(DType::Int64, {2})),
                                         on_new_storage(contiguous_layout(DType::Float32, {2})),
                                         on_new_storage(contiguous_layout(DType::Bool, {1}))};
    const Statement& statement = program_.forward().body.front();
    for (const ValueId operand : statement.operands) {
      slots_.push_back(named.at(index_of(operand)));
    }
    plan_ = plan_call(*statement.call(), slots_, *this);
    for (const Step& step : plan_.steps) {
      std::visit([&](const auto& each) { follow(each); }, step);
    }
  }

  int64_t count_nonzero(Slot /*argument*/) const override { return 0; }

  std::string results() const {
    std::string described;
    for (const Slot slot : plan_.results) {
      const TensorFacts& result = slots_[slot];
      const char* relation = result.storage == x_.storage ? "alias " : "new ";
      described += described.empty() ? "" : "; ";
      described += (result.object == x_.object ? "x " : relation) + to_string(*result.layout);
    }
    return described;
  }

  const loops::Pointwise& last_pointwise() const {
    return std::get<loops::Pointwise>(std::get<steps::Compute>(plan_.steps.back()).loop);
  }

 private:
  TensorFacts on_new_storage(const Layout& layout) {
    const Layout* kept = &layouts_.emplace_back(layout);
    return {kept, kept, kept, required_bytes(layout)};
  }
  TensorFacts on_storage_of(const TensorFacts& base, const Layout& layout) {
    const Layout* kept = &layouts_.emplace_back(layout);
    return {kept, kept, base.storage, base.storage_bytes};
  }
  void change(Slot target, const Layout* layout) {
    const void* object = slots_[target].object;
    for (TensorFacts& each : slots_) {
      each.layout = each.object == object ? layout : each.layout;
    }
  }

  void follow(const steps::Allocate& step) { slots_.push_back(on_new_storage(step.layout)); }
  void follow(const steps::View& step) {
    slots_.push_back(on_storage_of(slots_[step.base], step.layout));
  }
  void follow(const steps::CloneStorage& step) {
    slots_.push_back(on_new_storage(*slots_[step.source].layout));
  }
  void follow(const steps::Restride& step) { change(step.target, &step.layout); }
  void follow(const steps::Rebind& step) { change(step.target, slots_[step.source].layout); }
  void follow(const steps::Compute& /*step*/) {}

  Program program_;
  Plan plan_;
  std::deque<Layout> layouts_;
  TensorFacts x_;
  std::vector<TensorFacts> slots_;
};

// Each outcome is what PyTorch 2.14.1 gives. Of an error, it holds a part of our own message.
struct RuleCase {
  Layout x;
  std::string call;
  std::string outcome;
};

void expect_outcomes(const std::vector<RuleCase>& cases) {
  const std::string error_mark = "error: ";
  for (const RuleCase& each : cases) {
    SCOPED_TRACE(each.call + " with x = " + to_string(each.x));
    if (each.outcome.starts_with(error_mark)) {
      EXPECT_THAT([&] { LayoutRun(each.x, each.call); },
                  testing::ThrowsMessage<EagerError>(
                      testing::HasSubstr(each.outcome.substr(error_mark.size()))));
    } else {
      EXPECT_EQ(LayoutRun(each.x, each.call).results(), each.outcome);
    }
  }
}

class ResultRules : public testing::Test {
 protected:
  const Layout number{DType::Float32, {}, {}, 0};
  const Layout vector{DType::Float32, {4}, {1}, 0};
  const Layout matrix{DType::Float32, {2, 3}, {3, 1}, 0};
  const Layout integers{DType::Int32, {2, 3}, {3, 1}, 0};
  const Layout bools{DType::Bool, {2, 3}, {3, 1}, 0};
  const Layout transposed{DType::Float32, {3, 2}, {1, 3}, 0};
  const Layout expanded{DType::Float32, {2, 3}, {0, 1}, 0};
  const Layout channels_last{DType::Float32, {2, 3, 2, 2}, {12, 1, 6, 3}, 0};
};

TEST_F(ResultRules, Views) {
  expect_outcomes({
      {matrix, "slice(x, 1, -2, 99, 9)", "alias float32[2, 1] stride [3, 9] offset 1"},
      {matrix, "slice(x, 0, 5)", "alias float32[0, 3] stride [3, 1] offset 6"},
      {matrix, "slice(x, 0, 0, 2, 0)", "error: step 0"},
      {matrix, "select(x, -1, -1)", "alias float32[2] stride [3] offset 2"},
      {matrix, "select(x, 0, 2)", "error: index 2"},
      {matrix, "unsqueeze(x, 1)", "alias float32[2, 1, 3] stride [3, 3, 1] offset 0"},
      {matrix, "expand(x, [1, -1, 3])", "alias float32[1, 2, 3] stride [6, 3, 1] offset 0"},
      {number, "expand(x, [1, 2])", "alias float32[1, 2] stride [0, 0] offset 0"},
      {matrix, "expand(x, [4, 3])", "error: dimension 0"},
      {matrix, "diagonal(x, 1)", "alias float32[2] stride [4] offset 1"},
      {matrix, "diagonal(x, 7)", "alias float32[0] stride [4] offset 0"},
      {vector, "unfold(x, 0, 2, 2)", "alias float32[2, 2] stride [2, 1] offset 0"},
      {number, "unfold(x, 0, 1, 1)", "alias float32[1] stride [1] offset 0"},
      {transposed, "view(x, [6])", "error: use reshape"},
      {{DType::Float32, {3, 1}, {1, 7}, 0},
       "view(x, [3, 1])",
       "alias float32[3, 1] stride [1, 7] offset 0"},
      {{DType::Float32, {0, 2}, {2, 1}, 0}, "view(x, [-1, 0])", "error: any length"},
      {{DType::Float32, {2, 4}, {4, 1}, 2},
       "view(x, torch.float64)",
       "alias float64[2, 2] stride [2, 1] offset 1"},
      {{DType::Float32, {2, 4}, {4, 1}, 1}, "view(x, torch.float64)", "error: whole elements"},
      {matrix, "view(x, torch.int8)", "alias int8[2, 12] stride [12, 1] offset 0"},
      {vector, "as_strided(x, [5], [1])", "error: out of bounds"},
      {vector, "as_strided(x, [0], [1], 99)", "alias float32[0] stride [1] offset 99"},
      {vector, "split(x, 3)",
       "alias float32[3] stride [1] offset 0; alias float32[1] stride [1] offset 3"},
      {vector, "split_with_sizes(x, [1, 2])", "error: cannot split"},
      {{DType::Float32, {0}, {1}, 0},
       "chunk(x, 2)",
       "alias float32[0] stride [1] offset 0; alias float32[0] stride [1] offset 0"},
      {{DType::Float32, {2, 3, 4}, {12, 4, 1}, 0},
       "movedim(x, [0, 2], [1, 0])",
       "alias float32[4, 2, 3] stride [1, 12, 4] offset 0"},
      {matrix, "permute(x, [0, 0])", "error: more than once"},
      {{DType::Float32, {1, 2, 1}, {2, 1, 1}, 0},
       "squeeze(x, [0, 1])",
       "alias float32[2, 1] stride [1, 1] offset 0"},
      {vector, "narrow(x, 0, -3, 2)", "alias float32[2] stride [1] offset 1"},
      {transposed, "view_copy(x, [6])", "new float32[6] stride [1] offset 0"},
      {transposed, "alias_copy(x)", "new float32[3, 2] stride [2, 1] offset 0"},
  });
}

TEST_F(ResultRules, IdentityAndMetadata) {
  expect_outcomes({
      {matrix, "contiguous(x)", "x float32[2, 3] stride [3, 1] offset 0"},
      {transposed, "contiguous(x)", "new float32[3, 2] stride [2, 1] offset 0"},
      {matrix, "reshape(x, [2, 3])", "alias float32[2, 3] stride [3, 1] offset 0"},
      {transposed, "reshape(x, [6])", "new float32[6] stride [1] offset 0"},
      {vector, "flatten(x)", "x float32[4] stride [1] offset 0"},
      {transposed, "to(x, torch.float32)", "x float32[3, 2] stride [1, 3] offset 0"},
      {channels_last, "to(x, torch.float32, memory_format=torch.channels_last)",
       "x float32[2, 3, 2, 2] stride [12, 1, 6, 3] offset 0"},
      {matrix, "dropout(x, 0.5, False)", "x float32[2, 3] stride [3, 1] offset 0"},
      {matrix, "t_(x)", "x float32[3, 2] stride [1, 3] offset 0"},
      {matrix, "detach_(x)", "error: in place"},
      {transposed, "resize_(x, [3, 2])", "x float32[3, 2] stride [1, 3] offset 0"},
      {{DType::Float32, {3, 2}, {1, 3}, 1}, "resize_(x, [9])", "x float32[9] stride [1] offset 1"},
      {matrix, "set_(x)", "x float32[0] stride [1] offset 0"},
      {{DType::Float32, {0}, {3}, 0}, "set_(x)", "x float32[0] stride [3] offset 0"},
      {expanded, "set_(x, f, 0, [2, 3])", "error: out of bounds"},
      {matrix, "set_(x, i)", "x float32[2] stride [1] offset 0"},
      {matrix, "set_(x, x, 2, [9])", "x float32[9] stride [1] offset 2"},
  });
}

TEST_F(ResultRules, PointwiseStrides) {
  expect_outcomes({
      {transposed, "add(x, 1)", "new float32[3, 2] stride [1, 3] offset 0"},
      {{DType::Float32, {3, 1}, {1, 7}, 0}, "neg(x)", "new float32[3, 1] stride [1, 1] offset 0"},
      {{DType::Float32, {3, 1}, {1, 7}, 0},
       "add(x, 1)",
       "new float32[3, 1] stride [1, 3] offset 0"},
      {{DType::Float32, {3, 0, 2}, {1, 3, 3}, 0},
       "add(x, 1)",
       "new float32[3, 0, 2] stride [1, 3, 0] offset 0"},
      {channels_last, "mul(x, x)", "new float32[2, 3, 2, 2] stride [12, 1, 6, 3] offset 0"},
      {{DType::Float32, {3, 2}, {2, 12}, 0},
       "clone(x)",
       "new float32[3, 2] stride [1, 3] offset 0"},
      {{DType::Float32, {3, 1}, {1, 7}, 0}, "clone(x)", "new float32[3, 1] stride [1, 7] offset 0"},
      {transposed, "masked_fill(x, m, 1)", "new float32[3, 2] stride [2, 1] offset 0"},
      {transposed, "fill(x, 1)", "new float32[3, 2] stride [1, 3] offset 0"},
      {{DType::Float32, {2, 3}, {8, 2}, 1},
       "copy(x, x)",
       "new float32[2, 3] stride [8, 2] offset 1"},
      {expanded, "copy(x, x)", "new float32[2, 3] stride [3, 1] offset 0"},
      {{DType::Float32, {2, 3}, {8, 2}, 1},
       "slice_scatter(x, x)",
       "new float32[2, 3] stride [8, 2] offset 1"},
  });
}

TEST_F(ResultRules, Promotion) {
  expect_outcomes({
      {integers, "add(x, 1.5)", "new float32[2, 3] stride [3, 1] offset 0"},
      {bools, "add(x, 1)", "new int64[2, 3] stride [3, 1] offset 0"},
      {bools, "add(x, True)", "new bool[2, 3] stride [3, 1] offset 0"},
      {{DType::UInt8, {2}, {1}, 0}, "add(x, i)", "new int64[2] stride [1] offset 0"},
      {{DType::Float64, {}, {}, 0}, "mul(x, i)", "new float64[2] stride [1] offset 0"},
      {{DType::Int64, {}, {}, 0}, "mul(x, m)", "new int64[1] stride [1] offset 0"},
      {integers, "div(x, 2)", "new float32[2, 3] stride [3, 1] offset 0"},
      {integers, "div(x, 2, rounding_mode='floor')", "new int32[2, 3] stride [3, 1] offset 0"},
      {integers, "lt_(x, 0.5)", "x int32[2, 3] stride [3, 1] offset 0"},
      {integers, "clamp(x, 0.5)", "new float32[2, 3] stride [3, 1] offset 0"},
      {integers, "where(m, x, 0.5)", "new float32[2, 3] stride [3, 1] offset 0"},
      {integers, "sum(x, [0])", "new int64[3] stride [1] offset 0"},
      {integers, "cumsum_(x, 0)", "x int32[2, 3] stride [3, 1] offset 0"},
      {integers, "fill_(x, 2147483647.5)", "x int32[2, 3] stride [3, 1] offset 0"},
      {integers, "fill_(x, -2147483648.5)", "error: outside the range"},
      {integers, "full([2], 9223372036854775808.0, dtype=torch.int64)", "error: outside the range"},
      {integers, "add_(x, 0.5)", "error: cannot be cast"},
      {integers, "add(x, x, alpha=0.5)", "error: alpha=0.5"},
      {bools, "sub(x, 1)", "error: bool"},
      {bools, "neg(x)", "error: not implemented"},
      {matrix, "bitwise_and(x, 1)", "error: not implemented"},
      {matrix, "eq.Tensor(x, 1)", "error: must be a tensor"},
      {{DType::UInt8, {2}, {1}, 0}, "fill_(x, -1)", "x uint8[2] stride [1] offset 0"},
      {{DType::UInt8, {2}, {1}, 0}, "fill_(x, 300)", "error: outside the range"},
      {{DType::Float16, {1}, {1}, 0}, "fill_(x, 1e6)", "x float16[1] stride [1] offset 0"},
      {{DType::Float16, {2}, {1}, 0}, "fill_(x, 1e6)", "error: outside the range"},
  });
}

TEST_F(ResultRules, Writes) {
  expect_outcomes({
      {expanded, "add_(x, 1)", "error: one address"},
      {expanded, "zero_(x)", "x float32[2, 3] stride [0, 1] offset 0"},
      {expanded, "copy_(x, x)", "x float32[2, 3] stride [0, 1] offset 0"},
      {matrix, "add_(x, x)", "x float32[2, 3] stride [3, 1] offset 0"},
      {{DType::Float32, {2, 2}, {2, 1}, 0}, "add_(x, t)", "error: overlaps"},
      {matrix, "cat([x], out=x)", "error: overlaps"},
      {{DType::Float32, {1}, {1}, 0}, "add_(x, i)", "error: broadcast size"},
      {{DType::Float32, {0}, {1}, 2}, "add(i, 1, out=x)", "x float32[2] stride [1] offset 2"},
      {{DType::Float32, {2}, {3}, 0}, "add(i, 1, out=x)", "x float32[2] stride [3] offset 0"},
      {vector, "neg(i, out=x)", "error: must have int64"},
      {vector, "clone(i, out=x)", "error: must have int64"},
      {{DType::Float32, {2, 2}, {1, 2}, 0},
       "arange(4, out=x)",
       "x float32[2, 2] stride [1, 2] offset 0"},
      {{DType::Float32, {0}, {1}, 0}, "cat([x], out=x)", "x float32[0] stride [1] offset 0"},
      {{DType::Int64, {5}, {0}, 0},
       "index_add(i, 0, i, i, out=x)",
       "x int64[2] stride [1] offset 0"},
      {{DType::Int64, {5}, {0}, 0}, "scatter_add(i, 0, i, i, out=x)", "error: one address"},
      {vector, "sum(i, [0], out=x)", "x float32[] stride [] offset 0"},
  });
}

TEST_F(ResultRules, IndexingAndRearranging) {
  expect_outcomes({
      {transposed, "index(x, [None, i])", "new float32[3, 2] stride [2, 1] offset 0"},
      {{DType::Float32, {2, 3, 4}, {12, 4, 1}, 0},
       "index(x, [i, None, i])",
       "new float32[2, 3] stride [3, 1] offset 0"},
      {matrix, "index(x, [i, i, i])", "error: too many"},
      {transposed, "index_select(x, 0, i)", "new float32[2, 2] stride [2, 1] offset 0"},
      {transposed, "index_fill(x, 0, i, 1)", "new float32[3, 2] stride [1, 3] offset 0"},
      {matrix, "index_add(x, 1, i, x)", "error: `source` has size"},
      {matrix, "gather(x, 0, i)", "error: does not fit"},
      {channels_last, "cat([x, x], 1)", "new float32[2, 6, 2, 2] stride [24, 1, 12, 6] offset 0"},
      {channels_last, "stack([x, x], 1)",
       "new float32[2, 2, 3, 2, 2] stride [24, 3, 1, 12, 6] offset 0"},
      {channels_last, "roll(x, [1], [2])", "new float32[2, 3, 2, 2] stride [12, 1, 6, 3] offset 0"},
      {channels_last, "roll(x, [2], [2])", "new float32[2, 3, 2, 2] stride [12, 4, 2, 1] offset 0"},
      {{DType::Float32, {0}, {8}, 0}, "roll(x, [1])", "new float32[0] stride [8] offset 0"},
      {transposed, "flip(x, [0])", "new float32[3, 2] stride [1, 3] offset 0"},
      {transposed, "repeat(x, [2, 1, 2])", "new float32[2, 3, 4] stride [12, 4, 1] offset 0"},
      {transposed, "aminmax(x, dim=0, keepdim=True)",
       "new float32[1, 2] stride [2, 1] offset 0; new float32[1, 2] stride [2, 1] offset 0"},
      {{DType::Float32, {0, 2}, {2, 1}, 0}, "amax(x, [0])", "error: no extreme"},
      {matrix, "mm(x, x)", "error: multiplied"},
      {matrix, "arange(1, 8, 3)", "new int64[3] stride [1] offset 0"},
      {transposed, "full_like(x, 1, dtype=torch.int8)", "new int8[3, 2] stride [1, 3] offset 0"},
  });
}

TEST_F(ResultRules, OnlySomeNumbersKeepTheirPrecisionBesideHalves) {
  const Layout halves = contiguous_layout(DType::Float16, {2});
  const auto wide = [&](const char* call) {
    return LayoutRun(halves, call).last_pointwise().wide_operands;
  };
  EXPECT_EQ(wide("mul_.Tensor(x, 0.1)"), 0b10);
  EXPECT_EQ(wide("mul_.Scalar(x, 0.1)"), 0);
  EXPECT_EQ(wide("add(x, 0.1)"), 0);
  EXPECT_EQ(wide("addcmul(x, x, x, value=0.1)"), 0b1000);
}

TEST_F(ResultRules, CallsThatTakePyTorchOutOfBoundsAreFaults) {
  EXPECT_THROW(LayoutRun(expanded, "resize_(x, [2, 3], memory_format=torch.contiguous_format)"),
               EagerFault);
  EXPECT_THROW(LayoutRun(contiguous_layout(DType::Float32, {2, 2, 2, 2}), "tril(x, out=t)"),
               EagerFault);
  EXPECT_THROW(LayoutRun({DType::Float32, {2, 1}, {1, 8}, 0}, "stack([f], 1, out=x)"), EagerFault);
  EXPECT_THROW(LayoutRun(matrix, "empty_strided([1], [-1])"), EagerFault);
}

TEST_F(ResultRules, HugeRequestsAreRefusedAtOnce) {
  const Layout endless{DType::Float32, {int64_t{1} << 40}, {0}, 0};
  for (const char* call :
       {"clone(x)", "zero_(x)", "sum(x)", "unbind(x)", "split(x, 1)", "resize_(x, [1099511627775])",
        "arange(1e15)", "dropout(x, 0.5, True)", "as_strided(x, [0], [1], 9223372036854775807)"}) {
    EXPECT_THROW(LayoutRun(endless, call), LimitError) << call;
  }
  for (const char* call : {"expand(x, [4294967296, -1])", "repeat(x, [4294967296])",
                           "as_strided(x, [3], [4611686018427387904])"}) {
    EXPECT_THROW(LayoutRun(endless, call), EagerError) << call;
  }
  EXPECT_THROW(LayoutRun(contiguous_layout(DType::Bool, Dims(kMaxRank, 1)), "unsqueeze(x, 0)"),
               LimitError);
}

}  // namespace
}  // namespace viewsmith
