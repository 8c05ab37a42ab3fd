#include "kernels/cuda/emulator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <set>
#include <string>

#include "core/errors.h"
#include "kernels/cuda/launch.h"

namespace viewsmith::kernels::cuda {
namespace {

class EmulatorTest : public testing::Test {
 protected:
  static constexpr int64_t kBytes = 64;

  EmulatorTest() {
    std::array<uint8_t, kBytes> ramp{};
    std::iota(ramp.begin(), ramp.end(), 0);
    device_.upload(first_.data(), ramp.data(), kBytes);
  }

  // What the emulator says of a copy of 8 words, with these steps.
  std::string complaint(std::byte* to, const std::byte* from, Offsets<2> step = {4, 4}) {
    LoopPlan<2> plan;
    plan.wrap(8, step);
    try {
      launch(device_, MoveKernel<uint32_t>{8, to, from, 0, plan});
    } catch (const InternalError& error) {
      return error.what();
    }
    return "none";
  }

  Emulator device_;
  DeviceMemory first_{device_, kBytes};
  DeviceMemory second_{device_, kBytes};
};

TEST_F(EmulatorTest, CatchesWhatAGpuWouldFaultOn) {
  const std::array<std::byte, kBytes> on_host{};
  EXPECT_EQ(complaint(second_.data() + 32, first_.data()), "none");
  EXPECT_THAT(complaint(second_.data() + 36, first_.data()), testing::HasSubstr("outside"));
  EXPECT_THAT(complaint(second_.data() + 2, first_.data()), testing::HasSubstr("misaligned"));
  EXPECT_THAT(complaint(second_.data(), on_host.data()), testing::HasSubstr("outside"));
}

TEST_F(EmulatorTest, CatchesRaces) {
  EXPECT_THAT(complaint(second_.data(), first_.data(), {0, 4}),
              testing::HasSubstr("different values"));
  EXPECT_EQ(complaint(second_.data(), first_.data(), {0, 0}), "none");
  EXPECT_THAT(complaint(first_.data(), first_.data() + 28, {4, -4}),
              testing::HasSubstr("reads what another writes"));
}

TEST(EmulatedMemory, AnAtomicRacesOnlyWithReadsOfTheBytesThatItChanges) {
  EmulatedMemory memory;
  std::byte* word = memory.allocate(4);
  memory.begin_launch(2);
  memory.enter_thread(0);
  std::array<uint16_t, 2> expected{0, 0};
  const std::array<uint16_t, 2> desired{0, 7};
  ASSERT_TRUE(memory.exchange(word, expected.data(), desired.data(), 4));
  memory.enter_thread(1);
  uint16_t value = 1;
  memory.read(&value, word, 2);
  EXPECT_EQ(value, 0);
  EXPECT_THROW(memory.read(&value, word + 2, 2), InternalError);
}

TEST(Emulator, OrdersThreadsByItsSeed) {
  // Of 1,000 bad indices, the one reported is that of the thread which ran first.
  const auto first_to_run = [](uint64_t seed) {
    Emulator device(seed);
    std::array<int64_t, 1000> indices{};
    std::iota(indices.begin(), indices.end(), 0);
    const DeviceMemory memory(device, sizeof(indices));
    device.upload(memory.data(), indices.data(), sizeof(indices));
    const FaultRecord record(device);
    PickPlan plan{.index = {memory.data(), false, false, 0, 0}};
    plan.loops.wrap(indices.size(), {sizeof(int64_t), 0});
    launch(device, PickKernel{indices.size(), record.data(), nullptr, plan});
    Fault fault{};
    device.download(&fault, record.data(), sizeof(fault));
    return fault.index;
  };
  std::set<int64_t> blocks;
  std::set<int64_t> threads;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(first_to_run(seed), first_to_run(seed));
    blocks.insert(first_to_run(seed) / kBlockThreads);
    threads.insert(first_to_run(seed) % kBlockThreads);
  }
  EXPECT_GE(blocks.size(), 3);
  EXPECT_GE(threads.size(), 10);
}

}  // namespace
}  // namespace viewsmith::kernels::cuda
