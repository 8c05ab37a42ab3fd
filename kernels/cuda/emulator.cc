#include "kernels/cuda/emulator.h"

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "core/errors.h"
#include "kernels/cuda/kernel_list.h"

namespace viewsmith::kernels::cuda {
namespace {

// That of the launch under way.
thread_local EmulatedMemory* launched_memory = nullptr;

// Fills `order` with the numbers below its size.
void shuffle_numbers(std::span<int> order, uint64_t& random) {
  for (size_t i = 0; i < order.size(); ++i) {
    random = (random * 6364136223846793005U) + 1442695040888963407U;
    const size_t place = ((random >> 32) * (i + 1)) >> 32;
    order[i] = place == i ? 0 : order[place];
    order[place] = static_cast<int>(i);
  }
}

class EmulatedBlock {
 public:
  EmulatedBlock(int index, Geometry geometry, uint64_t& random)
      : index_(index), geometry_(geometry), random_(random) {}

  int index() const { return index_; }
  int blocks() const { return geometry_.blocks; }
  int threads() const { return geometry_.threads; }

  template <class Work>
  void phase(Work work) {
    std::array<int, kBlockThreads> room;
    const std::span<int> order(room.data(), threads());
    shuffle_numbers(order, random_);
    for (const int thread : order) {
      launched_memory->enter_thread((int64_t{index_} * threads()) + thread);
      work(thread);
    }
  }

 private:
  int index_;
  Geometry geometry_;
  uint64_t& random_;
};

template <class Body>
void emulate_block(const void* body, EmulatedBlock& block) {
  if constexpr (Tiled<Body>) {
    // A block's shared memory starts as whatever was left there.
    typename Body::Shared shared;
    std::memset(&shared, 0x01, sizeof(shared));
    run_block(*static_cast<const Body*>(body), block, shared);
  } else {
    run_block(*static_cast<const Body*>(body), block);
  }
}

template <class... Bodies>
constexpr auto emulations_of(KernelList<Bodies...> /*kernels*/) {
  return std::array{&emulate_block<Bodies>...};
}

}  // namespace

void emulate_read(void* to, const std::byte* address, size_t bytes) {
  launched_memory->read(to, address, bytes);
}

void emulate_write(std::byte* address, const void* from, size_t bytes) {
  launched_memory->write(address, from, bytes);
}

bool emulate_exchange(std::byte* address, void* expected, const void* desired, size_t bytes) {
  return launched_memory->exchange(address, expected, desired, bytes);
}

void Emulator::upload(std::byte* to, const void* from, int64_t bytes) {
  memory_.check_range(to, bytes);
  std::memcpy(to, from, bytes);
}

void Emulator::download(void* to, const std::byte* from, int64_t bytes) {
  memory_.check_range(from, bytes);
  std::memcpy(to, from, bytes);
}

void Emulator::launch(size_t kernel, const void* body, Geometry geometry) {
  static constexpr auto kEmulations = emulations_of(Kernels{});
  ensure(geometry.blocks > 0 && geometry.threads > 0 && geometry.threads <= kBlockThreads,
         "CUDA emulation: a launch has an invalid geometry");
  launched_memory = &memory_;
  memory_.begin_launch(int64_t{geometry.blocks} * geometry.threads);
  std::vector<int> order(geometry.blocks);
  shuffle_numbers(order, random_);
  for (const int index : order) {
    EmulatedBlock block(index, geometry, random_);
    kEmulations.at(kernel)(body, block);
  }
}

}  // namespace viewsmith::kernels::cuda
