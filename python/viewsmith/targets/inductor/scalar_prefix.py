"""What Inductor's scalar kernels usually call, in a header that compiles in a few milliseconds.

Even <limits> and <type_traits> would double that. A kernel that needs more does not compile against
it, and is then compiled as Inductor would.
"""

PREFIX = r"""
#include <stdint.h>

namespace std {
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class T> constexpr bool is_floating_point_v = T(0.5) != 0 && !is_same_v<T, bool>;
template <class A, class B> using common_type_t = decltype(true ? A() : B());
template <class T> struct Unsigned;
template <> struct Unsigned<int8_t> { using type = uint8_t; };
template <> struct Unsigned<int16_t> { using type = uint16_t; };
template <> struct Unsigned<int32_t> { using type = uint32_t; };
template <> struct Unsigned<int64_t> { using type = uint64_t; };
template <class T> using make_unsigned_t = typename Unsigned<T>::type;
template <class T> struct numeric_limits {
  static T infinity() requires is_floating_point_v<T> { return __builtin_inf(); }
  static T quiet_NaN() requires is_floating_point_v<T> { return __builtin_nan(""); }
  static T min() requires (!is_floating_point_v<T>) { return T(-1) < 0 ? ~max() : 0; }
  static T max() requires (!is_floating_point_v<T>) {
    return ~uint64_t{0} >> (64 - 8 * sizeof(T) + (T(-1) < 0));
  }
};
}

static void* escape[5];
[[noreturn]] static void give_up() { __builtin_longjmp(escape, 1); }
#define TORCH_CHECK(holds, ...) ((holds) ? void() : give_up())
#define C10_LIKELY(x) (x)
#define C10_UNLIKELY(x) (x)

namespace c10 {
#ifdef __FLT16_MAX__
struct Half {
  _Float16 stored;
  Half() = default;
  Half(float x) : stored(x) {}
  operator float() const { return stored; }
  void operator+=(Half x) { *this = *this + x; }
};
#endif
struct BFloat16 {
  uint16_t stored;
  BFloat16() = default;
  BFloat16(float x) {
    const auto bits = __builtin_bit_cast(uint32_t, x);
    stored = x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  operator float() const { return __builtin_bit_cast(float, uint32_t{stored} << 16); }
  void operator+=(BFloat16 x) { *this = *this + x; }
};
template <class To, class From> To bit_cast(From x) { return __builtin_bit_cast(To, x); }
template <class To, class From> To convert(From x) {
  if constexpr (std::is_same_v<To, uint8_t>) return static_cast<int64_t>(x);
  else return static_cast<To>(x);
}
template <class T> T div_floor_integer(T a, T b) {
  TORCH_CHECK(b != 0);
  return b == T(-1) && b < 0 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
}
namespace at { using namespace c10; }

#define OF_FLOATS(name) \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
namespace std {
OF_FLOATS(floor) OF_FLOATS(ceil) OF_FLOATS(trunc) OF_FLOATS(nearbyint) OF_FLOATS(sqrt)
inline float fmod(float a, float b) { return __builtin_fmodf(a, b); }
inline double fmod(double a, double b) { return __builtin_fmod(a, b); }
inline bool signbit(double x) { return __builtin_signbit(x); }
inline bool isnan(double x) { return x != x; }
inline bool isinf(double x) { return __builtin_isinf(x); }
template <class T> auto abs(T x) { return x <= 0 ? 0 - x : +x; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> struct atomic { T value; };
}

static std::atomic<int>* inductor_cpu_integer_div_error_flag;
static void inductor_cpu_throw_if_integer_div_error(std::atomic<int>&) {}

template <class A, class B> auto floor_divide_integral(A a, B b) {
  return c10::div_floor_integer<std::common_type_t<A, B>>(a, b);
}
template <class A, class B> std::common_type_t<A, B> mod(A a, B b) {
  if constexpr (std::is_floating_point_v<A>) return std::fmod(a, b);
  else return TORCH_CHECK(b != 0), b == -1 ? 0 : a % b;
}
template <class T> T remainder_integral(T a, T b) { return a - b * c10::div_floor_integer(a, b); }
template <class T> T max_propagate_nan(T a, T b) { return a != a || a > b ? a : b; }
template <class T> T min_propagate_nan(T a, T b) { return a != a || a < b ? a : b; }
template <class T> void atomic_add(T* place, T x) { *place = *place + x; }

template <class T> struct IndexValue { int64_t index; T value; };
template <class T> IndexValue<T> first_of(IndexValue<T> a, IndexValue<T> b, bool b_wins) {
  const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
  if (a.value == b.value || (a_is_nan && b_is_nan)) return a.index < b.index ? a : b;
  return b_is_nan || b_wins ? b : a;
}
template <class T> auto argmax_combine(IndexValue<T> a, T x, int64_t at) {
  return first_of(a, {at, x}, x > a.value);
}
template <class T> auto argmin_combine(IndexValue<T> a, T x, int64_t at) {
  return first_of(a, {at, x}, x < a.value);
}
template <class T> auto argmax_combine(IndexValue<T> a, IndexValue<T> b) {
  return argmax_combine(a, b.value, b.index);
}
template <class T> auto argmin_combine(IndexValue<T> a, IndexValue<T> b) {
  return argmin_combine(a, b.value, b.index);
}
"""
