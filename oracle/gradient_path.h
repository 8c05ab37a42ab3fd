#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/run_record.h"

namespace viewsmith {

// An element on the way from a leaf to what was differentiated, and the gradient that reaches it.
struct PathElement {
  const Event* write = nullptr;
  int64_t position = 0;  // row-major, in the tensor that was written
  double gradient = 0;
  bool has_other_readers = false;
};

struct GradientPath {
  TensorId leaf{};
  int64_t position = 0;

  // From the first write after the leaf's. Of several ways, it takes the one that carries most.
  std::vector<PathElement> elements;
  bool has_other_readers = false;  // the leaf's element
  bool is_reached = false;
};

// For an element of a result of `autograd.grad`, or of a view of one.
std::optional<GradientPath> find_gradient_path(const RunRecord& record, const TensorState& tensor,
                                               int64_t position);

}  // namespace viewsmith
