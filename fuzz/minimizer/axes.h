#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

#include "core/run_record.h"

// Which dimensions of the tensors in `forward` belong together. In
//
//   select_scatter(x, y, 1, 0)      x is [4, 3, 5] and y is [4, 5]
//
// the 4s of x, y and the result are one axis, and so are the 5s. An axis can only be dropped from
// all of its tensors at once, and the `1` becomes a `0` if that is the first. The rules are guesses
// from ranks, parameter names and view rules. A wrong one costs an edit that the gate rejects.
namespace viewsmith::minimizer {

// One dimension of one tensor, between two changes of the tensor's layout.
using Extent = size_t;
using Extents = std::vector<Extent>;

// An argument of a statement that speaks of dimensions.
struct Mention {
  enum class Kind : uint8_t {
    Sizes,    // one size for each extent, or a number for the only one
    End,      // where a range ends that has as many steps as the only extent
    Entries,  // one entry for each extent: strides, repeats, indices
    Pads,     // two entries for each extent, from the last backwards
    Numbers,  // one or several positions among the extents, as in `dim`
    Pieces,   // sizes of several tensors, which cannot be dropped one by one
  };

  Kind kind = Kind::Sizes;
  size_t position = 0;  // of the statement
  size_t argument = 0;
  Extents extents;
};

struct Axes {
  struct Member {
    int64_t size = 0;
    Extent axis = 0;   // the first extent of its axis, on which sizes may differ, as after a slice
    Extent group = 0;  // the first of those whose sizes must agree with its own
  };

  std::vector<Member> extents;
  std::vector<Extents> inputs;
  std::vector<std::vector<Extents>> tensors;  // by statement: its operands and results
  std::vector<Mention> mentions;
  std::set<Extent> named;  // the axes that a call picks out with a `dim`
};

// The entries of a list of integers, or the one integer. None for any other argument.
Dims numbers_in(const Argument& argument);

// Of an ok program that is worked on.
Axes find_axes(const Function& forward, const RunRecord& record);

}  // namespace viewsmith::minimizer
