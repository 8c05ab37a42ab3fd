// All that nvcc compiles: an entry point for each kernel body, and the calls to the CUDA runtime.

#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <utility>

#include "kernels/cuda/device.h"
#include "kernels/cuda/kernel_list.h"

namespace viewsmith::kernels::cuda {
namespace {

struct GpuBlock {
  __device__ int index() const { return static_cast<int>(blockIdx.x); }
  __device__ int blocks() const { return static_cast<int>(gridDim.x); }
  __device__ int threads() const { return static_cast<int>(blockDim.x); }

  template <class Work>
  __device__ void phase(Work work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }
};

// As a grid constant, a body's plans are indexed where they are and not copied to each thread.
template <class Body>
__global__ void __launch_bounds__(kBlockThreads) entry(const __grid_constant__ Body body) {
  const GpuBlock block;
  if constexpr (Tiled<Body>) {
    __shared__ typename Body::Shared shared;
    run_block(body, block, shared);
  } else {
    run_block(body, block);
  }
}

template <class... Bodies>
std::array<const void*, sizeof...(Bodies)> entries_of(KernelList<Bodies...> /*kernels*/) {
  return {reinterpret_cast<const void*>(&entry<Bodies>)...};
}

std::string describe(const char* call, cudaError_t status) {
  return std::string(call) + " gave " + cudaGetErrorName(status) + " (" +
         cudaGetErrorString(status) + ")";
}

void check_setup(cudaError_t status, const char* call) {
  if (status == cudaErrorInsufficientDriver) {
    throw DeviceError("no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                      " is installed: " + describe(call, status));
  }
  if (status != cudaSuccess) {
    throw DeviceError(describe(call, status));
  }
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) {
    return;
  }
  // After a kernel has faulted, every call of this process fails. That is a crash of the target.
  if (cudaDeviceSynchronize() != cudaSuccess) {
    std::fprintf(stderr, "viewsmith: a CUDA kernel failed: %s\n", describe(call, status).c_str());
    std::abort();
  }
  if (status == cudaErrorMemoryAllocation) {
    throw std::bad_alloc();
  }
  throw DeviceError(describe(call, status));
}

class Gpu final : public Device {
 public:
  Gpu() {
    int devices = 0;
    check_setup(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
    check_setup(cudaSetDevice(0), "cudaSetDevice");
    check_setup(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, 0),
                "cudaDeviceGetAttribute");
    // This fails on a GPU that is older than any the kernels were compiled for.
    cudaFuncAttributes attributes;
    check_setup(cudaFuncGetAttributes(&attributes, entries_.front()), "cudaFuncGetAttributes");
  }

  int multiprocessors() const override { return multiprocessors_; }

  std::byte* allocate(int64_t bytes) override {
    check(std::exchange(failed_release_, cudaSuccess), "cudaFree");
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    check(cudaMemset(memory, 0, bytes), "cudaMemset");
    return static_cast<std::byte*>(memory);
  }

  // cudaFree waits for the kernels that may still use the memory.
  void release(std::byte* memory) noexcept override {
    if (const cudaError_t status = cudaFree(memory); status != cudaSuccess) {
      failed_release_ = status;
    }
  }

  void upload(std::byte* to, const void* from, int64_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  }

  void download(void* to, const std::byte* from, int64_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy");
  }

  void launch(size_t kernel, const void* body, Geometry geometry) override {
    void* argument = const_cast<void*>(body);
    check(cudaLaunchKernel(entries_.at(kernel), dim3(geometry.blocks), dim3(geometry.threads),
                           &argument, 0, nullptr),
          "cudaLaunchKernel");
  }

  void synchronize() override {
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    check(std::exchange(failed_release_, cudaSuccess), "cudaFree");
  }

 private:
  decltype(entries_of(Kernels{})) entries_ = entries_of(Kernels{});
  int multiprocessors_ = 0;
  cudaError_t failed_release_ = cudaSuccess;  // a destructor cannot throw, so the next call does
};

}  // namespace

Device& gpu() {
  static Gpu device;
  return device;
}

}  // namespace viewsmith::kernels::cuda
