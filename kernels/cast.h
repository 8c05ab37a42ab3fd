#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/dtype.h"
#include "kernels/half.h"
#include "kernels/host_device.h"

// The C++ type of each dtype, and how values of those types are loaded, stored and converted.
namespace viewsmith::kernels {

template <class T>
concept HalfFloat = std::same_as<T, Half> || std::same_as<T, BFloat16>;

// The type in which arithmetic on T is done.
template <class T>
using Wide = std::conditional_t<HalfFloat<T>, float, T>;

VIEWSMITH_HOST_DEVICE constexpr DType wide_dtype(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
}

// Calls `action` with a value of the dtype's C++ type.
template <class Action>
VIEWSMITH_HOST_DEVICE constexpr auto with_type(DType dtype, Action action) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
  switch (dtype) {
    case DType::Bool:
      return action(bool{});
    case DType::UInt8:
      return action(uint8_t{});
    case DType::Int8:
      return action(int8_t{});
    case DType::Int16:
      return action(int16_t{});
    case DType::Int32:
      return action(int32_t{});
    case DType::Int64:
      return action(int64_t{});
    case DType::Float16:
      return action(Half{});
    case DType::BFloat16:
      return action(BFloat16{});
    case DType::Float32:
      return action(float{});
    case DType::Float64:
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
  return action(double{});
}

template <class T>
inline constexpr DType kDTypeOf = *std::find_if(kDTypes.begin(), kDTypes.end(), [](DType dtype) {
  return with_type(dtype, []<class Each>(Each) { return std::same_as<Each, T>; });
});

// The unsigned integer that holds the bits of a T.
template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 1, uint8_t,
                       std::conditional_t<sizeof(T) == 2, uint16_t,
                                          std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

// Calls `action` with a value of the unsigned integer that is `bytes` wide.
template <class Action>
VIEWSMITH_HOST_DEVICE constexpr auto with_bits(int64_t bytes, Action action) {
  if (bytes <= 2) {
    return bytes == 1 ? action(uint8_t{}) : action(uint16_t{});
  }
  return bytes == 4 ? action(uint32_t{}) : action(uint64_t{});
}

// Storages are bytes that tensors of several dtypes may share, so every access is a memcpy.
template <class T>
VIEWSMITH_HOST_DEVICE T load(const std::byte* address) {
  if constexpr (std::same_as<T, bool>) {
    return *address != std::byte{0};  // a dtype view can leave any byte in a bool
  } else {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
  }
}

template <class T>
VIEWSMITH_HOST_DEVICE void store(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

// Out of range, PyTorch promises nothing and C++ forbids the cast. This gives what x86 does.
template <std::floating_point T>
VIEWSMITH_HOST_DEVICE int64_t truncate(T value) {
  constexpr T kBound = 0x1p63;
  return value >= -kBound && value < kBound ? static_cast<int64_t>(value) : INT64_MIN;
}

// As in PyTorch, a 16-bit float is reached through float, even where that rounds twice.
template <class To, class From>
VIEWSMITH_HOST_DEVICE To cast(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (HalfFloat<From>) {
    return cast<To>(value.value());
  } else if constexpr (HalfFloat<To>) {
    return To::nearest(cast<float>(value));
  } else if constexpr (std::same_as<To, bool>) {
    return value != 0;
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    return static_cast<To>(truncate(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace viewsmith::kernels
