#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/spelling.h"

namespace viewsmith::mapping {

using Document = nlohmann::ordered_json;

// One list of keys serves both directions: a Mapper either fills a JSON value or reads one.
class Mapper {
 public:
  Mapper(Document& node, bool reads, std::string place)
      : node_(node), reads_(reads), place_(std::move(place)) {}

  bool reads() const { return reads_; }
  const std::string& place() const { return place_; }

  template <class T>
  void operator()(const char* key, T& value) {
    require(!reads_ || node_.is_object(), "must be an object");
    Mapper inner(node_[key], reads_, text("{}.{}", place_, key));
    inner.map(value);
  }

  // A key that earlier releases did not write. Where it is missing, the value stays as it is.
  template <class T>
  void added(const char* key, T& value) {
    if (!reads_ || node_.contains(key)) {
      (*this)(key, value);
    }
  }

  // A key that is left out where it does not apply.
  template <class T>
  void if_given(const char* key, T& value) {
    if (reads_ || value != T{}) {
      added(key, value);
    }
  }

  // A key that is only for other readers.
  void note(const char* key, Document value) {
    if (!reads_) {
      node_[key] = std::move(value);
    }
  }

  void require(bool holds, std::string_view cause) const {
    if (!holds && reads_) {
      fail<InputError>("{} {}", place_, node_.is_null() ? "is missing" : cause);
    }
  }

  template <class Enum>
  void named(Enum& value, std::span<const std::string_view> names) {
    std::string name(names[static_cast<size_t>(value)]);
    map(name);
    const auto found = std::ranges::find(names, name);
    require(found != names.end(), "has an unknown value");
    value = static_cast<Enum>(found - names.begin());
  }

  // Counts stay far enough below the limit for any number of them to be added.
  template <std::integral T>
  void map(T& value) {
    constexpr uint64_t kMost =
        std::is_same_v<T, int64_t> ? uint64_t{1} << 52 : uint64_t{std::numeric_limits<T>::max()};
    plain(value, node_.is_number_unsigned() && node_.get<uint64_t>() <= kMost,
          "must be a whole number, in range and not negative");
  }
  void map(bool& value) { plain(value, node_.is_boolean(), "must be true or false"); }
  void map(double& value) {
    plain(value, node_.is_number() && node_.get<double>() >= 0, "must be a number from 0 up");
  }
  void map(std::string& value) { plain(value, node_.is_string(), "must be text"); }

  template <class T>
  void map(std::map<std::string, T>& by_name) {
    if (!reads_) {
      node_ = by_name;
      return;
    }
    require(node_.is_object(), "must be an object");
    for (const auto& item : node_.items()) {
      Mapper(item.value(), true, text("{}.{}", place_, quote(item.key()))).map(by_name[item.key()]);
    }
  }

  template <class T>
  void map(std::optional<T>& value) {
    if (reads_ ? !node_.is_null() : value.has_value()) {
      map(value ? *value : value.emplace());
    }
  }

  template <class T>
  void map(std::vector<T>& items) {
    if (reads_) {
      require(node_.is_array(), "must be a list");
      items.resize(node_.size());
    } else {
      node_ = Document::array();
    }
    for (size_t i = 0; i < items.size(); ++i) {
      Mapper(node_[i], reads_, text("{}[{}]", place_, i)).map(items[i]);
    }
  }

  // Any other type has a map_keys() in this namespace.
  template <class T>
    requires std::is_class_v<T> || std::is_enum_v<T>
  void map(T& record) {
    map_keys(*this, record);
  }

 private:
  template <class T>
  void plain(T& value, bool fits, std::string_view cause) {
    require(fits, cause);
    if (reads_) {
      value = node_.get<T>();
    } else {
      node_ = value;
    }
  }

  Document& node_;
  bool reads_;
  std::string place_;  // in the manner of jq, after the file's name
};

}  // namespace viewsmith::mapping
