#include "core/observation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace viewsmith {
namespace {

template <class T>
T load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void store(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

// A 16-bit float: a sign, an exponent, and `fraction_bits` of fraction.
struct ShortFloat {
  int fraction_bits = 0;

  int top_exponent() const { return (1 << (15 - fraction_bits)) - 1; }
  int least_exponent() const { return 1 - top_exponent() / 2; }

  double decode(uint16_t bits) const {
    const int exponent = (bits & 0x7fff) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                                     : std::numeric_limits<double>::quiet_NaN();
    if (exponent != top_exponent()) {
      magnitude = std::ldexp(fraction + (exponent == 0 ? 0 : 1 << fraction_bits),
                             std::max(exponent - 1, 0) + least_exponent() - fraction_bits);
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }

  // Rounds to the nearest, ties to even. A carry out of the fraction raises the exponent.
  uint16_t encode(double value) const {
    const int infinity = top_exponent() << fraction_bits;
    int bits = std::isnan(value) ? infinity | (1 << (fraction_bits - 1)) : infinity;
    if (std::isfinite(value)) {
      const int exponent =
          value == 0 ? least_exponent() : std::max(std::ilogb(value), least_exponent());
      const double steps = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
      bits = std::min(((exponent - least_exponent()) << fraction_bits) + static_cast<int>(steps),
                      infinity);
    }
    return static_cast<uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
  }
};

constexpr ShortFloat kFloat16{10};
constexpr ShortFloat kBFloat16{7};

// A float is cut toward zero, and gives zero if no int64 holds it.
int64_t whole_part(const Scalar& value) {
  if (!value.is_float()) {
    return value.integer();
  }
  return value.real() >= -0x1p63 && value.real() < 0x1p63 ? static_cast<int64_t>(value.real()) : 0;
}

}  // namespace

void add_printed_lines(std::vector<std::string>& lines, std::string_view printed) {
  for (size_t end = 0; (end = printed.find('\n')) != std::string_view::npos;) {
    lines.emplace_back(printed.substr(0, end));
    printed.remove_prefix(end + 1);
  }
  lines.emplace_back(printed);
}

Observation as_in_eager(Observation observation) {
  if (observation.status != Status::Ok || observation.overwritten.empty()) {
    return observation;
  }
  return {Status::Error, std::move(observation.overwritten), observation.overwritten_at};
}

std::string_view status_name(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "error", "undefined", "invalid"};
  return kNames[static_cast<size_t>(status)];
}

Scalar ObservedTensor::value(int64_t position) const {
  return decode_element(layout.dtype, elements.data() + position * item_size(layout.dtype));
}

Scalar decode_element(DType dtype, const std::byte* element) {
  switch (dtype) {
    case DType::Bool:
      return load<uint8_t>(element) != 0;
    case DType::UInt8:
      return load<uint8_t>(element);
    case DType::Int8:
      return load<int8_t>(element);
    case DType::Int16:
      return load<int16_t>(element);
    case DType::Int32:
      return load<int32_t>(element);
    case DType::Int64:
      return load<int64_t>(element);
    case DType::Float16:
      return kFloat16.decode(load<uint16_t>(element));
    case DType::BFloat16:
      return kBFloat16.decode(load<uint16_t>(element));
    case DType::Float32:
      return static_cast<double>(load<float>(element));
    case DType::Float64:
      return load<double>(element);
  }
  throw InternalError("unknown dtype");
}

void encode_element(DType dtype, const Scalar& value, std::byte* element) {
  switch (dtype) {
    case DType::Bool:
      return store(element, static_cast<uint8_t>(value.truth()));
    case DType::UInt8:
    case DType::Int8:
      return store(element, static_cast<uint8_t>(whole_part(value)));
    case DType::Int16:
      return store(element, static_cast<int16_t>(whole_part(value)));
    case DType::Int32:
      return store(element, static_cast<int32_t>(whole_part(value)));
    case DType::Int64:
      return store(element, whole_part(value));
    case DType::Float16:
      return store(element, kFloat16.encode(value.real()));
    case DType::BFloat16:
      return store(element, kBFloat16.encode(value.real()));
    case DType::Float32:
      return store(element, static_cast<float>(value.real()));
    case DType::Float64:
      return store(element, value.real());
  }
}

}  // namespace viewsmith
