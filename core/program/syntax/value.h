#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/program/program.h"

namespace viewsmith::syntax {

struct TensorValue {
  ValueId id{};
};

// A call's list or tuple of tensors, whose length is known only when it runs.
struct ResultList {
  ValueId id{};
};

// What auto_functionalized_v2 or with_effects gives: a tuple that may have a None at either end.
struct ResultTuple {
  ValueId id{};
  int64_t leading_nones = 0;
  int64_t tensors = 0;
  int64_t trailing_nones = 0;

  int64_t length() const { return leading_nones + tensors + trailing_nones; }
};

// A custom operator's int, float or bool parameter.
struct NumberValue {
  ValueId id{};
  bool is_float = false;
};

// An operator that is named and not called.
struct OperatorValue {
  const Operator* op = nullptr;
};

struct CpuDevice {};
struct StridedLayout {};

// What an expression stands for, once its names are looked up.
struct Value {
  using List = std::vector<Value>;

  std::variant<None, TensorValue, ResultList, Scalar, std::string, DType, MemoryFormat, CpuDevice,
               StridedLayout, List, ResultTuple, NumberValue, OperatorValue, FunctionRef>
      content;
  size_t offset = 0;
  std::string_view keyword;  // if this is a keyword argument

  template <class T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
};

// For messages: "a tensor", "the float 1.5".
std::string describe(const Value& value);

// The names after "torch.", by MemoryFormat.
inline constexpr std::array<std::string_view, 4> kMemoryFormatNames{
    "contiguous_format", "preserve_format", "channels_last", "channels_last_3d"};

}  // namespace viewsmith::syntax
