#include "reference/autograd/tape.h"

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "reference/arithmetic.h"

namespace viewsmith::reference {
namespace {

// A double's own last digits are needed to see that a quotient was rounded.
constexpr int kMostDigits = 50;

// Eager may sum the terms before it casts them, so the coarsest dtype on their way counts.
bool is_exact_in(DType dtype, const Adjoint& adjoint) {
  const FloatFormat& format = float_format(dtype);
  return adjoint.magnitude < std::ldexp(adjoint.granule, std::min(adjoint.digits, kMostDigits)) &&
         adjoint.magnitude <= format.largest && adjoint.granule >= format.smallest_normal;
}

}  // namespace

std::string_view describe(Convention convention) {
  return convention == Convention::Kink ? "a gradient passes through a kink or a tie"
                                        : "a gradient passes through a repeated index";
}

TapePlace Tape::add(const TapeNode& node) {
  check_byte_limit(
      static_cast<int64_t>((nodes_.size() + 1) * (sizeof(TapeNode) + sizeof(Adjoint))));
  nodes_.push_back(node);
  return end() - 1;
}

void Sweep::seed(TapePlace place, double weight, TapePlace through) {
  if (place == kConstant || weight == 0) {
    return;
  }
  Adjoint& adjoint = adjoints_[static_cast<size_t>(place)];
  adjoint.value += weight;
  adjoint.magnitude += std::abs(weight);
  adjoint.granule = std::isfinite(weight) ? std::min(adjoint.granule, granule_of(weight)) : 0;
  if (through != kConstant) {
    ++adjoint.readers;
    adjoint.digits = std::min(adjoint.digits, (*this)[through].digits);
    if (std::abs(weight) > adjoint.heaviest_magnitude) {
      adjoint.heaviest = through;
      adjoint.heaviest_magnitude = std::abs(weight);
    }
  }
}

void Sweep::run_down_to(TapePlace first) {
  while (done_ > first) {
    pass_back(--done_);
  }
}

void Sweep::pass_back(TapePlace place) {
  Adjoint& own = adjoints_[static_cast<size_t>(place)];
  const TapeNode& node = tape_[place];
  // Another convention may pass something back where eager's passes nothing.
  const bool is_open = node.convention != Convention::None && own.magnitude != 0;
  for (const TapeNode::Edge& edge : node.edges) {
    if (edge.from != kConstant && (is_open || own.is_convention)) {
      adjoints_[static_cast<size_t>(edge.from)].is_convention = true;
    }
  }
  if (own.magnitude == 0) {
    return;
  }
  own.digits = std::min(own.digits, float_format(node.dtype).digits);
  inexact = inexact || !is_exact_in(node.dtype, own);
  convention = std::max(convention, node.convention);
  for (const TapeNode::Edge& edge : node.edges) {
    if (edge.from == kConstant || edge.factor == 0) {
      continue;
    }
    const Adjoint term{own.value * edge.factor, own.magnitude * std::abs(edge.factor),
                       own.granule * granule_of(edge.factor), own.digits};
    inexact = inexact || !is_exact_in(node.dtype, term);
    Adjoint& earlier = adjoints_[static_cast<size_t>(edge.from)];
    earlier.value += term.value;
    earlier.magnitude += term.magnitude;
    earlier.granule = std::min(earlier.granule, term.granule);
    earlier.digits = std::min(earlier.digits, own.digits);
    ++earlier.readers;
    if (term.magnitude > earlier.heaviest_magnitude) {
      earlier.heaviest = place;
      earlier.heaviest_magnitude = term.magnitude;
    }
  }
}

}  // namespace viewsmith::reference
