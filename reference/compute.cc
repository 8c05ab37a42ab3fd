#include <variant>

#include "reference/concrete.h"

namespace viewsmith::reference {
namespace {

template <class... Kinds>
bool is_one_of(const loops::Loop& loop) {
  return (std::holds_alternative<Kinds>(loop) || ...);
}

// Expanded tensors make a loop's length independent of the bytes held.
void check_length(const Frame& frame, const steps::Compute& step) {
  const auto layout = [&](Slot slot) -> const Layout& { return frame[slot].tensor->layout; };
  if (const auto* scatter = std::get_if<loops::Scatter>(&step.loop)) {
    check_walk(layout(scatter->index));
    return;
  }
  if (const auto* put = std::get_if<loops::IndexPut>(&step.loop)) {
    check_walk(layout(put->values));
    return;
  }
  check_walk(layout(step.destination));
  if (const auto* reduce = std::get_if<loops::Reduce>(&step.loop)) {
    check_walk(layout(reduce->source));
  } else if (const auto* matmul = std::get_if<loops::Matmul>(&step.loop)) {
    check_walk(layout(step.destination), layout(matmul->left).size.back());
  }
}

void check_destination(Frame& frame, const steps::Compute& step) {
  const Tensor& out = *frame[step.destination].tensor;
  if (const std::optional<std::string> overlap = frame.check_overlap(step)) {
    frame.ambiguity.undefine("{}", *overlap);
  }
  if (is_one_of<loops::Scatter, loops::IndexPut>(step.loop) &&
      out.storage->holds_bad_bool(out.layout)) {
    frame.ambiguity.undefine("writes part of a bool tensor that holds a byte other than 0 and 1");
  }
  // On some layouts, PyTorch passes even the elements that it does not write through float32.
  if (is_one_of<loops::Scatter>(step.loop) && is_16_bit_float(out.layout.dtype)) {
    frame.ambiguity.inexact |= out.storage->holds_any(out.layout, is_known_nan);
  }
}

}  // namespace

Number Frame::steering(const Number& number) const {
  if (!ambiguity.require_known(number)) {
    throw Stuck();
  }
  return number;
}

void check_loop(Frame& frame, const steps::Compute& step) {
  check_length(frame, step);
  check_destination(frame, step);
}

void compute(Frame& frame, const steps::Compute& step) {
  Concrete domain(frame, step.destination);
  run_checked_loop(frame, step, domain);
}

}  // namespace viewsmith::reference
