// Vectors, tiles, threads and 16-byte accesses must give what the plain loops give. A TestTensor
// has gaps, which keeps it off the dense paths, and so each loop is run both ways.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "kernels/cpu/threads.h"
#include "kernels/element_functions.h"
#include "kernels/test_tensor.h"

namespace viewsmith::kernels {
namespace {

using enum DType;

// Whole numbers from `least` on, with a period that divides no size in use.
TestTensor patterned(DType dtype, const Dims& size, int64_t period, int64_t least = 1) {
  Values values(numel(size));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<double>(least + (i * 5 % period));
  }
  return {dtype, size, values};
}

// The same elements with no gaps, and by default in row-major order.
TestTensor densely(TestTensor tensor, const std::optional<Dims>& stride = {}, int64_t offset = 0) {
  TestTensor dense = tensor;
  dense.layout.stride = stride.value_or(contiguous_strides(tensor.layout.size));
  dense.layout.offset = offset;
  for (int64_t i = 0, count = tensor.layout.numel(); i < count; ++i) {
    std::memcpy(dense.address(i), tensor.address(i), item_size(tensor.layout.dtype));
  }
  return dense;
}

class FastPaths : public testing::Test {
 protected:
  ~FastPaths() override { cpu::set_thread_limit(usual_threads_); }

  static void expect_same_when_dense(const loops::Loop& loop, std::vector<TestTensor> tensors) {
    cpu::set_thread_limit(1);
    const Values expected = after_cpu(loop, tensors).values();
    for (TestTensor& tensor : tensors) {
      tensor = densely(tensor);
    }
    expect_everywhere(loop, tensors, expected);
  }

  static void expect_everywhere(const loops::Loop& loop, const std::vector<TestTensor>& tensors,
                                const Values& expected) {
    cpu::set_thread_limit(3);
    EXPECT_TRUE(after_cpu(loop, tensors).values() == expected) << "CPU, loop " << loop.index();
    EXPECT_TRUE(after_emulator(loop, tensors).values() == expected)
        << "emulator, loop " << loop.index();
    EXPECT_TRUE(!has_gpu() || after_gpu(loop, tensors).values() == expected)
        << "GPU, loop " << loop.index();
  }

 private:
  int usual_threads_ = cpu::thread_limit();
};

template <size_t... kElement>
int arity_for(Element element, DType dtype, std::index_sequence<kElement...> /*elements*/) {
  return with_type(dtype, [&]<class T>(T) {
    return std::array{arity_of<ElementFunction<Element{kElement}, T>, Wide<T>>()...,
                      3}[static_cast<size_t>(element)];
  });
}

TEST_F(FastPaths, EveryElementFunctionAtEveryDType) {
  const Dims size{2, 48};  // with a row broadcast, each row has a block and a tail
  for (int position = 0; position < kElementCount; ++position) {
    const auto element = static_cast<Element>(position);
    for (const DType dtype : kDTypes) {
      SCOPED_TRACE(testing::Message() << "element " << position << ", " << dtype_name(dtype));
      const int arity = arity_for(element, dtype, std::make_index_sequence<kElementCount - 1>());
      loops::Pointwise loop{element, dtype, {Slot{1}, Slot{2}, Scalar(2), Slot{1}}};
      loop.operands.resize(arity);
      if (arity > 0) {
        expect_same_when_dense(loop, {{is_comparison(element) ? Bool : dtype, size},
                                      patterned(dtype, size, 13, -4),
                                      patterned(dtype, {48}, 7)});
      }
    }
  }
}

TEST_F(FastPaths, EveryCastAndFill) {
  for (const DType to : kDTypes) {
    expect_same_when_dense(loops::Fill{3}, {{to, {75}}});
    for (const DType from : kDTypes) {
      expect_same_when_dense(loops::Copy{1}, {{to, {75}}, patterned(from, {75}, 101, -20)});
    }
  }
}

// Each row has strips, a Pack too many for them, and a tail.
TEST_F(FastPaths, PointwiseOperandsOfAnyLayoutFillADenseDestination) {
  for (const DType dtype : {Int8, Float16, Float32, Int64}) {
    const int64_t lanes = 16 / item_size(dtype);
    const int64_t length = (33 * lanes) + 1;
    const Dims size{2, 3, length};
    const TestTensor out = densely({dtype, size}, Dims{102 * lanes, 34 * lanes, 1});
    const TestTensor gapped = patterned(dtype, size, 11);
    const std::vector operands{gapped,
                               densely(gapped, {}, 1),
                               densely(gapped, out.layout.stride),
                               densely(gapped, Dims{3 * length, 1, 3}),
                               densely(gapped, Dims{1, 2, 6}),
                               patterned(dtype, {3, 1}, 7)};
    for (const TestTensor& operand : operands) {
      const loops::Pointwise loop{Element::Sub, dtype, {Slot{1}, Slot{2}, Scalar(2)}};
      const Values expected = after_cpu(loop, {{dtype, size}, gapped, operand}).values();
      expect_everywhere(loop, {out, operands[2], operand}, expected);
    }
  }
}

TEST_F(FastPaths, SumsOfEveryOtherElementLeaveTheGapsAlone) {
  for (const DType dtype : {Int8, Float32, Float64}) {
    for (const int64_t length : {32, 64, 77}) {
      TestTensor whole = densely(patterned(dtype, {2 * length}, 11));
      TestTensor half = whole;
      half.layout.size = {length};
      half.layout.stride = {2};
      Values expected = whole.values();
      for (int64_t i = 0; i < length; ++i) {
        expected[2 * i] *= 2;
      }
      const loops::Pointwise loop{Element::Add, dtype, {Slot{1}, Slot{2}, Scalar(1)}};
      TestTensor after = after_cpu(loop, {half, half, half});
      after.layout = whole.layout;
      EXPECT_EQ(after.values(), expected);
    }
  }
}

TEST_F(FastPaths, UnalignedRowsAreNotPacked) {
  TestTensor source = patterned(Float32, {75}, 13);
  const std::vector tensors{densely({Float32, {75}}), densely(source, {}, 1)};
  expect_everywhere(loops::Copy{1}, tensors, source.values());
  expect_everywhere(loops::Pointwise{Element::Abs, Float32, {Slot{1}}}, tensors, source.values());
}

TEST_F(FastPaths, TransposesWithRaggedTiles) {
  const auto transpose = [](DType to, DType from, int64_t rows, int64_t columns) {
    TestTensor source = patterned(from, {2, rows, columns}, 101);
    expect_everywhere(
        loops::Copy{1},
        {densely({to, source.layout.size}), densely(source, Dims{rows * columns, 1, rows})},
        source.values());
  };
  for (const DType dtype : {Int8, Float16, Float32, Int64}) {
    transpose(dtype, dtype, 33, 70);
  }
  transpose(Float64, Int16, 67, 17);
  transpose(Int32, Int32, 131, 137);
}

TEST_F(FastPaths, ThreadsCutRowsAnywhere) {
  const Dims size{7, 7151};
  const TestTensor grid = patterned(Float32, size, 101);
  expect_same_when_dense(loops::Pointwise{Element::Add, Float32, {Slot{0}, Slot{1}, Scalar(2)}},
                         {grid, patterned(Float16, {7, 1}, 3)});
  expect_same_when_dense(loops::Flip{1, 1}, {{Float64, size}, grid});
  expect_same_when_dense(loops::Gather{1, 2, 0},
                         {{Float32, size}, grid, patterned(Int32, size, 6, 0)});
}

TEST_F(FastPaths, SumsAtEveryDType) {
  for (const DType dtype : kDTypes) {
    const TestTensor grid = patterned(dtype, {3, 75}, 13, -4);
    expect_same_when_dense(loops::Reduce{1, loops::Reducer::Sum, 1}, {{dtype, {1, 75}}, grid});
    expect_same_when_dense(loops::Reduce{1, loops::Reducer::Sum, 2}, {{dtype, {3, 1}}, grid});
  }
}

TEST_F(FastPaths, LongFolds) {
  constexpr int64_t kRows = 300;
  constexpr int64_t kColumns = 167;
  Values values(kRows * kColumns);
  Values columns(kColumns);
  Values rows(kRows);
  Values running;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = i == 20'000 || i == 40'000 ? 200 : static_cast<double>(i % 101);
    columns[i % kColumns] += values[i];
    rows[i / kColumns] += values[i];
    running.push_back((running.empty() ? 0 : running.back()) + values[i]);
  }
  using enum loops::Reducer;
  for (const DType dtype : {Float32, Int16}) {
    const TestTensor grid = densely({dtype, {kRows, kColumns}, values});
    expect_everywhere(loops::Reduce{1, Sum, 1}, {{Float32, {1, kColumns}}, grid}, columns);
    expect_everywhere(loops::Reduce{1, Sum, 2}, {{Float32, {kRows, 1}}, grid}, rows);
    expect_everywhere(loops::Reduce{1, Sum, 3}, {{Float32, {1, 1}}, grid}, {running.back()});
    expect_everywhere(loops::Reduce{1, ArgMax, 3}, {{Int64, {1, 1}}, grid}, {20'000});
    expect_everywhere(loops::Reduce{1, Max, 3}, {{dtype, {1, 1}}, grid}, {200});
  }
  expect_everywhere(loops::Cumsum{0, 0}, {{Float32, {kRows * kColumns}, values}}, running);
}

TEST_F(FastPaths, LongLinesInOrder) {
  for (const Dims& size : {Dims{1, 1000}, Dims{37, 21}}) {
    const TestTensor out(Int64, size);
    for (const bool reversed : {false, true}) {
      expect_same_when_dense(loops::Sort{1, 1, reversed}, {out, patterned(Float32, size, 97)});
      expect_same_when_dense(loops::RunningExtreme{1, 1, reversed},
                             {out, patterned(Int16, size, 397)});
    }
  }
}

TEST_F(FastPaths, ProductsScattersAndMasksPastOneBlock) {
  const TestTensor sums = patterned(Int32, {3, 18, 17}, 7);
  expect_same_when_dense(loops::Matmul{1, 2, 3}, {sums, patterned(Int32, {3, 18, 5}, 13),
                                                  patterned(Int32, {3, 5, 17}, 11), sums});
  expect_same_when_dense(
      loops::Matmul{1, 2},
      {{Float32, {17, 35}}, patterned(Float32, {17, 40}, 13), patterned(Float32, {40, 35}, 11)});
  for (const DType dtype : kDTypes) {
    expect_same_when_dense(
        loops::Scatter{Slot{1}, 2, 0, loops::Combine::Add},
        {patterned(dtype, {7}, 3), patterned(dtype, {300}, 2, 0), patterned(Int64, {300}, 7, 0)});
  }
  expect_same_when_dense(loops::Nonzero{1}, {{Int64, {600, 2}}, patterned(Bool, {30, 30}, 3, 0)});
}

TEST_F(FastPaths, AnErrorOnAnyThreadIsThrown) {
  cpu::set_thread_limit(3);
  TestTensor line = patterned(Int32, {60'000}, 7);
  store(line.address(59'000), 0);
  EXPECT_THROW(after_cpu(loops::Pointwise{Element::DivFloor, Int32, {Scalar(1), Slot{0}}}, {line}),
               EagerError);
}

TEST_F(FastPaths, AForkOfAThreadedProcessStillRunsLargeLoops) {
  cpu::set_thread_limit(2);
  const auto fills = [] { return after_cpu(loops::Fill{4}, {{Int8, {60'000}}}).values().back(); };
  ASSERT_EQ(fills(), 4);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(fills() == 4 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace viewsmith::kernels
