#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/argument.h"

namespace viewsmith {

enum class ParameterType : uint8_t {
  Tensor,
  TensorList,
  OptionalTensorList,  // Tensor?[]
  Scalar,
  ScalarList,
  Int,
  IntList,
  Float,
  Bool,
  String,
  DType,
  Layout,
  Device,
  MemoryFormat,
  Function,  // only in the family HigherOrder
};

// `Tensor(a)` has set 'a'; `Tensor(a!)` is written; `Tensor(a -> *)` has many views.
struct AliasInfo {
  char set = 0;
  bool written = false;
  bool escapes = false;
};

// A parameter or a return.
struct Parameter {
  std::string name;
  ParameterType type = ParameterType::Tensor;
  bool optional = false;
  bool keyword_only = false;
  bool takes_lone_int = false;  // int[1]
  AliasInfo alias;
  std::optional<Argument> default_value;
};

struct Schema {
  std::string text;      // as PyTorch prints it, without the namespace
  std::string name;      // "add_", or "mylib::scale_" outside ATen
  std::string overload;  // "Tensor", or "default"
  std::vector<Parameter> parameters;
  std::vector<Parameter> returns;

  // Rules ask several times in every call. Inlined where the name is a literal, it compares a
  // length and a word or two, so the functions that pass names on to it are always inlined too.
  [[gnu::always_inline]] std::optional<size_t> find(std::string_view parameter) const {
    size_t position = 0;
    for (const Parameter& each : parameters) {
      if (each.name.size() == parameter.size() &&
          std::memcmp(each.name.data(), parameter.data(), parameter.size()) == 0) {
        return position;
      }
      ++position;
    }
    return std::nullopt;
  }

  bool is_mutable() const;

  // The result is a list or a tuple, which a program takes apart with `result[i]`.
  bool returns_many() const {
    return returns.size() > 1 || (!returns.empty() && returns[0].type == ParameterType::TensorList);
  }
};

// Reads PyTorch's syntax. Throws InputError with the column and the cause.
Schema parse_schema(std::string_view source);

}  // namespace viewsmith
