#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/program/program.h"

// Messages between a process and its forks. Both sides are one binary, so plain values travel as
// their bytes. A struct joins in with one function that lists its fields for both directions:
//   void transfer(Wire& wire, Point& point) { wire(point.name, point.values); }
namespace viewsmith {

class Wire {
 public:
  Wire() = default;                                                            // for writing
  explicit Wire(std::string_view message) : reading_(true), rest_(message) {}  // for reading

  template <class... Fields>
  void operator()(Fields&... fields) {
    (field(fields), ...);
  }

  std::string take() { return std::move(written_); }

  // An operator travels as its position among those of the table, the fixed ones, and the custom
  // ones that the message has defined so far.
  void define(std::shared_ptr<const Operator>& op);
  void refer(const Operator*& op);

 private:
  void bytes(void* data, size_t count);
  void field(Program& program);

  template <class T>
  void field(std::optional<T>& value) {
    bool present = value.has_value();
    field(present);
    if (present) {
      field(value ? *value : value.emplace());
    }
  }

  template <class... Alternatives>
  void field(std::variant<Alternatives...>& value) {
    size_t index = value.index();
    field(index);
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      ((index == kIndex && index != value.index() ? void(value.template emplace<kIndex>())
                                                  : void()),
       ...);
    }(std::index_sequence_for<Alternatives...>());
    std::visit([this](auto& held) { this->field(held); }, value);
  }

  template <class T>
  void field(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(&value, sizeof(T));
    } else if constexpr (requires { value.resize(size_t{}); }) {
      size_t count = value.size();
      field(count);
      value.resize(count);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        bytes(value.data(), count * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) {
          field(item);
        }
      }
    } else {
      transfer(*this, value);
    }
  }

  bool reading_ = false;
  std::string_view rest_;
  std::string written_;
  std::vector<std::shared_ptr<const Operator>> defined_;
};

template <class T>
std::string encode(T value) {
  Wire wire;
  wire(value);
  return wire.take();
}

template <class T>
T decode(std::string_view message) {
  T value{};
  Wire wire(message);
  wire(value);
  return value;
}

struct Cause;
struct Mismatch;
struct Observation;
struct ObservedTensor;

void transfer(Wire& wire, Cause& cause);
void transfer(Wire& wire, Mismatch& mismatch);
void transfer(Wire& wire, ObservedTensor& tensor);
void transfer(Wire& wire, Observation& observation);

}  // namespace viewsmith
