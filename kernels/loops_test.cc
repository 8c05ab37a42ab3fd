#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "kernels/test_tensor.h"

namespace viewsmith::kernels {
namespace {

using enum DType;
using loops::Combine;
using loops::Reducer;

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

class Loops : public testing::TestWithParam<decltype(&after_cpu)> {
 protected:
  static TestTensor after(const loops::Loop& loop, std::vector<TestTensor> tensors) {
    return GetParam()(loop, std::move(tensors));
  }

  static void expect_loop(const loops::Loop& loop, std::vector<TestTensor> tensors,
                          const Values& expected) {
    EXPECT_THAT(after(loop, std::move(tensors)).values(),
                testing::Pointwise(testing::NanSensitiveDoubleEq(), expected))
        << "loop " << loop.index();
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Loops, testing::Values(after_cpu));
INSTANTIATE_TEST_SUITE_P(CudaEmulated, Loops, testing::Values(after_emulator));
INSTANTIATE_TEST_SUITE_P(Cuda, Loops,
                         testing::ValuesIn(std::vector(has_gpu() ? 1 : 0, &after_gpu)));

Values counting(size_t count) {
  Values values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TestTensor matrix(DType dtype = Int32) { return {dtype, {2, 3}, counting(6)}; }

TEST_P(Loops, CopyBroadcastsAndCastsBetweenAllDTypes) {
  for (const DType to : kDTypes) {
    for (const DType from : kDTypes) {
      const double seven = to == Bool || from == Bool ? 1 : 7;
      expect_loop(loops::Copy{1}, {{to, {2, 2}}, {from, {2}, {0, 7}}}, {0, seven, 0, seven});
    }
  }
}

TEST_P(Loops, CopyMovesBitsAndLeavesGapsAlone) {
  for (const DType dtype : {Bool, Float16, BFloat16, Float32, Float64}) {
    TestTensor source(dtype, {1});
    std::memset(source.address(0), 0xff, item_size(dtype));  // a NaN with a payload, or bool 255
    const TestTensor yes(Bool, {}, {1});
    const loops::Pointwise where{Element::Where, dtype, {Slot{2}, Slot{1}, Scalar(0)}};
    for (const loops::Loop& loop : std::vector<loops::Loop>{loops::Copy{1}, where}) {
      EXPECT_EQ(after(loop, {{dtype, {1}}, source, yes}).bytes, source.bytes);
    }
  }
}

TEST_P(Loops, CopyIgnoresStridesAndOffsetsThatPlaceNothing) {
  TestTensor row(Int64, {1, 2}, {3, 4});
  row.layout.stride[0] = INT64_MAX;
  TestTensor nothing(Int64, {0, 2});
  nothing.layout.offset = INT64_MAX;
  expect_loop(loops::Concat{{1, 2, 1}, 0}, {{Int64, {2, 2}}, row, nothing}, {3, 4, 3, 4});
  expect_loop(loops::Reduce{1, Reducer::Sum, 1}, {{Int64, {1, 2}}, nothing}, {0, 0});
}

TEST_P(Loops, PlaceFactories) {
  expect_loop(loops::Fill{-1}, {{UInt8, {2}}}, {255, 255});
  expect_loop(loops::Fill{2.7}, {{Int16, {}}}, {2});
  const std::vector<Scalar> values{1, 2.5, true, -4};
  expect_loop(loops::Literal{&values}, {{Float16, {2, 2}}}, {1, 2.5, 1, -4});
  expect_loop(loops::Arange{5, -2}, {{Int8, {3}}}, {5, 3, 1});
  expect_loop(loops::Arange{0.5, 0.25}, {{Float32, {3}}}, {0.5, 0.75, 1});
}

TEST_P(Loops, PlaceRearrangements) {
  const TestTensor out(Int32, {2, 3});
  expect_loop(loops::Flip{1, 0b10}, {out, matrix()}, {3, 2, 1, 6, 5, 4});
  expect_loop(loops::Flip{1, 0b11}, {out, matrix()}, {6, 5, 4, 3, 2, 1});
  expect_loop(loops::Roll{1, {1, 2}}, {out, matrix()}, {5, 6, 4, 2, 3, 1});
  expect_loop(loops::Roll{1, {0, 1}}, {out, matrix()}, {3, 1, 2, 6, 4, 5});
  expect_loop(loops::Repeat{1}, {{Int32, {2, 4}}, {Int32, {1, 2}, {1, 2}}},
              {1, 2, 1, 2, 1, 2, 1, 2});
  expect_loop(loops::Concat{{1, 2}, 1}, {{Float32, {2, 4}}, {Bool, {2, 1}, {0, 1}}, matrix()},
              {0, 1, 2, 3, 1, 4, 5, 6});
  expect_loop(loops::Triangle{1, true, 1}, {out, matrix()}, {0, 2, 3, 0, 0, 6});
  expect_loop(loops::Triangle{0, false, INT64_MAX}, {matrix()}, counting(6));
  expect_loop(loops::Triangle{0, false, 0}, {{Int8, {2, 2, 2}, counting(8)}},
              {1, 0, 3, 4, 5, 0, 7, 8});
}

TEST_P(Loops, PointwiseComputesEachElement) {
  struct Case {
    Element element;
    DType dtype;
    std::vector<Values> operands;
    Values expected;
  };
  const Values a{7, -7, 7, -7};
  const Values b{2, 2, -2, -2};
  const std::vector<Case> cases{
      {Element::Add, Int8, {{100}, {20}, {2}}, {-116}},
      {Element::Add, Bool, {{1, 0, 0}, {1, 1, 1}, {1, 1, 0}}, {1, 1, 0}},
      {Element::Sub, UInt8, {{1}, {2}, {3}}, {251}},
      {Element::Mul, Int16, {a, b}, {14, -14, -14, 14}},
      {Element::Div, Float16, {a, b}, {3.5, -3.5, -3.5, 3.5}},
      {Element::DivTrunc, Int32, {a, b}, {3, -3, -3, 3}},
      {Element::DivFloor, Int64, {a, b}, {3, -4, -4, 3}},
      {Element::DivFloor, Float32, {a, b}, {3, -4, -4, 3}},
      {Element::Remainder, Int8, {a, b}, {1, 1, -1, -1}},
      {Element::Remainder, Float64, {a, b}, {1, 1, -1, -1}},
      {Element::Neg, UInt8, {{1}}, {255}},
      {Element::Abs, BFloat16, {b}, {2, 2, 2, 2}},
      {Element::Sign, Float32, {{-3, 0, 0.5, kNotANumber}}, {-1, 0, 1, 0}},
      {Element::Sign, UInt8, {{0, 200}}, {0, 1}},
      {Element::Relu, Float32, {{-1, 2, kNotANumber}}, {0, 2, kNotANumber}},
      {Element::Clamp, Float32, {{0, 5, 1}, {1, 9, kNotANumber}, {2, 3, 4}}, {1, 3, kNotANumber}},
      {Element::Minimum, Float32, {{1, kNotANumber}, {kNotANumber, 1}}, {kNotANumber, kNotANumber}},
      {Element::Maximum, Float16, {{1, kNotANumber}, {kNotANumber, 1}}, {kNotANumber, kNotANumber}},
      {Element::Addcmul, Int32, {{1}, {2}, {3}, {4}}, {25}},
      {Element::Addcdiv, Float32, {{1}, {2}, {4}, {3}}, {2.5}},
      {Element::Lerp, Float64, {{2, 2}, {10, 10}, {0.25, 1.5}}, {4, 14}},
      {Element::BitwiseAnd, Int8, {{-1}, {6}}, {6}},
      {Element::BitwiseOr, Int64, {{3}, {6}}, {7}},
      {Element::BitwiseXor, Bool, {{1, 1}, {1, 0}}, {0, 1}},
      {Element::BitwiseNot, Bool, {{1, 0}}, {0, 1}},
      {Element::BitwiseNot, Int16, {{5}}, {-6}},
      {Element::Eq, Float32, {{1, kNotANumber}, {1, kNotANumber}}, {1, 0}},
      {Element::Ne, Float32, {{1, kNotANumber}, {1, kNotANumber}}, {0, 1}},
      {Element::Lt, Int8, {{-1, 2, 3}, {2, 2, 2}}, {1, 0, 0}},
      {Element::Le, Float16, {{1, 2, 3}, {2, 2, 2}}, {1, 1, 0}},
      {Element::Gt, UInt8, {{1, 2, 200}, {2, 2, 2}}, {0, 0, 1}},
      {Element::Ge, Int64, {{1, 2, 3}, {2, 2, 2}}, {0, 1, 1}},
      {Element::LogicalAnd, Int8, {{2, 2, 0}, {4, 0, 0}}, {1, 0, 0}},
      {Element::LogicalOr, Float16, {{0.5, 0, 0}, {0, kNotANumber, 0}}, {1, 1, 0}},
      {Element::LogicalXor, Int64, {{2, 2, 0}, {4, 0, 0}}, {0, 1, 0}},
      {Element::LogicalNot, Float64, {{0.5, -0.0}}, {0, 1}},
      {Element::Where, Int32, {{256, 0}, {1, 2}, {3, 4}}, {1, 4}},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(static_cast<int>(test.element));
    const Dims size{std::ssize(test.expected)};
    loops::Pointwise loop{test.element, test.dtype};
    std::vector<TestTensor> tensors{{test.dtype, size}};
    for (const Values& operand : test.operands) {
      loop.operands.emplace_back(static_cast<Slot>(tensors.size()));
      tensors.emplace_back(test.dtype, size, operand);
    }
    expect_loop(loop, tensors, test.expected);
  }
}

TEST_P(Loops, PointwiseRoundsOperandsAndResultToTheComputeDType) {
  const auto multiply_by_2049 = [](double value, uint8_t wide) {
    const loops::Pointwise loop{Element::Mul, Float16, {Slot{1}, Scalar(2049)}, wide};
    return after(loop, {{Float64, {}}, {Int32, {}, {value}}}).values()[0];
  };
  EXPECT_EQ(multiply_by_2049(3, 0), 6144);
  EXPECT_EQ(multiply_by_2049(3, 0b10), 6148);
  expect_loop(loops::Pointwise{Element::Eq, UInt8, {Slot{0}, Scalar(256)}}, {{UInt8, {}, {0}}},
              {1});
}

TEST_P(Loops, PointwiseRoundsAHalfQuotientUnlessTheDivisorIsWide) {
  const auto divide = [](uint8_t wide) {
    const loops::Pointwise loop{Element::DivTrunc, BFloat16, {Slot{0}, Scalar(3)}, wide};
    return after(loop, {{BFloat16, {}, {500}}}).values()[0];
  };
  EXPECT_EQ(divide(0), 167);
  EXPECT_EQ(divide(0b10), 166);
}

TEST_P(Loops, PointwiseReadsAnyNonzeroByteAsTrue) {
  TestTensor two(Bool, {});
  *two.address(0) = std::byte{2};
  expect_loop(loops::Pointwise{Element::BitwiseAnd, Bool, {Slot{0}, Scalar(true)}}, {two}, {1});
}

TEST_P(Loops, PointwiseRaisesOnAnIntegerZeroDivisor) {
  for (const Element element : {Element::DivTrunc, Element::DivFloor, Element::Remainder}) {
    EXPECT_THROW(after(loops::Pointwise{element, Int32, {Slot{0}, Scalar(0)}}, {matrix()}),
                 EagerError);
  }
}

TEST_P(Loops, ChunksCarryOnAcrossALongRow) {
  constexpr int64_t kLength = 700;
  const TestTensor ramp(Int16, {kLength}, counting(kLength));
  const TestTensor ones(Int8, {kLength}, Values(kLength, 1));
  const TestTensor out(Float32, {kLength});
  expect_loop(loops::Pointwise{Element::Mul, Float16, {Slot{1}, Slot{2}}}, {out, ramp, ones},
              counting(kLength));
  expect_loop(loops::Cumsum{1, 0}, {out, ones}, counting(kLength));
  expect_loop(loops::Reduce{1, Reducer::Sum, 1}, {{Int64, {1}}, ramp}, {245350});
  expect_loop(loops::Reduce{1, Reducer::ArgMax, 1}, {{Int64, {1}}, ramp}, {kLength - 1});
  expect_loop(loops::Matmul{1, 2},
              {{Float16, {1, 1}},
               {Float16, {1, kLength}, Values(kLength, 2)},
               {Float16, {kLength, 1}, Values(kLength, 1)}},
              {2 * kLength});
}

TEST_P(Loops, ReduceFolds) {
  expect_loop(loops::Reduce{1, Reducer::Sum, 0b01}, {{Int64, {1, 3}}, matrix()}, {5, 7, 9});
  expect_loop(loops::Reduce{1, Reducer::Min, 0b10}, {{Int32, {2, 1}}, matrix()}, {1, 4});
  expect_loop(loops::Reduce{1, Reducer::Max, 1}, {{Int8, {1}}, {Int8, {2}, {-3, -2}}}, {-2});
  expect_loop(loops::Reduce{1, Reducer::Sum, 1}, {{Int32, {1}}, {Float32, {2}, {1.5, 2.5}}}, {3});
  expect_loop(loops::Reduce{1, Reducer::Sum, 1}, {{Float16, {1}}, {Float16, {3}, {2048, 1, 1}}},
              {2050});
  expect_loop(loops::Reduce{1, Reducer::ArgMax, 0b11},
              {{Int64, {1, 1}}, {Int8, {2, 2}, {1, 5, 5, 2}}}, {1});
  const TestTensor nans(Float32, {4}, {1, kNotANumber, 9, kNotANumber});
  expect_loop(loops::Reduce{1, Reducer::ArgMax, 1}, {{Int64, {1}}, nans}, {1});
  expect_loop(loops::Reduce{1, Reducer::ArgMin, 1}, {{Int64, {1}}, nans}, {1});
  expect_loop(loops::Reduce{1, Reducer::ArgMin, 1}, {{Int64, {1}}, {Int8, {3}, {4, 2, 2}}}, {1});
  expect_loop(loops::Reduce{1, Reducer::Min, 1}, {{Float32, {1}}, nans}, {kNotANumber});
}

TEST_P(Loops, ReduceScansAndMultipliesMatrices) {
  expect_loop(loops::Cumsum{0, 1}, {matrix()}, {1, 3, 6, 4, 9, 15});
  expect_loop(loops::Cumsum{0, 0}, {{Float32, {3}, {0x1p24, 1, 1}}}, {0x1p24, 0x1p24, 0x1p24 + 2});
  expect_loop(loops::Matmul{1, 2}, {{Int32, {2, 2}}, matrix(), {Int32, {3, 2}, counting(6)}},
              {22, 28, 49, 64});
  expect_loop(loops::Matmul{1, 2}, {{Int32, {1, 2}}, {Int32, {1, 0}}, {Int32, {0, 2}}}, {0, 0});
  const TestTensor sums(Int32, {2, 1, 1}, {100, 200});
  expect_loop(loops::Matmul{1, 2, 3},
              {sums, {Int32, {2, 1, 2}, counting(4)}, {Int32, {2, 2, 1}, counting(4)}, sums},
              {105, 225});
}

TEST_P(Loops, OrderGivesPositionsInEachLine) {
  const TestTensor out(Int64, {6});
  const TestTensor line(Float16, {6}, {2, 1, 2, kNotANumber, 1, kNotANumber});
  expect_loop(loops::Sort{1, 0, false}, {out, line}, {1, 4, 0, 2, 3, 5});
  expect_loop(loops::Sort{1, 0, true}, {out, line}, {3, 5, 0, 2, 1, 4});
  expect_loop(loops::RunningExtreme{1, 0, false}, {out, line}, {0, 0, 2, 3, 3, 5});
  expect_loop(loops::RunningExtreme{1, 0, true}, {out, line}, {0, 1, 1, 3, 3, 5});
  expect_loop(loops::Sort{1, 0, true}, {{Int64, {2, 3}}, matrix()}, {1, 1, 1, 0, 0, 0});
}

TEST_P(Loops, ReduceFindsNonzeroElements) {
  TestTensor mask(Float16, {2, 3}, {0, 0, 3, kNotANumber, -0.0, 0});
  EXPECT_EQ(cpu::count_nonzero({mask.bytes.data(), &mask.layout}), 2);
  expect_loop(loops::Nonzero{1}, {{Int64, {2, 2}}, mask}, {0, 2, 1, 0});
}

TEST_P(Loops, IndexedGathersAndScatters) {
  const TestTensor index(Int32, {2, 2}, {2, 0, 1, 1});
  const TestTensor source(Int32, {2, 2}, {10, 20, 30, 30});
  expect_loop(loops::Gather{1, 2, 1}, {{Int32, {2, 2}}, matrix(), index}, {3, 1, 5, 5});
  expect_loop(loops::Scatter{Slot{1}, 2, 1}, {matrix(), source, index}, {20, 2, 10, 4, 30, 6});
  expect_loop(loops::Scatter{Slot{1}, 2, 1, Combine::Add, 2}, {matrix(), source, index},
              {41, 2, 23, 4, 125, 6});
  expect_loop(loops::Scatter{Scalar(3), 1, 1, Combine::Multiply}, {matrix(Float16), index},
              {3, 2, 9, 4, 45, 6});
  expect_loop(loops::Scatter{Scalar(2), 1, 1, Combine::Max}, {matrix(), index}, {2, 2, 3, 4, 5, 6});
  expect_loop(loops::Scatter{Scalar(2), 1, 1, Combine::Min}, {matrix(), index}, {1, 2, 2, 4, 2, 6});
  expect_loop(loops::Scatter{Scalar(0), 1, 0, Combine::Assign, 1, true},
              {matrix(), {Int64, {1, 2}, {-1, -2}}}, {1, 0, 3, 0, 5, 6});
}

TEST_P(Loops, IndexedIndexesAdjacentDimensions) {
  const TestTensor cube(Int32, {2, 2, 3}, counting(12));
  const TestTensor first(Int64, {2}, {1, -2});
  const TestTensor second(Int32, {2}, {0, -1});
  expect_loop(loops::Index{1, {{2, 3}, 1}}, {{Int32, {2, 2}}, cube, first, second}, {4, 3, 10, 9});
  expect_loop(loops::Index{1, {{2, 3}, 0}}, {{Int32, {2, 3}}, cube, first, second},
              {7, 8, 9, 4, 5, 6});
  expect_loop(loops::Index{1, {{2}, 0}}, {{Int32, {2, 1, 3}}, matrix(), {Int64, {2, 1}, {1, 0}}},
              {4, 5, 6, 1, 2, 3});
  const TestTensor values(Int32, {2, 2}, {10, 20, 30, 40});
  expect_loop(loops::IndexPut{1, {{2}, 1}}, {matrix(), values, second}, {10, 2, 20, 30, 5, 40});
  expect_loop(loops::IndexPut{1, {{2}, 1}, true}, {matrix(), values, first}, {1, 32, 3, 4, 75, 6});
}

TEST_P(Loops, IndexedRaisesOnAnIndexOutOfRange) {
  const TestTensor line(Int32, {2}, {1, 2});
  const TestTensor one(Int32, {1}, {5});
  const TestTensor zero(Int64, {1}, {0});
  const TestTensor negative(Int64, {1}, {-1});
  EXPECT_THROW(after(loops::Gather{1, 2, 0}, {one, line, negative}), EagerError);
  EXPECT_THROW(after(loops::Scatter{Scalar(1), 1, 0}, {line, {Int64, {1}, {2}}}), EagerError);
  EXPECT_THROW(after(loops::Index{1, {{2}, 0}}, {one, line, {Int64, {1}, {-3}}}), EagerError);
  EXPECT_THROW(after(loops::Scatter{Scalar(1), 1, 0}, {{Int32, {0}}, zero}), EagerError);
  EXPECT_THROW(after(loops::IndexPut{1, {{2}, 0}}, {{Int32, {0}}, one, zero}), EagerError);
  EXPECT_THROW(after(loops::CheckIndices{2, false}, {negative}), EagerError);
  expect_loop(loops::CheckIndices{2, true}, {negative}, {-1});
}

}  // namespace
}  // namespace viewsmith::kernels
