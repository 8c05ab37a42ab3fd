#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "oracle/prover/prover.h"
#include "targets/registry.h"

namespace viewsmith::exhaustive {

struct Options {
  int statements = 1;
  std::vector<TargetOptions> targets;  // each must yield graphs
  bool strict = false;
  int jobs = 1;

  // Called as the work goes on, with the share of it that is done.
  std::function<void(double)> on_progress;
};

// A program that is not proved on a target.
struct Exception {
  Program program;
  std::string target;
  std::string report;  // from render_proof()
};

// A program counts once, by its worst verdict over the targets.
struct Tally {
  int64_t proved = 0;
  int64_t refuted = 0;
  int64_t unknown = 0;
  int64_t unsupported = 0;  // by some target's contract

  // The shortest of each kind.
  std::optional<Exception> first_refuted;
  std::optional<Exception> first_unknown;

  int64_t programs() const { return proved + refuted + unknown + unsupported; }
};

// Proves the targets' graphs of every program of the menu with 1 to `statements` statements, in
// child processes. The result does not depend on `jobs`. Throws TargetError if a child dies.
Tally prove_all(const Options& options);

}  // namespace viewsmith::exhaustive
