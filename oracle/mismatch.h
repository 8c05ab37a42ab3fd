#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.h"

namespace viewsmith {

// Worst first.
enum class MismatchKind : uint8_t {
  Crash,
  Hang,
  Shape,     // or dtype, or the number of tensors
  Value,     // of an output
  Input,     // a lost or wrong mutation
  Storage,   // a byte outside every input
  Gradient,  // a wrong one, or a tensor that should require one and does not, or the reverse
  Effects,   // what was printed
  Alias,     // lost or invented
  Impure,
  Layout,
  Exception,
};

inline constexpr int kMismatchKindCount = static_cast<int>(MismatchKind::Exception) + 1;

std::string_view kind_name(MismatchKind kind);
std::optional<MismatchKind> find_kind(std::string_view name);

// A part of an Observation.
struct Place {
  enum class Part : uint8_t { Run, Input, Output, Storage };
  Part part = Part::Run;
  int32_t index = 0;
  bool operator==(const Place&) const = default;
};

struct WrongElement {
  int64_t position = 0;  // as in Mismatch
  std::string actual;
};

// One way in which a target departs from the reference.
struct Mismatch {
  MismatchKind kind = MismatchKind::Value;
  Place place;

  // The first wrong element by row-major position, or the first wrong byte of a storage, or the
  // first wrong printed line.
  std::optional<int64_t> position;

  // For Alias: the tensor with which memory should, or should not, be shared.
  std::optional<Place> other;

  // As text, for people. For a crash, hang, exception or impurity, `actual` says what happened.
  std::string expected;
  std::string actual;

  // The wrong elements after the first, in order. Only a list that is not full has them all.
  static constexpr size_t kMostFurther = 63;
  std::vector<WrongElement> further;

  bool on_fresh_values = false;  // the values are those of a second call, and not of `inputs()`

  // For an exception, if the target can tell: its type, and the innermost file and function of the
  // target's own code, as in "IndexError in backends.py:compile_graph".
  std::string frame;

  // For Layout.
  Layout expected_layout;
  Layout actual_layout;

  // For Alias between two tensors: the first tensor on the storage that the target gave this one.
  std::optional<Place> first_sharer;
};

}  // namespace viewsmith
