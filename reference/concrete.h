#pragma once

#include <array>
#include <cmath>
#include <unordered_map>
#include <variant>

#include "reference/arithmetic.h"
#include "reference/frame.h"
#include "reference/loops.h"

namespace viewsmith::reference {

inline bool is_known_nan(const Number& number) {
  return is_float(number.dtype) && number.known() && std::isnan(real_of(number));
}

// The domain of Loops in which values are bytes.
class Concrete {
 public:
  using Value = Number;

  Concrete(Frame& frame, Slot destination)
      : frame_(frame),
        ambiguity_(frame.ambiguity),
        destination_(destination),
        out_(*frame[destination].tensor),
        root_(frame[frame[destination].root]) {}

  const Layout& layout(Slot slot) const { return frame_.layout(slot); }

  Number load(Slot slot, int64_t offset) {
    frame_.note_read(slot, offset);
    const Tensor& tensor = *frame_[slot].tensor;
    return tensor.storage->load(tensor.layout.dtype, offset);
  }

  void store(int64_t offset, const Number& number) {
    root_.written_whole = true;
    put(offset, cast(number, out_.layout.dtype));
  }

  void scatter(int64_t offset, loops::Combine combine, const Number& number) {
    const DType dtype = out_.layout.dtype;
    const Number before = out_.storage->load(dtype, offset);
    const Number value = cast(number, dtype);
    const auto [visit, first] = visits_.try_emplace(offset);
    if (first && frame_.keeps_offsets) {
      root_.scattered.push_back(offset);
    }
    if (combine == loops::Combine::Assign) {
      put(offset, first ? value : assigned_again(offset, before, value));
      return;
    }
    root_.read = true;
    if (is_float(dtype) &&
        (combine == loops::Combine::Add || combine == loops::Combine::Multiply)) {
      check_order(visit->second, combine, first ? real_of(before) : 0, real_of(value));
    }
    put(offset, combined(*this, combine, dtype, before, value));
  }

  Number constant(const Scalar& scalar, DType dtype) {
    return reference::cast(scalar, dtype, ambiguity_);
  }

  Number cast(const Number& number, DType dtype) {
    return number.dtype == dtype ? number : reference::cast(number, dtype, ambiguity_);
  }

  Number apply(Element element, DType compute, std::span<const Number> operands) {
    return reference::apply(element, compute, operands, ambiguity_);
  }

  Number select(const Number& condition, const Number& a, const Number& b) {
    ambiguity_.require_known(condition);
    return condition.bits != 0 ? a : b;
  }

  Sum sum(DType dtype, DType running) { return {dtype, running, ambiguity_}; }

  int64_t integer(const Number& number) { return integer_of(frame_.steering(number)); }

  // Zeros of two signs are equal, but their order shows in the sorted values too.
  Number tied(const Number& a, const Number& b) {
    ambiguity_.inexact |= a.bits != b.bits;
    return unknown_number(DType::Int64);
  }

 private:
  void put(int64_t offset, const Number& number) {
    // Even a plain move may pass through another type, which changes a NaN's payload.
    ambiguity_.inexact |= is_known_nan(number);
    frame_.note_write(destination_, offset);
    out_.storage->store(offset, number);
  }

  // Either value may win.
  Number assigned_again(int64_t offset, const Number& before, const Number& value) {
    if (!before.known() || !value.known()) {
      return unknown_number(value.dtype);
    }
    if (before.bits != value.bits) {
      ambiguity_.undefine("a repeated index writes both {} and {} to element {} of the storage",
                          to_string(scalar_of(before)), to_string(scalar_of(value)), offset);
    }
    return value;
  }

  void check_order(OrderCheck& order, loops::Combine combine, double initial, double term) {
    order.include(initial);
    order.include(term);
    const DType dtype = out_.layout.dtype;
    ambiguity_.inexact |= combine == loops::Combine::Add ? order.sum_may_differ(dtype)
                                                         : order.product_may_differ(dtype);
  }

  Frame& frame_;
  Ambiguity& ambiguity_;
  Slot destination_;
  Tensor& out_;
  Frame::Entry& root_;
  std::unordered_map<int64_t, OrderCheck> visits_;  // by offset, of scatter()
};

// Throws LimitError if the loop is too long, and notes what its destination leaves open.
void check_loop(Frame& frame, const steps::Compute& step);

// For Concrete, or a domain that is built on it.
template <class Domain>
void run_checked_loop(Frame& frame, const steps::Compute& step, Domain& domain) {
  check_loop(frame, step);
  frame.watch(step, [&] { std::visit(Loops<Domain>(domain, step.destination), step.loop); });
}

}  // namespace viewsmith::reference
