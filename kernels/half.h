#pragma once

#include <bit>
#include <cstdint>

#include "kernels/host_device.h"

// The two 16-bit float formats. They only store: arithmetic is done in float.
namespace viewsmith::kernels {

inline constexpr uint32_t kFloatSignBit = 0x8000'0000;
inline constexpr uint32_t kFloatInfinityBits = 0x7f80'0000;

// Drops the `count` low bits, rounding to nearest and ties to even. A carry out of a significand
// lands in the exponent, which is just where it belongs.
VIEWSMITH_HOST_DEVICE inline uint32_t shift_rounding(uint32_t bits, uint32_t count) {
  const uint32_t just_under_half = (1U << (count - 1)) - 1;
  return (bits + just_under_half + ((bits >> count) & 1)) >> count;
}

// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of significand.
struct Half {
  uint16_t bits;

  static constexpr uint32_t kSignBit = 0x8000;
  static constexpr uint32_t kInfinityBits = 0x7c00;
  static constexpr uint32_t kNanBits = 0x7e00;
  static constexpr uint32_t kSmallestNormalBits = 0x0400;
  static constexpr uint32_t kDroppedBits = 23 - 10;
  static constexpr uint32_t kBiasDifference = (127 - 15) << 23;

  VIEWSMITH_HOST_DEVICE static Half nearest(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t sign = (all & kFloatSignBit) >> 16;
    return {static_cast<uint16_t>(sign | nearest_magnitude(all & ~kFloatSignBit))};
  }

  VIEWSMITH_HOST_DEVICE float value() const {
    const uint32_t magnitude = bits & ~kSignBit;
    uint32_t wide = magnitude << kDroppedBits;
    if (magnitude >= kInfinityBits) {
      wide |= kFloatInfinityBits;
    } else if (magnitude >= kSmallestNormalBits) {
      wide += kBiasDifference;
    } else {
      wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return std::bit_cast<float>(wide | ((bits & kSignBit) << 16));
  }

 private:
  VIEWSMITH_HOST_DEVICE static uint32_t nearest_magnitude(uint32_t wide) {
    if (wide > kFloatInfinityBits) {
      return kNanBits;
    }
    if (wide >= std::bit_cast<uint32_t>(0x1p16F)) {
      return kInfinityBits;
    }
    if (wide >= std::bit_cast<uint32_t>(0x1p-14F)) {
      return shift_rounding(wide - kBiasDifference, kDroppedBits);
    }
    // Floats just above 0.5 are 2^-24 apart, as subnormal halves are: the addition rounds for us.
    return std::bit_cast<uint32_t>(std::bit_cast<float>(wide) + 0.5F) -
           std::bit_cast<uint32_t>(0.5F);
  }
};

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  static constexpr uint16_t kNanBits = 0x7fc0;

  VIEWSMITH_HOST_DEVICE static BFloat16 nearest(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    if ((all & ~kFloatSignBit) > kFloatInfinityBits) {
      return {kNanBits};
    }
    return {static_cast<uint16_t>(shift_rounding(all, 16))};
  }

  VIEWSMITH_HOST_DEVICE float value() const {
    return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  }
};

}  // namespace viewsmith::kernels
