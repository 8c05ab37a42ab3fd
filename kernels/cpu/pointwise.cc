#include <array>
#include <concepts>
#include <cstring>
#include <utility>
#include <variant>

#include "core/errors.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/walk.h"
#include "kernels/element_functions.h"

namespace viewsmith::kernels::cpu {
namespace {

using OperandRows = std::array<InRow, kMaxOperands>;
using ElementRow = void (*)(OutRow out, const OperandRows& operands, int64_t count);

template <Element kElement, class Step, size_t... kOperand>
void element_row(OutRow out, const OperandRows& operands, int64_t count) {
  using T = Wide<Step>;
  // A local copy, which the compiler knows that no store to `out` changes.
  const std::array in{operands[kOperand]...};
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (divides_integers(kElement) && std::integral<T>) {
      if (load<T>(in[1].at(i)) == 0) {
        fail("ZeroDivisionError: integer division by zero");
      }
    }
    store(out.at(i), ElementFunction<kElement, Step>::apply(load<T>(in[kOperand].at(i))...));
  }
}

template <size_t kBytes>
void where_row(OutRow out, const OperandRows& operands, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const InRow chosen = operands[load<bool>(operands[0].at(i)) ? 1 : 2];
    std::memmove(out.at(i), chosen.at(i), kBytes);
  }
}

template <Element kElement, class T>
constexpr ElementRow choose_element_row() {
  if constexpr (kElement == Element::Where) {
    return where_row<sizeof(T)>;
  } else {
    using Step = std::conditional_t<rounds_quotient(kElement), T, Wide<T>>;
    constexpr int kArity = arity_of<ElementFunction<kElement, Step>, Wide<T>>();
    if constexpr (kArity == 0) {
      return nullptr;
    } else {
      return []<size_t... kOperand>(std::index_sequence<kOperand...>) {
        return element_row<kElement, Step, kOperand...>;
      }(std::make_index_sequence<kArity>());
    }
  }
}

template <class T, size_t... kElement>
constexpr std::array<ElementRow, kElementCount> element_rows(std::index_sequence<kElement...>) {
  return {choose_element_row<static_cast<Element>(kElement), T>()...};
}

template <class T>
constexpr auto kElementRows = element_rows<T>(std::make_index_sequence<kElementCount>());

ElementRow find_element_row(const loops::Pointwise& loop) {
  // With a wide operand, PyTorch keeps the steps of a division wide too.
  const bool wide_steps = rounds_quotient(loop.element) && loop.wide_operands != 0;
  const ElementRow row =
      with_type(wide_steps ? wide_dtype(loop.compute) : loop.compute,
                [&]<class T>(T) { return kElementRows<T>[static_cast<size_t>(loop.element)]; });
  ensure(row != nullptr, "a pointwise loop has a dtype that its element function is not for");
  return row;
}

// An operand on its way from memory to the element function.
struct Feed {
  const std::byte* data = nullptr;
  Cell constant;
  Converter converter;
};

// One pointwise loop: converts a chunk of each operand, computes it, and converts the result.
class PointwiseRun {
 public:
  PointwiseRun(const loops::Pointwise& loop, const Strided& out, Tensors tensors)
      : loop_(loop),
        out_(out),
        row_(find_element_row(loop)),
        argument_(loop.element == Element::Where ? loop.compute : wide_dtype(loop.compute)),
        result_(is_comparison(loop.element) ? DType::Bool : argument_),
        rounded_(is_comparison(loop.element) ? DType::Bool : loop.compute),
        drain_(result_, rounded_, out.dtype()) {
    std::array<Offsets<kTensors>, kMaxRank> steps;
    for (int dim = 0; dim < out.rank(); ++dim) {
      steps[dim] = {out.step(dim)};
    }
    for (size_t operand = 0; operand < loop.operands.size(); ++operand) {
      if (const auto* scalar = std::get_if<Scalar>(&loop.operands[operand])) {
        feed_scalar(operand, *scalar);
        continue;
      }
      const Strided tensor = tensors[std::get<Slot>(loop.operands[operand])];
      feed(operand, tensor.data(), tensor.dtype());
      for (int dim = 0; dim < out.rank(); ++dim) {
        steps[dim][operand + 1] = tensor.broadcast_step(dim, out.rank());
      }
    }
    for (int dim = out.rank() - 1; dim >= 0; --dim) {
      plan_.wrap(out.size(dim), steps[dim]);
    }
    plan_.order_by_memory();
  }

  void run() {
    for_each_piece(plan_, kChunkLength,
                   [this](const Offsets<kTensors>& at, int64_t count) { run_chunk(at, count); });
  }

 private:
  static constexpr size_t kTensors = 1 + kMaxOperands;  // the destination is first

  bool is_condition(size_t operand) const {
    return loop_.element == Element::Where && operand == 0;
  }

  // The dtype that an operand is cast to before it is widened.
  DType first_dtype(size_t operand) const {
    if (is_condition(operand)) {
      return DType::Bool;
    }
    return ((loop_.wide_operands >> operand) & 1) != 0 ? argument_ : loop_.compute;
  }

  void feed(size_t operand, const std::byte* data, DType dtype) {
    feeds_[operand].data = data;
    feeds_[operand].converter.route(dtype, first_dtype(operand),
                                    is_condition(operand) ? DType::Bool : argument_);
  }

  void feed_scalar(size_t operand, const Scalar& value) {
    feeds_[operand].constant = cast_scalar(first_dtype(operand), value);
    feed(operand, feeds_[operand].constant.data(), first_dtype(operand));
  }

  void run_chunk(const Offsets<kTensors>& at, int64_t count) {
    const Offsets<kTensors>& step = plan_.row().step;
    OperandRows operands;
    for (size_t operand = 0; operand < loop_.operands.size(); ++operand) {
      Feed& from = feeds_[operand];
      operands[operand] =
          from.converter.read({from.data + at[operand + 1], step[operand + 1]}, count);
    }
    const OutRow destination{out_.data() + at[0], step[0]};
    if (result_ == rounded_ && rounded_ == out_.dtype()) {
      row_(destination, operands, count);
      return;
    }
    row_({results_.data(), item_size(result_)}, operands, count);
    drain_.write(destination, {results_.data(), item_size(result_)}, count);
  }

  const loops::Pointwise& loop_;
  const Strided& out_;
  ElementRow row_;
  DType argument_;  // what the element function takes,
  DType result_;    // what it gives,
  DType rounded_;   // and what that is rounded to before it is stored
  Converter drain_;
  LoopPlan<kTensors> plan_;
  std::array<Feed, kMaxOperands> feeds_;
  Chunk results_;
};

}  // namespace

void run_loop(const loops::Pointwise& loop, const Strided& out, Tensors tensors) {
  PointwiseRun(loop, out, tensors).run();
}

}  // namespace viewsmith::kernels::cpu
