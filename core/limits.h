#pragma once

#include <cstdint>

namespace viewsmith {

inline constexpr int kMaxRank = 32;
inline constexpr int kMaxNesting = 64;
inline constexpr int64_t kMaxStatements = 4'000'000;
inline constexpr int64_t kMaxFunctions = 4096;
inline constexpr int kMaxCallDepth = 16;
inline constexpr int64_t kMaxForwardCalls = 64;
inline constexpr int64_t kMaxRounds = 4096;  // of a loop, with those of the loops within it
inline constexpr int64_t kMaxFileBytes = int64_t{512} << 20;
inline constexpr int64_t kMaxListLength = 1'000'000;
inline constexpr int64_t kDefaultByteLimit = int64_t{1} << 30;

// Process-wide. Bounds the bytes that a run holds at once, and those that one call walks over.
int64_t byte_limit();
void set_byte_limit(int64_t bytes);

// Throws ByteLimitError.
void check_byte_limit(int64_t bytes);

// Ends the process where the machine has run out of memory or threads, and nothing can be thrown.
// The status is 3, or the one that a child process has agreed on with its parent.
[[noreturn]] void exit_exhausted();
void set_exhausted_status(int status);

[[noreturn]] void fail_size_overflow(int64_t a, char operation, int64_t b);

// Size arithmetic. These throw EagerError on overflow, as PyTorch does.
inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail_size_overflow(a, '+', b);
  }
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail_size_overflow(a, '*', b);
  }
  return product;
}

}  // namespace viewsmith
