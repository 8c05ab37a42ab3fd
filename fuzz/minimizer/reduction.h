#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fuzz/minimizer/minimizer.h"
#include "oracle/finding.h"
#include "targets/target.h"

// Minimizing against a target.
namespace viewsmith {

// A verdict for each, from one batch. A failure among several has yet to be confirmed alone.
std::vector<Verdict> check_all(Target& target, std::span<const Candidate> candidates, bool strict);

// A verdict, and if it is a mismatch, its symptom.
struct Examined {
  Verdict verdict;
  Symptom symptom;
};

// Like check_all(), and tries the failures in the target's lower layer too.
std::vector<Examined> examine_all(Target& target, std::span<const Candidate> candidates,
                                  bool strict);

// A target, and how to judge it.
struct Subject {
  std::shared_ptr<Target> target;  // not isolated
  double timeout_seconds = 0;
  bool strict = false;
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

// Minimizes a program that fails in the target, and finds its essentials. Nothing if it does not
// fail. The target may crash or hang.
std::optional<Reduction> reduce_failure(const Subject& subject, const Program& program,
                                        const MinimizeOptions& options = {});

}  // namespace viewsmith
