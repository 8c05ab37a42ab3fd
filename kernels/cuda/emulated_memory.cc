#include "kernels/cuda/emulated_memory.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "kernels/loop_plan.h"

namespace viewsmith::kernels::cuda {

std::byte* EmulatedMemory::allocate(int64_t bytes) {
  Allocation allocation{std::vector<Granule>(divide_up(bytes, sizeof(Granule))),
                        std::vector<int64_t>(bytes)};
  auto* memory = reinterpret_cast<std::byte*>(allocation.granules.data());
  allocations_.emplace(reinterpret_cast<uintptr_t>(memory), std::move(allocation));
  return memory;
}

void EmulatedMemory::release(std::byte* memory) {
  allocations_.erase(reinterpret_cast<uintptr_t>(memory));
}

void EmulatedMemory::begin_launch(int64_t threads) {
  first_thread_ = next_launch_;
  next_launch_ += 1 + threads;
}

int64_t* EmulatedMemory::find(const std::byte* address, size_t bytes) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  auto found = allocations_.upper_bound(place);
  if (found != allocations_.begin()) {
    auto& [start, allocation] = *--found;
    if (place - start + bytes <= allocation.writers.size()) {
      return allocation.writers.data() + (place - start);
    }
  }
  fail<InternalError>("CUDA emulation: an access of {} bytes lies outside device memory", bytes);
}

int64_t* EmulatedMemory::find_aligned(const std::byte* address, size_t bytes) {
  if ((reinterpret_cast<uintptr_t>(address) & (bytes - 1)) != 0) {
    fail<InternalError>("CUDA emulation: an access of {} bytes is misaligned", bytes);
  }
  return find(address, bytes);
}

void EmulatedMemory::read(void* to, const std::byte* address, size_t bytes) {
  const int64_t* writers = find_aligned(address, bytes);
  ensure(std::none_of(writers, writers + bytes, [this](int64_t each) { return is_rival(each); }),
         "CUDA emulation: a thread reads what another writes in the same launch");
  std::memcpy(to, address, bytes);
}

void EmulatedMemory::write(std::byte* address, const void* from, size_t bytes) {
  int64_t* writers = find_aligned(address, bytes);
  for (size_t i = 0; i < bytes; ++i) {
    const std::byte value = static_cast<const std::byte*>(from)[i];
    ensure(!is_rival(writers[i]) || address[i] == value,
           "CUDA emulation: two threads write different values to one place");
    address[i] = value;
    writers[i] = thread_;
  }
}

bool EmulatedMemory::exchange(std::byte* address, void* expected, const void* desired,
                              size_t bytes) {
  int64_t* writers = find_aligned(address, bytes);
  for (size_t i = 0; i < bytes; ++i) {
    ensure(!is_rival(writers[i]) || writers[i] == first_thread_,
           "CUDA emulation: an atomic access races with a plain write");
  }
  if (std::memcmp(address, expected, bytes) != 0) {
    std::memcpy(expected, address, bytes);
    return false;
  }
  // A narrow element's neighbours in the word stay as they are, so others may read them.
  for (size_t i = 0; i < bytes; ++i) {
    const std::byte value = static_cast<const std::byte*>(desired)[i];
    writers[i] = address[i] == value ? writers[i] : first_thread_;
    address[i] = value;
  }
  return true;
}

}  // namespace viewsmith::kernels::cuda
