#pragma once

#include <optional>
#include <span>

#include "oracle/prover/differences.h"
#include "oracle/prover/prover.h"

namespace viewsmith::prover {

// Looks for inputs on which the reference tells two programs apart.
struct Search {
  const Workspace& workspace;
  const Program& first;
  const Program& second;
  const ProofOptions& options;

  // The two as they are, if their own inputs are the same.
  bool share_inputs = false;

  // Each gives a refutation, or nothing. Differing terms say which bytes are worth changing.
  std::optional<Proof> try_given_inputs() const;
  std::optional<Proof> try_other_inputs(std::span<const Difference> differences) const;
};

}  // namespace viewsmith::prover
