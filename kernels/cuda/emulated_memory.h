#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace viewsmith::kernels::cuda {

// The emulator's device memory. It throws InternalError at what a GPU would fault on or get wrong
// only now and then: an access outside every allocation (to host memory, say), a misaligned one,
// and one that races with another thread's write in the same launch.
class EmulatedMemory {
 public:
  std::byte* allocate(int64_t bytes);
  void release(std::byte* memory);

  // For the host's transfers.
  void check_range(const std::byte* address, size_t bytes) { find(address, bytes); }

  // Writes from before this cannot race with what follows.
  void begin_launch(int64_t threads);

  // The accesses that follow are this thread's, counted over the whole grid.
  void enter_thread(int64_t thread) { thread_ = first_thread_ + 1 + thread; }

  void read(void* to, const std::byte* address, size_t bytes);

  // Threads may write the same value to one place.
  void write(std::byte* address, const void* from, size_t bytes);

  bool exchange(std::byte* address, void* expected, const void* desired, size_t bytes);

 private:
  struct alignas(16) Granule {
    std::array<std::byte, 16> bytes;
  };

  struct Allocation {
    std::vector<Granule> granules;
    std::vector<int64_t> writers;  // by byte, the last thread that wrote it
  };

  // The writers of these bytes.
  int64_t* find(const std::byte* address, size_t bytes);
  int64_t* find_aligned(const std::byte* address, size_t bytes);

  bool is_rival(int64_t writer) const { return writer >= first_thread_ && writer != thread_; }

  std::map<uintptr_t, Allocation> allocations_;

  // Threads are numbered on from one launch to the next. The first number stands for all atomics.
  int64_t first_thread_ = 1;
  int64_t next_launch_ = 1;
  int64_t thread_ = 0;
};

}  // namespace viewsmith::kernels::cuda
