#include <array>
#include <cstdint>

#include "kernels/cpu/element_rows.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/vectors.h"
#include "kernels/cpu/walk.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {
namespace {

bool has_unit_alpha(const PointwisePlan& plan) {
  const PointwisePlan::Operand& alpha = plan.operands[2];
  return is_scaled(plan.element) && alpha.data == nullptr &&
         alpha.constant == cast_scalar(alpha.dtype, 1);
}

// One thread's share of a pointwise loop: converts a chunk of each operand, computes it, and
// converts the result.
class PointwiseRun {
 public:
  explicit PointwiseRun(const PointwisePlan& plan)
      : plan_(plan),
        arity_(has_unit_alpha(plan) ? 2 : plan.arity),
        rows_((arity_ < plan.arity ? find_unscaled_rows : find_element_rows)(plan.element,
                                                                             plan.step)),
        drain_(plan.result, plan.rounded, plan.out_dtype) {
    for (int i = 0; i < arity_; ++i) {
      feeds_[i].route(plan.operands[i].dtype, plan.operands[i].first, taken_as(i));
    }
  }

  void run(Range range) {
    for_each_piece(plan_.loops, range, converts() ? kChunkLength : INT64_MAX,
                   [this](const Place& at, int64_t count) { run_piece(at, count); });
  }

  // For a loop of at most one chunk.
  void run_short() {
    for_each_row(plan_.loops, [this](const Place& at) { run_piece(at, plan_.loops.row().size); });
  }

 private:
  using Place = Offsets<PointwisePlan::kTensors>;

  DType taken_as(int operand) const {
    return plan_.element == Element::Where && operand == 0 ? DType::Bool : plan_.argument;
  }

  // Whether elements pass through chunks, which limits the length of a piece.
  bool converts() const {
    bool any = drain_.converts();
    for (int i = 0; i < arity_; ++i) {
      any = any || (feeds_[i].converts() && plan_.loops.row().step[i + 1] != 0);
    }
    return any;
  }

  void run_piece(const Place& at, int64_t count) {
    const Place& step = plan_.loops.row().step;
    OperandRows operands;
    for (int i = 0; i < arity_; ++i) {
      const PointwisePlan::Operand& from = plan_.operands[i];
      const std::byte* data = from.data == nullptr ? from.constant.data() : from.data + at[i + 1];
      operands[i] = feeds_[i].read({data, step[i + 1]}, count);
    }
    const OutRow destination{plan_.out + at[0], step[0]};
    if (!drain_.converts()) {
      compute(destination, operands, count);
      return;
    }
    compute({results_.data(), item_size(plan_.result)}, operands, count);
    drain_.write(destination, {results_.data(), item_size(plan_.result)}, count);
  }

  void compute(OutRow out, OperandRows& operands, int64_t count) const {
    int64_t done = 0;
    if (fills_vectors(count) && suits_blocks(out, operands)) {
      done = whole_blocks(count);
      compute_blocks(out.data, operands, done / kLanes);
    } else if (fills_vectors(count) && alternates(out, operands)) {
      done = whole_blocks(count - 1);  // a vector may load the gap after a block's last element
      rows_.alternate_blocks(out.data, operands, done / kLanes);
    }
    if (done > 0) {
      out.data = out.at(done);
      for (int i = 0; i < arity_; ++i) {
        operands[i].data = operands[i].at(done);
      }
      count -= done;
    }
    rows_.plain(out, operands, count);
  }

  bool suits_blocks(OutRow out, const OperandRows& operands) const {
    bool suits = rows_.blocks != nullptr && out.step == item_size(plan_.result);
    for (int i = 0; i < arity_; ++i) {
      suits = suits && (operands[i].step == 0 || operands[i].step == item_size(taken_as(i)));
    }
    return suits;
  }

  bool alternates(OutRow out, const OperandRows& operands) const {
    const int64_t step = 2 * item_size(plan_.result);
    return rows_.alternate_blocks != nullptr && out.step == step && operands[0].step == step &&
           operands[1].step == step;
  }

  [[gnu::noinline]] void compute_blocks(std::byte* out, OperandRows operands,
                                        int64_t blocks) const {
    if (rows_.constant_blocks != nullptr && operands[0].step != 0 && operands[1].step == 0) {
      rows_.constant_blocks(out, operands, blocks);
      return;
    }
    alignas(kLanes) std::array<std::array<std::byte, kLanes * sizeof(Cell)>, kMaxOperands> spread;
    for (int i = 0; i < arity_; ++i) {
      if (operands[i].step == 0) {
        const DType dtype = taken_as(i);
        find_cast(dtype, dtype)({spread[i].data(), item_size(dtype)}, operands[i], kLanes);
        operands[i].data = spread[i].data();
      }
    }
    rows_.blocks(out, operands, blocks);
  }

  const PointwisePlan& plan_;
  int arity_;
  ElementRows rows_;
  Converter drain_;
  std::array<Converter, kMaxOperands> feeds_;
  Chunk results_;
};

}  // namespace

void run_loop(const loops::Pointwise& loop, const Strided& out, Tensors tensors) {
  const PointwisePlan plan = plan_pointwise(loop, out, tensors);
  const int64_t count = plan.loops.count();
  if (count <= kChunkLength) {
    PointwiseRun(plan).run_short();
  } else {
    in_parallel(count, 1, [&](Range range) { PointwiseRun(plan).run(range); });
  }
}

}  // namespace viewsmith::kernels::cpu
