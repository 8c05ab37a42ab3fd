#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace viewsmith::reference {

// Where a differentiable element stands on the tape.
using TapePlace = int32_t;
inline constexpr TapePlace kConstant = -1;

// Why the gradient through an element is a convention, and no derivative.
enum class Convention : uint8_t { None, Kink, RepeatedIndex };

std::string_view describe(Convention convention);

// How one element follows from earlier ones, to first order.
struct TapeNode {
  struct Edge {
    TapePlace from = kConstant;
    double factor = 0;
  };

  std::array<Edge, 3> edges{};
  DType dtype = DType::Float32;
  Convention convention = Convention::None;

  // If a statement stored it: see GradientStep.
  bool is_stored = false;
  size_t event = 0;
  int64_t offset = 0;
};

// The gradient at one place: a sum over all paths to the roots.
struct Adjoint {
  double value = 0;

  // Of the paths' terms: the sum of their magnitudes, and a power of two that divides them all.
  double magnitude = 0;
  double granule = std::numeric_limits<double>::infinity();
  int digits = std::numeric_limits<double>::digits;  // of the coarsest dtype on the way

  // The later element that passes back the most, and how many pass back anything.
  TapePlace heaviest = kConstant;
  double heaviest_magnitude = 0;
  int32_t readers = 0;

  bool is_convention = false;
};

class Tape {
 public:
  // Throws ByteLimitError.
  TapePlace add(const TapeNode& node);

  const TapeNode& operator[](TapePlace place) const { return nodes_[static_cast<size_t>(place)]; }
  TapePlace end() const { return static_cast<TapePlace>(nodes_.size()); }

 private:
  std::vector<TapeNode> nodes_;
};

// One backward pass over a tape.
class Sweep {
 public:
  explicit Sweep(const Tape& tape) : tape_(tape), adjoints_(static_cast<size_t>(tape.end())) {}

  // `through` is the later place that it comes from, if that has no edge to this one.
  void seed(TapePlace place, double weight, TapePlace through = kConstant);

  // Passes back the gradients of all places from `first` on that have not had their turn.
  void run_down_to(TapePlace first);

  const Adjoint& operator[](TapePlace place) const { return adjoints_[static_cast<size_t>(place)]; }

  // Some order or grouping of the terms would round.
  bool inexact = false;
  Convention convention = Convention::None;

 private:
  void pass_back(TapePlace place);

  const Tape& tape_;
  std::vector<Adjoint> adjoints_;
  TapePlace done_ = tape_.end();
};

}  // namespace viewsmith::reference
