#include "targets/cuda_targets.h"

#include <string>
#include <utility>

#include "core/errors.h"
#include "dispatch/cuda.h"
#include "dispatch/run.h"
#include "kernels/cuda/emulator.h"
#include "targets/isolation/isolate.h"

namespace viewsmith {
namespace {

// The first program also waits for the driver to start, and perhaps to compile the kernels.
constexpr double kGpuTimeoutSeconds = 120;

class OwnProcessTarget final : public Target {
 public:
  explicit OwnProcessTarget(std::shared_ptr<Target> isolated) : isolated_(std::move(isolated)) {}

  std::string name() const override { return isolated_->name(); }
  const Contract& contract() const override { return isolated_->contract(); }
  Outcome run(const Program& program) override { return isolated_->run(program); }
  bool is_external() const override { return true; }

 private:
  std::shared_ptr<Target> isolated_;
};

}  // namespace

kernels::cuda::Device& require_gpu() {
  try {
    return kernels::cuda::gpu();
  } catch (const kernels::cuda::DeviceError& error) {
    fail<TargetError>(
        "`cuda` has no device to run on: {}\n"
        "`--target cuda-emulated` runs the same kernels on the host",
        error.what());
  }
}

Observation run_on_gpu(const Program& program) {
  kernels::cuda::Device& device = require_gpu();
  try {
    const dispatch::CudaScope scope(device);
    Observation observation = dispatch::run_program(program);
    // A kernel whose result nothing reads must still answer for its faults now.
    device.synchronize();
    return observation;
  } catch (const kernels::cuda::DeviceError& error) {
    fail<TargetError>("the GPU failed: {}", error.what());
  }
}

// Each program starts from the same seed, so a failure repeats.
Observation run_on_emulator(const Program& program) {
  kernels::cuda::Emulator emulator;
  const dispatch::CudaScope scope(emulator);
  return dispatch::run_program(program);
}

std::unique_ptr<Target> in_own_process(std::unique_ptr<Target> target, double timeout_seconds) {
  return std::make_unique<OwnProcessTarget>(
      isolate(std::move(target), timeout_seconds > 0 ? timeout_seconds : kGpuTimeoutSeconds));
}

}  // namespace viewsmith
