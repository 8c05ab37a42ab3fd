#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fuzz/minimizer/minimizer.h"
#include "oracle/finding.h"
#include "targets/layers.h"

// Minimizing against a target.
namespace viewsmith {

// For each, from one batch: the verdict, with no regard to a baseline, and Outcome::pack.
struct Packed {
  Verdict verdict;
  std::vector<size_t> pack;  // positions among the candidates
  Outcome outcome;
};
std::vector<Packed> check_all(Target& target, std::span<const Candidate> candidates, bool strict);

// A target, and how to judge it.
struct Subject {
  std::shared_ptr<Target> target;  // not isolated
  double timeout_seconds = 0;
  bool strict = false;
  size_t pack = 0;   // candidates in one function; 0 takes the target's own number
  IsKnown is_known;  // as in Search; may be empty
};

struct Reduction {
  Program program;
  Verdict verdict;  // of a run of `program` alone
  Signature signature;

  // Another form of the same cause, which the program had before its traits were traded.
  Signature first_form;

  // What shows if `program` returns its intermediates too. A wrong value may follow from a lost
  // alias.
  std::vector<MismatchKind> inner_kinds;

  int64_t tests = 0;
  bool finished =
      false;  // else `program` is the best so far, and the signatures have no essentials

  std::optional<Signature> origin;  // see find_origin()
};

// The calls in `forward`.
size_t count_calls(const Program& program);

// Minimizes a program that fails in the target, and finds its essentials. Nothing if it does not
// fail. The result fails alone, in the same layer, by the same bug if its cause names one, and is a
// regression if the target has a baseline. The target may crash or hang. Unless strict, its profile
// narrows the scope.
std::optional<Reduction> reduce_failure(const Subject& subject, const Program& program,
                                        const MinimizeOptions& options = {});

}  // namespace viewsmith
