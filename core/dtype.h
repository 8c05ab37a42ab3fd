#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace viewsmith {

enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

inline constexpr std::array kDTypes{DType::Bool,    DType::UInt8,  DType::Int8,    DType::Int16,
                                    DType::Int32,   DType::Int64,  DType::Float16, DType::BFloat16,
                                    DType::Float32, DType::Float64};

// Ordered: a result may narrow within its category, but never drops to a lower one.
enum class Category : uint8_t { Bool, Integer, Float };

constexpr int64_t item_size(DType dtype) {
  constexpr std::array<int8_t, kDTypes.size()> kSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<size_t>(dtype)];
}

constexpr Category category(DType dtype) {
  if (dtype == DType::Bool) {
    return Category::Bool;
  }
  return dtype >= DType::Float16 ? Category::Float : Category::Integer;
}

constexpr bool is_float(DType dtype) { return category(dtype) == Category::Float; }

constexpr bool is_16_bit_float(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16;
}

constexpr bool can_cast(DType from, DType to) { return category(from) <= category(to); }

// The name after "torch.", such as "float32".
std::string_view dtype_name(DType dtype);

// Also knows PyTorch's other spellings: "float", "half", "long" and so on.
std::optional<DType> find_dtype(std::string_view name);

DType promote_types(DType a, DType b);

}  // namespace viewsmith
