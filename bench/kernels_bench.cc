// The CPU kernels on 4M elements, called through the dispatcher. The argument is the number of
// threads. comparisons/kernels.py runs the same cases in PyTorch.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <functional>
#include <limits>
#include <vector>

#include "dispatch/dispatcher.h"
#include "kernels/cpu/threads.h"

namespace viewsmith {
namespace {

using dispatch::invoke;
using dispatch::Tensor;

constexpr int64_t kSide = 2048;
constexpr int64_t kElements = kSide * kSide;

using Work = std::function<void()>;

Tensor ones(const Dims& size, DType dtype = DType::Float32) {
  return invoke<"ones.default">(size, dtype);
}

Tensor square(DType dtype = DType::Float32) { return ones({kSide, kSide}, dtype); }

Tensor every_other_column() {
  return invoke<"slice.Tensor">(ones({kSide, 2 * kSide}), 1, 0, 2 * kSide, 2);
}

// Each place below `count` once, far from the one before.
Tensor scattered(int64_t count) {
  const Tensor multiples = invoke<"mul.Scalar">(invoke<"arange.default">(count), 1'000'003);
  return invoke<"remainder.Scalar">(multiples, count);
}

Work add(const Tensor& self, const Tensor& other) {
  return [=] { invoke<"add_.Tensor">(self, other); };
}

Work copy(const Tensor& self, const Tensor& source) {
  return [=] { invoke<"copy_.default">(self, source); };
}

Work slice_scatter(const Tensor& self, const Tensor& source) {
  return [=] { invoke<"slice_scatter.default">(self, source, 1, kSide / 4, 3 * kSide / 4); };
}

Work index_put(const Tensor& self, const Tensor& values, bool accumulate) {
  const dispatch::Tensors indices{scattered(self.size()[0])};
  return [=] { invoke<"index_put_.default">(self, indices, values, accumulate); };
}

Work sum(const Tensor& self, const Dims& dims) {
  return [=] { invoke<"sum.dim_IntList">(self, dims); };
}

struct Case {
  const char* name;
  Work (*prepare)();
  int calls = 60;  // it takes dozens to settle into the last cache
};

const std::vector<Case> kCases{
    {"add_ contiguous", [] { return add(square(), square()); }},
    {"add_ strided", [] { return add(every_other_column(), every_other_column()); }},
    {"add_ broadcast row", [] { return add(square(), ones({kSide})); }},
    {"add_ broadcast column", [] { return add(square(), ones({kSide, 1})); }},
    {"copy_ float32 to float64", [] { return copy(square(DType::Float64), square()); }},
    {"copy_ float32 to float16", [] { return copy(square(DType::Float16), square()); }},
    {"copy_ int32 to float32", [] { return copy(square(), square(DType::Int32)); }},
    {"copy_ transposed", [] { return copy(square(), invoke<"t.default">(square())); }},
    {"slice_scatter", [] { return slice_scatter(square(), ones({kSide, kSide / 2})); }},
    {"index_put_ rows", [] { return index_put(square(), square(), false); }},
    {"index_put_ elements", [] { return index_put(ones({kElements}), ones({kElements}), false); },
     2},
    {"index_put_ accumulate", [] { return index_put(ones({kElements}), ones({kElements}), true); },
     2},
    {"sum all", [] { return sum(square(), {0, 1}); }},
    {"sum rows", [] { return sum(square(), {1}); }},
    {"sum columns", [] { return sum(square(), {0}); }},
};

// Processor time for one thread, and the wall clock for more.
double now(int threads) {
  timespec time{};
  clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

// The counter `best` is the fastest call in seconds, which other work on the machine affects least.
void measure(benchmark::State& state, const Case& each) {
  const auto threads = static_cast<int>(state.range(0));
  kernels::cpu::set_thread_limit(threads);
  const Work work = each.prepare();
  double best = std::numeric_limits<double>::infinity();
  while (state.KeepRunning()) {
    const double start = now(threads);
    work();
    best = std::min(best, now(threads) - start);
  }
  state.counters["best"] = best;
}

}  // namespace
}  // namespace viewsmith

int main(int argc, char** argv) {
  for (const viewsmith::Case& each : viewsmith::kCases) {
    benchmark::RegisterBenchmark(each.name, viewsmith::measure, each)
        ->DenseRange(1, 2)
        ->Iterations(each.calls)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
