#include "kernels/cpu/allocator.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "kernels/cpu/vectors.h"

namespace viewsmith::kernels::cpu {

std::byte* Allocator::allocate_large(size_t bytes) {
  auto* block = static_cast<std::byte*>(operator new(bytes, std::align_val_t{kCacheLine}));
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes >= 2 * kHugePage) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(block) % kHugePage;
    // Only a hint, so a refusal changes nothing.
    madvise(block + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return block;
}

void Allocator::deallocate_large(void* block) {
  operator delete(block, std::align_val_t{kCacheLine});
}

}  // namespace viewsmith::kernels::cpu
