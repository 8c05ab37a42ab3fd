#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "kernels/cast.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/cuda/emulator.h"

namespace viewsmith::kernels {

using Values = std::vector<double>;

// A tensor with gaps between its elements and its first dimension the fastest, so that no loop can
// get by on assuming that it is contiguous.
struct TestTensor {
  Layout layout;
  std::vector<std::byte> bytes;

  TestTensor(DType dtype, const Dims& size, const Values& values = {})
      : layout{dtype, size, {}, 1} {
    int64_t stride = 2;
    for (const int64_t length : size) {
      layout.stride.push_back(stride);
      stride *= length;
    }
    bytes.assign((stride + 1) * item_size(dtype), std::byte{0x5a});
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      with_type(dtype, [&]<class T>(T) { store(address(i), cast<T>(values[i])); });
    }
  }

  std::byte* address(int64_t position) {
    int64_t element = layout.offset;
    for (int64_t dim = layout.rank() - 1; dim >= 0; --dim) {
      element += position % layout.size[dim] * layout.stride[dim];
      position /= layout.size[dim];
    }
    return &bytes[element * item_size(layout.dtype)];
  }

  Values values() {
    Values all;
    for (int64_t i = 0; i < layout.numel(); ++i) {
      all.push_back(
          with_type(layout.dtype, [&]<class T>(T) { return cast<double>(load<T>(address(i))); }));
    }
    return all;
  }
};

// In all of these, slot 0 is the destination, which is returned.

inline TestTensor after_cpu(const loops::Loop& loop, std::vector<TestTensor> tensors) {
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (TestTensor& tensor : tensors) {
    buffers.push_back({tensor.bytes.data(), &tensor.layout});
  }
  cpu::run({0, loop}, buffers);
  return tensors[0];
}

inline TestTensor after_device(cuda::Device& device, const loops::Loop& loop,
                               std::vector<TestTensor> tensors) {
  std::deque<cuda::DeviceMemory> memories;
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (TestTensor& tensor : tensors) {
    std::byte* data = memories.emplace_back(device, std::ssize(tensor.bytes)).data();
    device.upload(data, tensor.bytes.data(), std::ssize(tensor.bytes));
    buffers.push_back({data, &tensor.layout});
  }
  cuda::run(device, {0, loop}, buffers);
  device.download(tensors[0].bytes.data(), buffers[0].storage, std::ssize(tensors[0].bytes));
  return tensors[0];
}

inline TestTensor after_emulator(const loops::Loop& loop, std::vector<TestTensor> tensors) {
  cuda::Emulator device;
  return after_device(device, loop, std::move(tensors));
}

inline TestTensor after_gpu(const loops::Loop& loop, std::vector<TestTensor> tensors) {
  return after_device(cuda::gpu(), loop, std::move(tensors));
}

// Where there is one, the tests of the emulator also run on it.
inline bool has_gpu() {
  try {
    cuda::gpu();
    return true;
  } catch (const cuda::DeviceError&) {
    return false;
  }
}

}  // namespace viewsmith::kernels
