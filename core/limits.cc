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

void fail_size_overflow(int64_t a, char operation, int64_t b) {
  fail("size calculation overflowed: {} {} {}", a, operation, b);
}

}  // namespace viewsmith
