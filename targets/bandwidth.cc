#include "targets/bandwidth.h"

#include <chrono>

#include "core/errors.h"
#include "dispatch/cuda.h"
#include "dispatch/dispatcher.h"
#include "kernels/cuda/emulator.h"
#include "targets/cuda_targets.h"

namespace viewsmith {
namespace {

Bandwidth measure_case(kernels::cuda::Device& device, int64_t side, int calls, bool adds,
                       bool transposed) {
  using dispatch::invoke;
  using dispatch::Tensor;
  const Tensor numbers = invoke<"remainder.Scalar">(invoke<"arange.default">(side * side), 113);
  const Tensor grid =
      invoke<"_to_copy.default">(invoke<"view.default">(numbers, Dims{side, side}), DType::Float32);
  const Tensor source = transposed ? invoke<"t.default">(grid) : grid;
  const Tensor self = invoke<"zeros.default">(Dims{side, side}, DType::Float32);
  const auto run = [&](int times) {
    for (int i = 0; i < times; ++i) {
      adds ? invoke<"add_.Tensor">(self, source) : invoke<"copy_.default">(self, source);
    }
    device.synchronize();
  };
  run(1);
  const auto start = std::chrono::steady_clock::now();
  run(calls);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;

  const std::string name =
      text("{} {}", transposed ? "transposed" : "dense", adds ? "add_" : "copy_");
  const Tensor expected = invoke<"mul.Scalar">(source, adds ? calls + 1 : 1);
  if (dispatch::count_nonzero(invoke<"ne.Tensor">(self, expected)) != 0) {
    fail<TargetError>("{} gave a wrong result", name);
  }
  const auto bytes = static_cast<double>((adds ? 3 : 2) * side * side * item_size(DType::Float32));
  return {name, 1e-9 * bytes * calls / spent.count()};
}

}  // namespace

std::vector<Bandwidth> measure_bandwidth(int64_t side, int calls, bool emulated) {
  kernels::cuda::Emulator emulator;
  kernels::cuda::Device& device = emulated ? emulator : require_gpu();
  const dispatch::CudaScope scope(device);
  std::vector<Bandwidth> results;
  for (const bool adds : {false, true}) {
    for (const bool transposed : {false, true}) {
      results.push_back(measure_case(device, side, calls, adds, transposed));
    }
  }
  return results;
}

}  // namespace viewsmith
