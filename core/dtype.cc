#include "core/dtype.h"

#include <algorithm>
#include <utility>

namespace viewsmith {

std::string_view dtype_name(DType dtype) {
  constexpr std::array<std::string_view, kDTypes.size()> kNames{
      "bool",  "uint8",   "int8",     "int16",   "int32",
      "int64", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<size_t>(dtype)];
}

std::optional<DType> find_dtype(std::string_view name) {
  for (const DType dtype : kDTypes) {
    if (dtype_name(dtype) == name) {
      return dtype;
    }
  }
  constexpr std::array<std::pair<std::string_view, DType>, 6> kOtherSpellings{{
      {"short", DType::Int16},
      {"int", DType::Int32},
      {"long", DType::Int64},
      {"half", DType::Float16},
      {"float", DType::Float32},
      {"double", DType::Float64},
  }};
  for (const auto& [spelling, dtype] : kOtherSpellings) {
    if (spelling == name) {
      return dtype;
    }
  }
  return std::nullopt;
}

DType promote_types(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  // In these two pairs neither dtype holds all of the other's values.
  if (low == DType::UInt8 && high == DType::Int8) {
    return DType::Int16;
  }
  if (low == DType::Float16 && high == DType::BFloat16) {
    return DType::Float32;
  }
  return high;
}

}  // namespace viewsmith
