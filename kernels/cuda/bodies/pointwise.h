#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/bodies/block.h"
#include "kernels/cuda/bodies/memory.h"
#include "kernels/element_functions.h"
#include "kernels/pointwise_plan.h"

// One kernel for each type holds all the element functions. Every thread takes the same branch to
// its function, which costs next to nothing, and it keeps the build short.
namespace viewsmith::kernels::cuda {

// Calls `action` with the element as a constant. Not for Element::Where, which has no function.
template <int kFirst = 0, class Action>
VIEWSMITH_HOST_DEVICE void with_element(Element element, Action action) {
  constexpr auto kElement = static_cast<Element>(kFirst);
  if constexpr (kElement != Element::Where) {
    if (element == kElement) {
      action(std::integral_constant<Element, kElement>{});
    } else {
      with_element<kFirst + 1>(element, action);
    }
  }
}

// A comparison gives 0 or 1. The result is 0 for a type that the function is not defined for.
template <Element kElement, class Step, class T>
VIEWSMITH_HOST_DEVICE T apply_element(T a, T b, T c, T d) {
  using Function = ElementFunction<kElement, Step>;
  constexpr int kArity = arity_of<Function, T>();
  if constexpr (kArity == 1) {
    return cast<T>(Function::apply(a));
  } else if constexpr (kArity == 2) {
    return cast<T>(Function::apply(a, b));
  } else if constexpr (kArity == 3) {
    return cast<T>(Function::apply(a, b, c));
  } else if constexpr (kArity == 4) {
    return cast<T>(Function::apply(a, b, c, d));
  } else {
    return T{};
  }
}

// Any pointwise loop whose wide type is T, an element to a thread.
template <class T>
struct PointwiseKernel {
  int64_t count;
  std::byte* fault;
  std::array<T, kMaxOperands> constants;  // the scalar operands, widened
  PointwisePlan plan;

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    const Offsets<PointwisePlan::kTensors> at = plan.loops.offsets_at(i);
    if (plan.element == Element::Where) {
      const std::byte* condition = plan.operands[0].data;
      const bool truth = condition == nullptr
                             ? cast<bool>(constants[0])
                             : read_as<bool>(condition + at[1], plan.operands[0].dtype);
      choose(plan.out + at[0], truth ? 1 : 2, truth ? at[2] : at[3]);
      return;
    }
    const T result =
        compute(operand(0, at[1]), operand(1, at[2]), operand(2, at[3]), operand(3, at[4]));
    write_as(plan.out + at[0], plan.out_dtype, narrowed(result, plan.rounded));
  }

  VIEWSMITH_HOST_DEVICE T operand(int position, int64_t at) const {
    const PointwisePlan::Operand& from = plan.operands[position];
    if (position >= plan.arity || from.data == nullptr) {
      return constants[position];
    }
    return narrowed(read_as<T>(from.data + at, from.dtype), from.first);
  }

  VIEWSMITH_HOST_DEVICE void choose(std::byte* to, int position, int64_t at) const {
    const PointwisePlan::Operand& from = plan.operands[position];
    if (from.data != nullptr && from.dtype == plan.rounded && from.dtype == plan.out_dtype) {
      move_bits(to, from.data + at, from.dtype);
    } else {
      write_as(to, plan.out_dtype, operand(position, at));
    }
  }

  VIEWSMITH_HOST_DEVICE T compute(T a, T b, T c, T d) const {
    T result{};
    with_element(plan.element, [&]<Element kElement>(std::integral_constant<Element, kElement>) {
      if constexpr (divides_integers(kElement) && std::integral<T>) {
        if (b == 0) {
          report(fault, {Fault::kDivisionByZero, 0, 0});
          return;
        }
      }
      if constexpr (rounds_quotient(kElement) && std::same_as<T, float>) {
        if (plan.step != DType::Float32) {
          result = plan.step == DType::Float16 ? apply_element<kElement, Half>(a, b, c, d)
                                               : apply_element<kElement, BFloat16>(a, b, c, d);
          return;
        }
      }
      result = apply_element<kElement, T>(a, b, c, d);
    });
    return result;
  }
};

// A division's time goes into arithmetic, and a comparison's result is not of its operands' width.
constexpr bool suits_packs(Element element) {
  return element != Element::Where && !divides_integers(element) && !is_comparison(element);
}

// Every tensor is of the type Stored, and the destination's rows are dense: 16 bytes to a thread.
template <class Stored>
struct PackedPointwiseKernel {
  using T = Wide<Stored>;
  static constexpr int kLanes = sizeof(Pack) / sizeof(Stored);
  using Lanes = std::array<T, kLanes>;

  int64_t count;
  std::array<T, kMaxOperands> constants;
  std::array<bool, kMaxOperands> is_packed;  // else its lanes are read one by one,
  Offsets<kMaxOperands> lane_steps;          // this far apart
  PointwisePlan plan;                        // whose rows count Packs

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    const Offsets<PointwisePlan::kTensors> at = plan.loops.offsets_at(i);
    // All reads are under way before the first is waited for.
    const std::array packs{fetch(0, at[1]), fetch(1, at[2]), fetch(2, at[3]), fetch(3, at[4])};
    const Lanes a = widen(0, packs[0]);
    const Lanes b = widen(1, packs[1]);
    const Lanes c = widen(2, packs[2]);
    const Lanes d = widen(3, packs[3]);
    Lanes results{};
    with_element(plan.element, [&]<Element kElement>(std::integral_constant<Element, kElement>) {
      if constexpr (suits_packs(kElement)) {
        VIEWSMITH_UNROLLED
        for (int lane = 0; lane < kLanes; ++lane) {
          results[lane] = apply_element<kElement, T>(a[lane], b[lane], c[lane], d[lane]);
        }
      }
    });
    std::array<Stored, kLanes> stored;
    VIEWSMITH_UNROLLED
    for (int lane = 0; lane < kLanes; ++lane) {
      stored[lane] = cast<Stored>(results[lane]);
    }
    write(plan.out + at[0], std::bit_cast<Pack>(stored));
  }

  VIEWSMITH_HOST_DEVICE bool is_tensor(int position) const {
    return position < plan.arity && plan.operands[position].data != nullptr;
  }

  VIEWSMITH_HOST_DEVICE Pack fetch(int position, int64_t at) const {
    if (!is_tensor(position)) {
      return {};
    }
    const std::byte* first = plan.operands[position].data + at;
    if (is_packed[position]) {
      return read<Pack>(first);
    }
    std::array<BitsOf<Stored>, kLanes> bits;
    VIEWSMITH_UNROLLED
    for (int lane = 0; lane < kLanes; ++lane) {
      bits[lane] = read<BitsOf<Stored>>(first + (lane * lane_steps[position]));
    }
    return std::bit_cast<Pack>(bits);
  }

  VIEWSMITH_HOST_DEVICE Lanes widen(int position, const Pack& pack) const {
    const auto stored = std::bit_cast<std::array<Stored, kLanes>>(pack);
    Lanes lanes;
    VIEWSMITH_UNROLLED
    for (int lane = 0; lane < kLanes; ++lane) {
      lanes[lane] = is_tensor(position) ? cast<T>(stored[lane]) : constants[position];
    }
    return lanes;
  }
};

}  // namespace viewsmith::kernels::cuda
