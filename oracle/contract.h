#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/mismatch.h"
#include "oracle/scope.h"
#include "oracle/traits/table.h"

namespace viewsmith {

// What a target answers for. The default promises everything.
struct Contract {
  struct Exclusion {
    Trait trait{};
    std::string reason;
  };

  // The target takes no program that has one of these traits. The first gives the reason.
  std::vector<Exclusion> unsupported;

  // Whether the target makes no promise that this mismatch would break. Unset: every one counts.
  std::function<bool(const Mismatch&, const Program&, const Observation& expected)> excuses;

  // An exception whose message holds one of these is a deliberate refusal: counted, not reported.
  std::vector<std::string> refusals;

  // Nor does it take a program outside this.
  Scope scope;

  // Even if `Main` is unsupported, it takes one that only calls again on like arguments, in memory
  // of their own, and returns the last call's results.
  bool takes_repeated_calls = false;

  // What to generate and minimize in, if a user or a campaign has chosen `wanted`. It bars the
  // unsupported traits only if anything else is left out, so that a target which takes every
  // operator, dtype and input gets the programs that `viewsmith generate` gives for the seed.
  Scope scope_within(const Scope& wanted) const;

  // The reference's observation of a program, with the record if this contract is going to read it.
  Observation expect(const Program& program) const;

  // Why the target does not take an ok program, if it does not.
  std::optional<std::string> why_unsupported(const Program& program,
                                             const Observation& expected) const;
};

}  // namespace viewsmith
