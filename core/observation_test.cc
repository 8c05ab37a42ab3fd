#include "core/observation.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace viewsmith {
namespace {

using TwoBytes = std::array<std::byte, 2>;

uint16_t encoded_bits(DType dtype, double value) {
  TwoBytes bytes{};
  encode_element(dtype, value, bytes.data());
  return std::bit_cast<uint16_t>(bytes);
}

double decoded_bits(DType dtype, uint32_t bits) {
  return decode_element(dtype, std::bit_cast<TwoBytes>(static_cast<uint16_t>(bits)).data()).real();
}

TEST(ElementCoding, EveryShortFloatRoundTrips) {
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
      const double value = decoded_bits(dtype, bits);
      const uint16_t again = encoded_bits(dtype, value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(decoded_bits(dtype, again)) : again == bits)
          << bits;
    }
  }
}

TEST(ElementCoding, ShortFloatsHaveTheirIeeeValues) {
  EXPECT_EQ(decoded_bits(DType::Float16, 0x3c00), 1.0);
  EXPECT_EQ(decoded_bits(DType::Float16, 0x0001), 0x1p-24);
  EXPECT_EQ(decoded_bits(DType::Float16, 0xfbff), -65504.0);
  EXPECT_EQ(decoded_bits(DType::BFloat16, 0x4049), 3.140625);
  EXPECT_EQ(encoded_bits(DType::Float16, 2049), 0x6800);  // a tie, to even
  EXPECT_EQ(encoded_bits(DType::Float16, 2051), 0x6802);
  EXPECT_EQ(encoded_bits(DType::Float16, 65520), 0x7c00);
  EXPECT_EQ(encoded_bits(DType::BFloat16, -1e300), 0xff80);
}

TEST(ElementCoding, IntegersKeepTheirSignAndWidth) {
  std::array<std::byte, 8> bytes{};
  const auto through = [&](DType dtype, Scalar value) {
    encode_element(dtype, value, bytes.data());
    return decode_element(dtype, bytes.data());
  };
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  EXPECT_EQ(through(DType::Int8, -3), Scalar(-3));
  EXPECT_EQ(through(DType::UInt8, -3), Scalar(253));
  EXPECT_EQ(through(DType::Int32, -2.7), Scalar(-2));
  EXPECT_EQ(through(DType::Int64, kLargest), Scalar(kLargest));
  EXPECT_EQ(through(DType::Bool, 256), Scalar(true));
}

}  // namespace
}  // namespace viewsmith
