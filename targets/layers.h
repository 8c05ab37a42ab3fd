#pragma once

#include <functional>
#include <span>
#include <vector>

#include "oracle/symptom.h"
#include "targets/target.h"

// Which of a target's layers, and which pass of that, a failure belongs to.
namespace viewsmith {

// A verdict, and if it is a mismatch, its symptom.
struct Examined {
  Verdict verdict;
  Symptom symptom;
};

// What a layer's mismatches add to those of the layer below. An exception is the same only if it
// comes from the same place.
std::vector<Mismatch> added_by_layer(std::vector<Mismatch> own, std::span<const Mismatch> below);

using IsKnown = std::function<bool(const Symptom&)>;

// How far to look for the guilty pass.
struct Search {
  bool for_pass = true;
  const Cause* expected = nullptr;  // as for Target::locate()

  // A known bug must not hide another in the same program. If this is set, the first failure that
  // is not known is examined, if there is one.
  IsKnown is_known;

  const Outcome* outcome = nullptr;  // the run that gave the verdict, which may spare another
};

// Follows a mismatch down the target's layers. The symptom is that of the highest layer which adds
// something wrong of its own, so that no bug below hides one above. That layer names the pass.
Examined examine(Target& target, const Program& program, const Observation& expected,
                 Verdict verdict, const Search& search = {});

// The same for check()'s verdict.
Examined examine(Target& target, const Program& program, bool strict, const Search& search = {});

// The cause of a mismatch that this layer adds, with its layer and frame filled in.
Located find_cause(Target& layer, const Program& program, const Mismatch& mismatch,
                   const Search& search);

// The target has at least that many layers below it.
Target& layer_at(Target& target, int depth);

}  // namespace viewsmith
