#include "targets/cuda_targets.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/errors.h"
#include "dispatch/cuda.h"
#include "dispatch/dispatcher.h"
#include "dispatch/observe.h"
#include "fuzz/generator/generator.h"
#include "kernels/cuda/emulator.h"
#include "oracle/compare.h"
#include "targets/bandwidth.h"
#include "targets/check.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

void expect_passes(const char* name, uint64_t programs, const GeneratorOptions& options) {
  const std::unique_ptr<Target> target = make_target({.name = name});
  for (uint64_t index = 0; index < programs; ++index) {
    const Generated generated = generate(5, index, options);
    EXPECT_EQ(check(*target, generated.program, generated.expected, true).kind, Verdict::Kind::Pass)
        << name << ", program " << index;
  }
}

TEST(CudaEmulated, PassesGeneratedPrograms) { expect_passes("cuda-emulated", 300, {}); }

TEST(CudaEmulated, PassesProgramsWithLargeTensors) {
  expect_passes("cuda-emulated", 40, {.max_elements = 3000});
  expect_passes("cpu", 40, {.max_elements = 3000});
}

TEST(CudaEmulated, ShowsAPlantedKernelFault) {
  const auto target = make_target({.name = "cuda-emulated", .faults = {"cat-ignores-offset"}});
  for (uint64_t index = 0; index < 3000; ++index) {
    const Generated generated = generate(5, index, {});
    if (check(*target, generated.program, generated.expected, true).kind != Verdict::Kind::Pass) {
      return;
    }
  }
  FAIL() << "every program passed";
}

// The pass leaves few writes and no resizing in a program.
TEST(CudaEmulated, RunsProgramsEagerlyToo) {
  for (uint64_t index = 0; index < 300; ++index) {
    const Generated generated = generate(6, index, {});
    EXPECT_THAT(compare(generated.expected, run_on_emulator(generated.program)), testing::IsEmpty())
        << "program " << index;
  }
}

TEST(CudaEmulated, KeepsDevicesApart) {
  const dispatch::Tensor on_host = dispatch::invoke<"ones.default">(Dims{2});
  kernels::cuda::Emulator emulator;
  const dispatch::CudaScope scope(emulator);
  const dispatch::Tensor on_device = dispatch::invoke<"ones.default">(Dims{2});
  EXPECT_TRUE(on_device.keys().has(dispatch::Key::CUDA));
  EXPECT_EQ(dispatch::observe_tensor(on_device).elements,
            dispatch::observe_tensor(on_host).elements);
  EXPECT_THROW(dispatch::invoke<"add.Tensor">(on_device, on_host), EagerError);
}

TEST(Cuda, PassesOrSaysWhyThereIsNoDevice) {
  try {
    expect_passes("cuda", 100, {});
  } catch (const TargetError& error) {
    EXPECT_THAT(error.what(), testing::ContainsRegex("no device to run on: .*(CUDA|cudaError)"));
  }
}

TEST(Bandwidth, TimesFourCases) {
  EXPECT_THAT(measure_bandwidth(40, 2, true),
              testing::AllOf(
                  testing::SizeIs(4),
                  testing::Each(testing::Field(&Bandwidth::gigabytes_per_second, testing::Gt(0)))));
}

}  // namespace
}  // namespace viewsmith
