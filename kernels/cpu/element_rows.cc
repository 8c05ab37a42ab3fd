#include "kernels/cpu/element_rows.h"

#include <concepts>
#include <utility>

#include "core/errors.h"
#include "kernels/cpu/vectors.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {
namespace {

// Add and Sub take `alpha` as 1 if it is left out.
template <Element kElement, class Step, class... T>
auto apply_element(T... operands) {
  if constexpr (is_scaled(kElement) && sizeof...(T) == 2) {
    return ElementFunction<kElement, Step>::apply(operands..., Wide<Step>{1});
  } else {
    return ElementFunction<kElement, Step>::apply(operands...);
  }
}

template <Element kElement, class Step, size_t... kOperand>
void element_row(OutRow out, const OperandRows& operands, int64_t count) {
  using T = Wide<Step>;
  // A local copy, which the compiler knows that no store to `out` changes.
  const std::array in{operands[kOperand]...};
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (divides_integers(kElement) && std::integral<T>) {
      if (load<T>(in[1].at(i)) == 0) {
        fail_division_by_zero();
      }
    }
    store(out.at(i), apply_element<kElement, Step>(load<T>(in[kOperand].at(i))...));
  }
}

template <Element kElement, class T, size_t kStride, size_t... kOperand>
VIEWSMITH_VECTORIZED void element_blocks(std::byte* out, const OperandRows& operands,
                                         int64_t blocks) {
  using Result = std::conditional_t<is_comparison(kElement), bool, T>;
  std::array in{operands[kOperand]...};
  for (; blocks > 0; --blocks) {
    VIEWSMITH_INDEPENDENT
    for (int64_t i = 0; i < kLanes; ++i) {
      store<Result>(
          out + (i * kStride * sizeof(Result)),
          apply_element<kElement, T>(load<T>(in[kOperand].data + (i * kStride * sizeof(T)))...));
    }
    out += kLanes * kStride * sizeof(Result);
    ((in[kOperand].data = in[kOperand].at(kLanes)), ...);
  }
}

template <Element kElement, class T>
VIEWSMITH_VECTORIZED void constant_blocks(std::byte* out, const OperandRows& operands,
                                          int64_t blocks) {
  const std::byte* first = operands[0].data;
  const T second = load<T>(operands[1].data);
  for (; blocks > 0; --blocks, out += kLanes * sizeof(T), first += kLanes * sizeof(T)) {
    VIEWSMITH_INDEPENDENT
    for (int64_t i = 0; i < kLanes; ++i) {
      store<T>(out + (i * sizeof(T)),
               apply_element<kElement, T>(load<T>(first + (i * sizeof(T))), second));
    }
  }
}

template <class Bits>
void where_row(OutRow out, const OperandRows& operands, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const InRow chosen = operands[load<bool>(operands[0].at(i)) ? 1 : 2];
    store(out.at(i), load<Bits>(chosen.at(i)));
  }
}

template <class Bits>
VIEWSMITH_VECTORIZED void where_blocks(std::byte* out, const OperandRows& operands,
                                       int64_t blocks) {
  for (int64_t start = 0; start < blocks * kLanes; start += kLanes) {
    const std::byte* conditions = operands[0].at(start);
    const std::byte* if_true = operands[1].at(start);
    const std::byte* if_false = operands[2].at(start);
    VIEWSMITH_INDEPENDENT
    for (int64_t i = 0; i < kLanes; ++i) {
      const auto first = load<Bits>(if_true + (i * sizeof(Bits)));
      const auto second = load<Bits>(if_false + (i * sizeof(Bits)));
      store(out + ((start + i) * sizeof(Bits)), load<bool>(conditions + i) ? first : second);
    }
  }
}

template <Element kElement, class T>
consteval ElementRows choose_element_rows() {
  if constexpr (kElement == Element::Where) {
    return {where_row<BitsOf<T>>, where_blocks<BitsOf<T>>};
  } else {
    using Step = std::conditional_t<rounds_quotient(kElement), T, Wide<T>>;
    constexpr int kArity = arity_of<ElementFunction<kElement, Step>, Wide<T>>();
    return []<size_t... kOperand>(std::index_sequence<kOperand...>) -> ElementRows {
      if constexpr (kArity == 0) {
        return {};
      } else if constexpr (divides_integers(kElement)) {
        return {element_row<kElement, Step, kOperand...>};
      } else {
        return {element_row<kElement, Step, kOperand...>,
                element_blocks<kElement, Step, 1, kOperand...>};
      }
    }(std::make_index_sequence<kArity>());
  }
}

template <class T, size_t... kElement>
consteval std::array<ElementRows, kElementCount> element_rows(std::index_sequence<kElement...>) {
  return {choose_element_rows<static_cast<Element>(kElement), T>()...};
}

template <class T>
constexpr auto kElementRows = element_rows<T>(std::make_index_sequence<kElementCount>());

template <Element kElement, class T>
constexpr ElementRows kUnscaledRows{
    element_row<kElement, T, 0, 1>, element_blocks<kElement, T, 1, 0, 1>,
    element_blocks<kElement, T, 2, 0, 1>, constant_blocks<kElement, T>};

}  // namespace

ElementRows find_element_rows(Element element, DType step) {
  const ElementRows rows =
      with_type(step, [&]<class T>(T) { return kElementRows<T>[static_cast<size_t>(element)]; });
  ensure(rows.plain != nullptr,
         "a pointwise loop has a dtype that its element function is not for");
  return rows;
}

ElementRows find_unscaled_rows(Element element, DType step) {
  return with_type(step, [element]<class Step>(Step) -> ElementRows {
    using T = Wide<Step>;
    if constexpr (Number<T>) {
      if (element == Element::Sub) {
        return kUnscaledRows<Element::Sub, T>;
      }
    }
    ensure(element == Element::Add, "only sums and differences of numbers are unscaled");
    return kUnscaledRows<Element::Add, T>;
  });
}

}  // namespace viewsmith::kernels::cpu
