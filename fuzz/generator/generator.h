#pragma once

#include <cstdint>

#include "core/observation.h"
#include "core/program/program.h"
#include "fuzz/generator/choices.h"
#include "oracle/scope.h"

namespace viewsmith {

inline constexpr int kMaxGeneratedOps = 100'000;

// The range of GeneratorOptions::max_elements.
inline constexpr int64_t kUsualMaxElements = 72;
inline constexpr int64_t kLargestMaxElements = int64_t{1} << 20;

struct GeneratorOptions {
  int ops = 16;  // statements in `forward`: about this many, and never more than four above

  // The percentage of programs with regions, custom operators, `cond` or prints.
  int mechanisms = 20;

  // About the most elements in a tensor. Above the usual, every other program has large tensors,
  // which reach the vector loops, tiles and threads of kernels.
  int64_t max_elements = kUsualMaxElements;

  bool records = false;  // whether `expected` is to hold the run's record

  Scope scope;  // no program leaves it

  // The percentages of programs whose `main` has a backward pass, and a second call. Of those
  // without a backward pass, a fifth of the first percentage still have inputs that require grad.
  int gradients = 0;
  int calls = 0;
};

// What the commands take for those two. Such a program costs about five others in our own loop. On
// an external target it costs a compilation, but that is where many bugs are.
struct CallerShares {
  int gradients = 0;
  int calls = 0;
};
inline constexpr CallerShares kUsualCallers{.gradients = 2, .calls = 3};
inline constexpr CallerShares kExternalCallers{.gradients = 10, .calls = 5};

// Whether a program in the scope can have a backward pass, and a second call.
bool admits_gradients(const Scope& scope);
bool admits_calls(const Scope& scope);

struct Generated {
  Program program;
  Observation expected;  // ok and exact
};

// Throws InputError if an option is out of its range, or if no program fits in the scope.
Generated generate(Choices& choices, const GeneratorOptions& options);

// Program number `index` of a seed. It is the same on every machine. If it has no mechanism and
// no `main`, it is the one that percentages of 0 give.
Generated generate(uint64_t seed, uint64_t index, const GeneratorOptions& options);

// Throws InputError, with the cause, unless generate() will give a program for every seed and
// index.
void require_programs(const GeneratorOptions& options);

}  // namespace viewsmith
