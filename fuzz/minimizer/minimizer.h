#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/mismatch.h"
#include "oracle/scope.h"
#include "oracle/traits/table.h"

namespace viewsmith {

// How a program showed the failure.
struct Sighting {
  Place place;           // where, if the predicate knows
  std::string evidence;  // what was wrong, in words that two forms of one failure would share
};

// An ok program, with what the reference saw.
struct Candidate {
  Program program;
  Observation expected;
};

// Says which programs still fail in the way that matters.
class Predicate {
 public:
  virtual ~Predicate() = default;

  virtual std::vector<std::optional<Sighting>> test(std::span<const Candidate> candidates) = 0;

  // How many candidates cost little more than one. The result depends on this.
  virtual size_t pack_size() const { return 1; }

  // How many candidates can be tested side by side. The result does not depend on this.
  virtual size_t parallelism() const { return 1; }
};

struct MinimizeOptions {
  int64_t max_tests = 0;  // 0: until nothing more can go

  // How the program fails, if that is known already. Saves the first test.
  std::optional<Sighting> first_sighting;

  // Called after each round of tests with the best program so far. False stops the search.
  std::function<bool(const Program& best, int64_t tests)> keep_going;

  // Whether a program with these traits is likely to fail for another, known reason. The search
  // does not wander into such programs.
  std::function<bool(const TraitSet& traits)> is_other_cause;

  // No program outside it is tested, but for what the first one has beyond it.
  Scope scope;
};

struct Minimized {
  Program program;

  // The smallest program that has no specific trait which the original lacks. From there on, the
  // search traded traits for plainer ones, such as `chunk` for `split`, on equal evidence.
  Program before_trades;

  // `program` before `add_(x, 1)` took the place of `fill_`. The search itself prefers `fill_`,
  // which fits every dtype and every overlap, and stands for any write among the essentials.
  Program with_fills;

  int64_t tests = 0;
  bool finished = false;  // not cut short by `keep_going`
};

// Shrinks and normalizes an ok program. Gives nothing if it does not fail to begin with.
std::optional<Minimized> minimize(const Program& program, Predicate& predicate,
                                  const MinimizeOptions& options = {});

// The same for a predicate on programs alone.
std::optional<Minimized> minimize(const Program& program,
                                  const std::function<bool(const Program&)>& still_fails,
                                  const Scope& scope = {});

// What the search would try first. Each is lower in its ordering, so any chain of them ends.
std::vector<Program> one_step_smaller(const Program& program);

}  // namespace viewsmith
