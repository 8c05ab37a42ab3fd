#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "kernels/arithmetic.h"
#include "kernels/cast.h"
#include "kernels/loop_plan.h"

namespace viewsmith::kernels {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(Half, EveryFiniteValueIsWhatTheStandardSays) {
  for (uint16_t bits = 0; bits < Half::kInfinityBits; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 0x3ff;
    const double expected =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(Half{bits}.value(), expected);
    ASSERT_EQ(Half{static_cast<uint16_t>(bits | 0x8000)}.value(), -expected);
  }
}

template <class T>
void expect_rounding_to_nearest_even(uint16_t largest) {
  for (uint16_t low = 0; low < largest; ++low) {
    const auto high = static_cast<uint16_t>(low + 1);
    const float tie = T{low}.value() + ((T{high}.value() - T{low}.value()) / 2);
    ASSERT_EQ(T::nearest(T{low}.value()).bits, low);
    ASSERT_EQ(T::nearest(std::nextafter(tie, 0.0F)).bits, low);
    ASSERT_EQ(T::nearest(tie).bits, low % 2 == 0 ? low : high);
    ASSERT_EQ(T::nearest(-std::nextafter(tie, kInfinity)).bits, high | 0x8000);
  }
  EXPECT_EQ(T::nearest(std::numeric_limits<float>::max()).value(), kInfinity);
  EXPECT_EQ(T::nearest(-kInfinity).value(), -kInfinity);
  // Rounding this NaN's payload away would leave an infinity.
  EXPECT_TRUE(std::isnan(T::nearest(std::bit_cast<float>(0x7f80'0001)).value()));
}

TEST(Half, RoundsToNearestEven) {
  expect_rounding_to_nearest_even<Half>(0x7bff);
  EXPECT_EQ(Half::nearest(65519.9F).value(), 65504);
  EXPECT_EQ(Half::nearest(65520).value(), kInfinity);
}

TEST(BFloat16, RoundsToNearestEven) { expect_rounding_to_nearest_even<kernels::BFloat16>(0x7f7f); }

TEST(Cast, FollowsPyTorch) {
  EXPECT_EQ(cast<int32_t>(-2.9), -2);
  EXPECT_EQ(cast<uint8_t>(int64_t{300}), 44);
  EXPECT_EQ(cast<int8_t>(uint8_t{200}), -56);
  EXPECT_TRUE(cast<bool>(kNan));
  EXPECT_TRUE(cast<bool>(int64_t{256}));
  EXPECT_FALSE(cast<bool>(Half{0x8000}));
  // Rounded once, this would go up.
  EXPECT_EQ(cast<Half>(1 + 0x1p-11 + 0x1p-30).value(), 1);
}

TEST(Cast, GivesAnIntegerForAnyFloat) {
  EXPECT_EQ(cast<int64_t>(kNan), INT64_MIN);
  EXPECT_EQ(cast<int64_t>(0x1p63), INT64_MIN);
  EXPECT_EQ(cast<int16_t>(-kInfinity), 0);
}

TEST(Arithmetic, IntegersWrap) {
  EXPECT_EQ(add(INT64_MAX, int64_t{1}), INT64_MIN);
  EXPECT_EQ(multiply(INT32_MAX, 2), -2);
  EXPECT_EQ(absolute(INT32_MIN), INT32_MIN);
  EXPECT_EQ(truncated_quotient<int32_t>(INT32_MIN, -1), INT32_MIN);
  EXPECT_EQ(floored_quotient<int64_t>(INT64_MIN, int64_t{-1}), INT64_MIN);
  EXPECT_EQ(floored_remainder(INT64_MIN, int64_t{-1}), 0);
  EXPECT_EQ(truncated_quotient<uint8_t>(uint8_t{7}, uint8_t{255}), 0);
}

TEST(Arithmetic, FloorDivisionIsPythons) {
  EXPECT_EQ(floored_quotient<double>(1.0, 0.1), 9);
  EXPECT_EQ(floored_quotient<float>(-1.0F, kInfinity), -1);
  EXPECT_EQ(floored_quotient<float>(-1.0F, 0.0F), -kInfinity);
  EXPECT_TRUE(std::isnan(floored_quotient<float>(kInfinity, 2.0F)));
  EXPECT_TRUE(std::signbit(floored_quotient<float>(0.0F, -2.0F)));
  EXPECT_EQ(floored_remainder(-1.0F, kInfinity), kInfinity);
}

TEST(Arithmetic, ScaledAdditionRoundsOnce) {
  EXPECT_EQ(add_scaled(-1.0F, 1 + 0x1p-20F, 1 - 0x1p-20F), -0x1p-40F);
}

TEST(Arithmetic, InterpolationHitsBothEnds) {
  EXPECT_EQ(interpolate(1e30F, 1.0F, 1.0F), 1);
  EXPECT_EQ(interpolate(1.0F, 1e30F, 0.0F), 1);
}

TEST(LoopPlan, MergesWhatAdjoinsInEveryTensor) {
  LoopPlan<2> plan;
  plan.wrap(4, {4, 8});
  plan.wrap(1, {99, 99});
  plan.wrap(3, {16, 32});
  plan.wrap(2, {48, 0});
  ASSERT_EQ(plan.depth(), 2);
  EXPECT_EQ(plan.row().size, 12);
  EXPECT_EQ(plan.loop(1).step, (Offsets<2>{48, 0}));
}

TEST(LoopPlan, OrdersAPermutedTensorIntoOneRow) {
  LoopPlan<1> plan;
  plan.wrap(2, {12});
  plan.wrap(4, {1});
  plan.wrap(5, {24});
  plan.wrap(3, {4});
  plan.order_by_memory();
  ASSERT_EQ(plan.depth(), 1);
  EXPECT_EQ(plan.row().size, 120);
  EXPECT_EQ(plan.row().step[0], 1);
}

}  // namespace
}  // namespace viewsmith::kernels
