#pragma once

#include <optional>
#include <span>

#include "core/ops/plan.h"
#include "oracle/prover/memory.h"
#include "reference/hazards.h"

namespace viewsmith::prover {

// One call from the operator table, with its tensors by slot.
struct Frame {
  Workspace& workspace;
  const Operator& op;
  Slot argument_count = 0;
  SmallVector<TensorPtr, 6> tensors;
  SmallVector<Slot, 6> roots;  // the argument or new tensor that each is a view of, or itself
  std::optional<reference::Hazards> hazards;  // only if arguments share a storage
  bool overreached = false;  // `hazards` has seen accesses that a concrete run may not make

  const Layout& layout(Slot slot) const { return tensors[slot]->layout; }
};

// Runs one of the reference's loops on terms. Throws EagerError, LimitError, AlwaysUndefined and
// Undecided.
void compute(Frame& frame, const steps::Compute& step);

// Follows the plan of a call, and gives its results. Throws the same.
Handles<TensorPtr> run_planned(Workspace& workspace, const Call& call,
                               std::span<const TensorPtr> tensors, GradMode mode,
                               bool in_custom_operator);

}  // namespace viewsmith::prover
