#pragma once

#include <cstdint>

#include "kernels/host_device.h"

// How kernel bodies are written, so that a GPU and the emulator can both run them.
//
// A body is a struct of plain data, which is the kernel's argument. Its work is `count` items, and
// the grid strides over them. There are two kinds:
//
// - `element(i)`: an item is one thread's work.
// - `tile(block, shared, i)`: an item is one block's work, with kBlockThreads threads and a
//   `Shared` in shared memory. The body is a series of `block.phase(work)`, each of which runs
//   `work(thread)` in every thread and ends in a barrier. A thread carries nothing of its own from
//   one phase to the next, and code between phases touches no memory.
namespace viewsmith::kernels::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;

template <class Body>
concept Tiled = requires { typename Body::Shared; };

template <Tiled Body, class Block>
VIEWSMITH_HOST_DEVICE void run_block(const Body& body, Block& block,
                                     typename Body::Shared& shared) {
  for (int64_t item = block.index(); item < body.count; item += block.blocks()) {
    body.tile(block, shared, item);
  }
}

template <class Body, class Block>
VIEWSMITH_HOST_DEVICE void run_block(const Body& body, Block& block) {
  const int64_t first = int64_t{block.index()} * block.threads();
  const int64_t stride = int64_t{block.blocks()} * block.threads();
  block.phase([&](int thread) {
    VIEWSMITH_ROLLED
    for (int64_t item = first + thread; item < body.count; item += stride) {
      body.element(item);
    }
  });
}

}  // namespace viewsmith::kernels::cuda
