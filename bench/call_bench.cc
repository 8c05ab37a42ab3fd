// One dispatched call on a 4x6 tensor, arguments and result included. libtorch/call_bench.cc makes
// the same calls under the same names.

#include <benchmark/benchmark.h>

#include "dispatch/dispatcher.h"

namespace viewsmith::dispatch {
namespace {

template <class Make>
void call(benchmark::State& state, Make make) {
  const Tensor x = invoke<"ones.default">(Dims{4, 6}, DType::Float32);
  const Tensor y = invoke<"ones.default">(Dims{4, 6}, DType::Float32);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(make(x, y));
  }
}

using Given = const Tensor&;

BENCHMARK_CAPTURE(call, slice, [](Given x, Given) { return invoke<"slice.Tensor">(x, 1, 1, 5); });
BENCHMARK_CAPTURE(call, select, [](Given x, Given) { return invoke<"select.int">(x, 0, 2); });
BENCHMARK_CAPTURE(call, transpose, [](Given x, Given) { return invoke<"transpose.int">(x, 0, 1); });
BENCHMARK_CAPTURE(call, view, [](Given x, Given) { return invoke<"view.default">(x, Dims{8, 3}); });
BENCHMARK_CAPTURE(call, add_scalar, [](Given x, Given) { return invoke<"add_.Scalar">(x, 1); });
BENCHMARK_CAPTURE(call, add_tensor, [](Given x, Given y) { return invoke<"add_.Tensor">(x, y); });
BENCHMARK_CAPTURE(call, copy, [](Given x, Given y) { return invoke<"copy_.default">(x, y); });

}  // namespace
}  // namespace viewsmith::dispatch
