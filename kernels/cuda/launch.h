#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device.h"
#include "kernels/cuda/kernel_list.h"
#include "kernels/loop_plan.h"

// Launch geometry, for a GPU and the emulator alike.
namespace viewsmith::kernels::cuda {

// Twice what a multiprocessor holds at once. Beyond that, the grid strides.
inline constexpr int kBlocksPerMultiprocessor = 16;

inline constexpr size_t kMostArgumentBytes = 4096;

inline int64_t most_blocks(const Device& device) {
  return int64_t{device.multiprocessors()} * kBlocksPerMultiprocessor;
}

template <class Body>
void launch(Device& device, const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body> && sizeof(Body) <= kMostArgumentBytes);
  if (body.count == 0) {
    return;
  }
  const int64_t threads = Tiled<Body> || body.count > kBlockThreads
                              ? kBlockThreads
                              : divide_up(body.count, kWarpThreads) * kWarpThreads;
  const int64_t blocks = Tiled<Body> ? body.count : divide_up(body.count, threads);
  device.launch(Kernels::position_of<Body>(), &body,
                {.blocks = static_cast<int>(std::min(blocks, most_blocks(device))),
                 .threads = static_cast<int>(threads)});
}

// Whether the rows of one of the plan's tensors, which starts at `data`, can be walked in Packs.
template <size_t kTensors>
bool rows_are_packed(const LoopPlan<kTensors>& plan, size_t tensor, const std::byte* data,
                     int64_t item_bytes) {
  auto addresses = reinterpret_cast<uintptr_t>(data);
  for (int level = 1; level < plan.depth(); ++level) {
    addresses |= static_cast<uintptr_t>(plan.loop(level).step[tensor]);
  }
  return plan.row().step[tensor] == item_bytes && addresses % sizeof(Pack) == 0;
}

// Where the kernels of one loop report an error.
class FaultRecord {
 public:
  explicit FaultRecord(Device& device) : device_(device), memory_(device, sizeof(Fault)) {}

  std::byte* data() const { return memory_.data(); }

  // Waits for the kernels, and throws EagerError if one has reported.
  void check() const;

 private:
  Device& device_;
  DeviceMemory memory_;
};

}  // namespace viewsmith::kernels::cuda
