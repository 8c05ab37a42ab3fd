#pragma once

#include <cstdint>

// Dense rows are worked in blocks of kLanes elements, by loops that the compiler vectorizes, and
// what is left by the plain loops. On x86-64 the block functions alone are compiled for AVX2, and
// are called only if the processor has it.
#ifdef __x86_64__
#define VIEWSMITH_VECTORIZED [[gnu::target("avx2,fma,f16c"), gnu::flatten]]
#else
#define VIEWSMITH_VECTORIZED [[gnu::flatten]]
#endif

// No round of the loop below reads what another writes. A program where one does is undefined.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define VIEWSMITH_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
// A block of float32 is four vectors, which -O2 would leave as a loop.
#define VIEWSMITH_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

namespace viewsmith::kernels::cpu {

// One AVX2 register of the narrowest dtype.
inline constexpr int64_t kLanes = 32;

inline constexpr int64_t kCacheLine = 64;

constexpr int64_t whole_blocks(int64_t count) { return count / kLanes * kLanes; }

// Whether a dense row of this length should go to a block function.
inline bool fills_vectors(int64_t count) {
#ifdef __x86_64__
  // Every processor with these two has F16C.
  return count >= kLanes && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return count >= kLanes;
#endif
}

}  // namespace viewsmith::kernels::cpu
