// The calls of ../call_bench.cc in libtorch. compare.py compiles it; the build does not.

#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <benchmark/benchmark.h>

namespace {

template <class Make>
void call(benchmark::State& state, Make make) {
  const at::Tensor x = at::ones({4, 6});
  const at::Tensor y = at::ones({4, 6});
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(make(x, y));
  }
}

using Given = const at::Tensor&;

BENCHMARK_CAPTURE(call, slice, [](Given x, Given) { return x.slice(1, 1, 5); });
BENCHMARK_CAPTURE(call, select, [](Given x, Given) { return x.select(0, 2); });
BENCHMARK_CAPTURE(call, transpose, [](Given x, Given) { return x.transpose(0, 1); });
BENCHMARK_CAPTURE(call, view, [](Given x, Given) { return x.view({8, 3}); });
BENCHMARK_CAPTURE(call, add_scalar, [](Given x, Given) { return &x.add_(1); });
BENCHMARK_CAPTURE(call, add_tensor, [](Given x, Given y) { return &x.add_(y); });
BENCHMARK_CAPTURE(call, copy, [](Given x, Given y) { return &x.copy_(y); });

}  // namespace
