#include "kernels/cpu/rows.h"

#include <cmath>
#include <concepts>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernels/cast.h"
#include "kernels/cpu/vectors.h"

namespace viewsmith::kernels::cpu {
namespace {

template <class Bits>
VIEWSMITH_VECTORIZED void fill_blocks(std::byte* to, Bits value, int64_t blocks) {
  for (int64_t i = 0; i < blocks * kLanes; ++i) {
    store(to + (i * sizeof(Bits)), value);
  }
}

template <class Bits>
void move_elements(OutRow destination, InRow source, int64_t count) {
  for (; count > 0; --count, destination.data += destination.step, source.data += source.step) {
    store(destination.data, load<Bits>(source.data));
  }
}

// Out of line, like all that only long rows need, so that short ones save no registers for it.
template <class Bits>
[[gnu::noinline]] void fill_row(OutRow destination, InRow source, int64_t count) {
  fill_blocks(destination.data, load<Bits>(source.data), count / kLanes);
  move_elements<Bits>({destination.at(whole_blocks(count)), destination.step}, source,
                      count % kLanes);
}

template <class Bits>
void move_row(OutRow destination, InRow source, int64_t count) {
  if (destination.step == sizeof(Bits) && source.step == sizeof(Bits)) {
    // In an undefined program the two rows may overlap.
    std::memmove(destination.data, source.data, count * sizeof(Bits));
  } else if (fills_vectors(count) && destination.step == sizeof(Bits) && source.step == 0) {
    fill_row<Bits>(destination, source, count);
  } else {
    move_elements<Bits>(destination, source, count);
  }
}

// AVX2 cannot make an int64 of a float. Going through int32 differs only out of range.
template <class To, class From>
To cast_lane(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool> &&
                sizeof(To) <= sizeof(int32_t)) {
    constexpr From kBound = 0x1p31;
    return static_cast<To>(static_cast<int32_t>(std::fabs(value) < kBound ? value : -kBound));
  } else {
    return cast<To>(value);
  }
}

template <class To, class From>
VIEWSMITH_VECTORIZED void cast_blocks(std::byte* to, const std::byte* from, int64_t blocks) {
  VIEWSMITH_INDEPENDENT
  for (int64_t i = 0; i < blocks * kLanes; ++i) {
    store(to + (i * sizeof(To)), cast_lane<To>(load<From>(from + (i * sizeof(From)))));
  }
}

#ifdef __x86_64__
// Compilers do not recognize a float16 conversion that is spelled out in bits.
constexpr int64_t kHalfLanes = 8;

template <>
VIEWSMITH_VECTORIZED void cast_blocks<float, Half>(std::byte* to, const std::byte* from,
                                                   int64_t blocks) {
  for (int64_t i = 0; i < blocks * kLanes; i += kHalfLanes) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + (2 * i)));
    _mm256_storeu_ps(reinterpret_cast<float*>(to) + i, _mm256_cvtph_ps(halves));
  }
}

template <>
VIEWSMITH_VECTORIZED void cast_blocks<Half, float>(std::byte* to, const std::byte* from,
                                                   int64_t blocks) {
  for (int64_t i = 0; i < blocks * kLanes; i += kHalfLanes) {
    const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from) + i);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + (2 * i)),
                     _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
}
#endif

template <class To, class From>
void cast_row(OutRow destination, InRow source, int64_t count) {
  int64_t done = 0;
  if (fills_vectors(count) && destination.step == sizeof(To) && source.step == sizeof(From)) {
    cast_blocks<To, From>(destination.data, source.data, count / kLanes);
    done = whole_blocks(count);
  }
  for (int64_t i = done; i < count; ++i) {
    store(destination.at(i), cast<To>(load<From>(source.at(i))));
  }
}

consteval CastRow choose_cast(DType to, DType from) {
  return with_type(to, [from]<class To>(To) {
    return with_type(from, []<class From>(From) -> CastRow {
      if constexpr (std::same_as<To, From>) {
        return move_row<BitsOf<To>>;
      } else {
        return cast_row<To, From>;
      }
    });
  });
}

constexpr auto kCasts = []() consteval {
  std::array<std::array<CastRow, kDTypes.size()>, kDTypes.size()> casts{};
  for (const DType to : kDTypes) {
    for (const DType from : kDTypes) {
      casts[static_cast<size_t>(to)][static_cast<size_t>(from)] = choose_cast(to, from);
    }
  }
  return casts;
}();

}  // namespace

CastRow find_cast(DType to, DType from) {
  return kCasts[static_cast<size_t>(to)][static_cast<size_t>(from)];
}

void Converter::Stage::route(DType from, DType to) {
  cast = from == to ? nullptr : find_cast(to, from);
  step = item_size(to);
}

void Converter::route(DType from, DType via, DType to) {
  // A lone cast goes second, where write() can aim it at the destination.
  const DType middle = via == to ? from : via;
  first_.route(from, middle);
  second_.route(middle, to);
  to_ = to;
}

void Converter::write(OutRow destination, InRow source, int64_t count) {
  const CastRow last = second_.cast != nullptr ? second_.cast : find_cast(to_, to_);
  last(destination, first_.run(source, count), count);
}

}  // namespace viewsmith::kernels::cpu
