#pragma once

#include <cstddef>
#include <memory>

namespace viewsmith::kernels::cpu {

// For the bytes of tensors. A large block starts on a cache line, so that no vector access
// straddles two, and a huge one asks for huge pages. For small ones that would cost more than it
// saves.
class Allocator {
 public:
  using value_type = std::byte;

  template <class>
  struct rebind {
    using other = Allocator;
  };

  static std::byte* allocate(size_t bytes) {
    return bytes < kLargeBytes ? std::allocator<std::byte>().allocate(bytes)
                               : allocate_large(bytes);
  }

  static void deallocate(std::byte* block, size_t bytes) {
    if (bytes < kLargeBytes) {
      std::allocator<std::byte>().deallocate(block, bytes);
    } else {
      deallocate_large(block);
    }
  }

  bool operator==(const Allocator&) const = default;

 private:
  static constexpr size_t kLargeBytes = 4096;

  static std::byte* allocate_large(size_t bytes);
  static void deallocate_large(void* block);
};

}  // namespace viewsmith::kernels::cpu
