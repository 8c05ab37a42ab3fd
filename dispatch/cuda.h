#pragma once

#include <cstdint>
#include <memory>

#include "dispatch/tensor.h"
#include "kernels/cuda/device.h"

namespace viewsmith::dispatch {

// Until the scope ends, this thread's calls run on the CUDA backend, and new tensors are on
// `device`: kernels::cuda::gpu() or an emulator. The device must outlive those tensors.
class CudaScope {
 public:
  explicit CudaScope(kernels::cuda::Device& device);
  ~CudaScope();
  CudaScope(const CudaScope&) = delete;
  CudaScope& operator=(const CudaScope&) = delete;

 private:
  kernels::cuda::Device* outer_;
  IncludeKey key_{Key::CUDA};
};

// On the scope's device. Its data() is a device address.
std::shared_ptr<Storage> make_cuda_storage(int64_t bytes);

// Of a storage that make_cuda_storage() made.
kernels::cuda::Device& device_of(Storage& storage);

}  // namespace viewsmith::dispatch
