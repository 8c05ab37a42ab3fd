#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/device.h"
#include "kernels/cuda/emulated_memory.h"

namespace viewsmith::kernels::cuda {

// Emulates a GPU on the host, with the same kernel bodies and launches. Blocks run one at a time in
// shuffled order, and so do a block's threads between two barriers. The shuffles follow the seed.
class Emulator final : public Device {
 public:
  explicit Emulator(uint64_t seed = 0) : random_(seed) {}

  // With so few, tensors of a few thousand elements already make the grid stride.
  int multiprocessors() const override { return 1; }

  std::byte* allocate(int64_t bytes) override { return memory_.allocate(bytes); }
  void release(std::byte* memory) noexcept override { memory_.release(memory); }
  void upload(std::byte* to, const void* from, int64_t bytes) override;
  void download(void* to, const std::byte* from, int64_t bytes) override;
  void launch(size_t kernel, const void* body, Geometry geometry) override;
  void synchronize() override {}

 private:
  EmulatedMemory memory_;
  uint64_t random_;
};

}  // namespace viewsmith::kernels::cuda
