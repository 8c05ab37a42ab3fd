#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace viewsmith::kernels::cuda {

// The device cannot be used. Never the fault of a program.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Geometry {
  int blocks;
  int threads;
};

// What the kernels need of the CUDA runtime. A GPU provides it, and so does the emulator. Calls
// take effect in the order in which they are made.
class Device {
 public:
  virtual ~Device() = default;

  virtual int multiprocessors() const = 0;

  // Zeroed, and aligned to 16 bytes.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void release(std::byte* memory) noexcept = 0;

  virtual void upload(std::byte* to, const void* from, int64_t bytes) = 0;
  virtual void download(void* to, const std::byte* from, int64_t bytes) = 0;

  // `kernel` is a position in `Kernels`, and `body` points to an object of that type.
  virtual void launch(size_t kernel, const void* body, Geometry geometry) = 0;

  // Waits for all that was launched.
  virtual void synchronize() = 0;
};

// An allocation, which its device must outlive. Null if it has no bytes.
class DeviceMemory {
 public:
  // An atomic access to a narrow element touches the whole word around it.
  static constexpr int64_t kWordBytes = 4;

  DeviceMemory(Device& device, int64_t bytes)
      : device_(device),
        data_(bytes == 0 ? nullptr
                         : device.allocate((bytes + kWordBytes - 1) / kWordBytes * kWordBytes)) {}
  ~DeviceMemory() {
    if (data_ != nullptr) {
      device_.release(data_);
    }
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  std::byte* data() const { return data_; }

 private:
  Device& device_;
  std::byte* data_;
};

// The first GPU. Throws DeviceError with the reason if there is none that can run the kernels. A
// process that has called this cannot use CUDA in its forks.
Device& gpu();

}  // namespace viewsmith::kernels::cuda
