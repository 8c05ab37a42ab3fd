#pragma once

#include <cstdint>
#include <functional>

// Shares large loops among OpenMP's threads. A build without OpenMP runs them on one.
namespace viewsmith::kernels::cpu {

struct Range {
  int64_t begin;
  int64_t end;
};

// A thread is not worth waking for less.
inline constexpr int64_t kElementsPerThread = 16384;

// The most threads that a loop uses. It starts as OMP_NUM_THREADS, or else the number of cores.
int thread_limit();
void set_thread_limit(int threads);

// Cuts [0, count) into at most `most_parts` ranges. Of their errors, the first range's is thrown.
void share_out(int64_t count, int64_t most_parts, const std::function<void(Range)>& work);

// Calls `work` on ranges that make up [0, count), where each item costs `weight` elements.
template <class Work>
void in_parallel(int64_t count, int64_t weight, Work work) {
  const int64_t most_parts = count * weight / kElementsPerThread;
  if (most_parts < 2) {
    work(Range{0, count});
  } else {
    share_out(count, most_parts, std::ref(work));
  }
}

}  // namespace viewsmith::kernels::cpu
