#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/arithmetic.h"
#include "kernels/cast.h"
#include "kernels/host_device.h"

// The only ways in which a kernel touches device memory. On the host they go through the emulator,
// which checks each access.
namespace viewsmith::kernels::cuda {

// The widest access that a thread can make.
struct alignas(16) Pack {
  std::array<uint32_t, 4> words;
};

// In emulator.cc.
void emulate_read(void* to, const std::byte* address, size_t bytes);
void emulate_write(std::byte* address, const void* from, size_t bytes);
bool emulate_exchange(std::byte* address, void* expected, const void* desired, size_t bytes);

// The address is aligned to the size of T, here and below.
template <class T>
VIEWSMITH_HOST_DEVICE T read(const std::byte* address) {
  if constexpr (std::same_as<T, bool>) {
    return read<uint8_t>(address) != 0;
  } else {
#ifdef __CUDA_ARCH__
    if constexpr (std::same_as<T, Pack>) {
      const uint4 wide = *reinterpret_cast<const uint4*>(address);
      return {{wide.x, wide.y, wide.z, wide.w}};
    } else {
      return *reinterpret_cast<const T*>(address);
    }
#else
    T value;
    emulate_read(&value, address, sizeof(T));
    return value;
#endif
  }
}

template <class T>
VIEWSMITH_HOST_DEVICE void write(std::byte* address, T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, Pack>) {
    *reinterpret_cast<uint4*>(address) = {value.words[0], value.words[1], value.words[2],
                                          value.words[3]};
  } else {
    *reinterpret_cast<T*>(address) = value;
  }
#else
  emulate_write(address, &value, sizeof(T));
#endif
}

// Atomically stores `desired` if the word holds `expected`. Else puts what it holds in `expected`.
template <class Word>
VIEWSMITH_HOST_DEVICE bool exchange(std::byte* address, Word& expected, Word desired) {
#ifdef __CUDA_ARCH__
  using Native = std::conditional_t<sizeof(Word) == 4, unsigned int, unsigned long long>;
  const Word guess = expected;
  expected = atomicCAS(reinterpret_cast<Native*>(address), Native{guess}, Native{desired});
  return expected == guess;
#else
  return emulate_exchange(address, &expected, &desired, sizeof(Word));
#endif
}

template <class T>
VIEWSMITH_HOST_DEVICE T from_bits(BitsOf<T> bits) {
  if constexpr (std::same_as<T, bool>) {
    return bits != 0;
  } else {
    return std::bit_cast<T>(bits);
  }
}

// Atomically replaces the T at `address` by `change(old)`. This serves every dtype, and unlike
// atomicAdd it keeps subnormal floats.
template <class T, class Change>
VIEWSMITH_HOST_DEVICE void update(std::byte* address, Change change) {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  const auto skipped = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
  const auto shift = static_cast<int>(8 * skipped);
  const Word mask = Word{static_cast<BitsOf<T>>(~Word{0})} << shift;
  Word old = 0;
  Word changed = 0;
  do {
    const T value = from_bits<T>(static_cast<BitsOf<T>>(old >> shift));
    changed = (old & ~mask) | (Word{std::bit_cast<BitsOf<T>>(change(value))} << shift);
  } while (!exchange(address - skipped, old, changed));
}

// Rounds a float to `dtype` if that is a 16-bit one. Any other value stays as it is.
template <class T>
VIEWSMITH_HOST_DEVICE T narrowed(T value, DType dtype) {
  if constexpr (std::same_as<T, float>) {
    if (dtype == DType::Float16) {
      return round_to<Half>(value);
    }
    return dtype == DType::BFloat16 ? round_to<BFloat16>(value) : value;
  } else {
    return value;
  }
}

template <class T>
VIEWSMITH_OUTLINED VIEWSMITH_HOST_DEVICE T read_and_cast(const std::byte* address, DType dtype) {
  return with_type(dtype, [=]<class From>(From) { return cast<T>(read<From>(address)); });
}

template <class T>
VIEWSMITH_OUTLINED VIEWSMITH_HOST_DEVICE void cast_and_write(std::byte* address, DType dtype,
                                                             T value) {
  with_type(dtype, [=]<class To>(To) { write(address, cast<To>(value)); });
}

// Kernels are compiled for each wide type T, and cast what they load and store.
template <class T>
VIEWSMITH_HOST_DEVICE T read_as(const std::byte* address, DType dtype) {
  return dtype == kDTypeOf<T> ? read<T>(address) : read_and_cast<T>(address, dtype);
}

template <class T>
VIEWSMITH_HOST_DEVICE void write_as(std::byte* address, DType dtype, T value) {
  if (dtype == kDTypeOf<T>) {
    write(address, value);
  } else {
    cast_and_write(address, dtype, value);
  }
}

// Moves one element of `dtype` unchanged.
VIEWSMITH_HOST_DEVICE inline void move_bits(std::byte* to, const std::byte* from, DType dtype) {
  with_type(dtype, [=]<class T>(T) { write(to, read<BitsOf<T>>(from)); });
}

// A kernel cannot throw, so it leaves the first of its errors here for the host.
struct Fault {
  enum Kind : uint32_t { kNone, kOutOfBounds, kDivisionByZero };

  uint32_t kind;
  int64_t index;
  int64_t size;
};

VIEWSMITH_HOST_DEVICE inline void report(std::byte* record, const Fault& fault) {
  uint32_t none = Fault::kNone;
  if (exchange(record + offsetof(Fault, kind), none, fault.kind)) {
    write(record + offsetof(Fault, index), fault.index);
    write(record + offsetof(Fault, size), fault.size);
  }
}

}  // namespace viewsmith::kernels::cuda
