#include "core/limits.h"

#include <atomic>

#include "core/errors.h"

namespace viewsmith {
namespace {

std::atomic<int64_t> current_byte_limit{kDefaultByteLimit};

}  // namespace

int64_t byte_limit() { return current_byte_limit.load(std::memory_order_relaxed); }

void set_byte_limit(int64_t bytes) { current_byte_limit.store(bytes, std::memory_order_relaxed); }

void check_byte_limit(int64_t bytes) {
  if (bytes > byte_limit()) {
    fail<LimitError>("needs {} bytes, more than the limit of {}; raise it with --max-bytes", bytes,
                     byte_limit());
  }
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail("size calculation overflowed: {} + {}", a, b);
  }
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail("size calculation overflowed: {} * {}", a, b);
  }
  return product;
}

}  // namespace viewsmith
