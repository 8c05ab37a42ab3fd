#pragma once

#include <cstdint>

#include "core/observation.h"
#include "core/program/program.h"

namespace viewsmith {

// Where the generator's decisions come from: a seed, a fuzzer's bytes or a property test.
class Choices {
 public:
  virtual ~Choices() = default;

  // A number in [0, bound). Zero is always the plainest decision.
  virtual uint32_t below(uint32_t bound) = 0;
};

struct GeneratorOptions {
  int ops = 16;  // statements in `forward`
};

struct Generated {
  Program program;
  Observation expected;  // ok and exact
};

Generated generate(Choices& choices, const GeneratorOptions& options);

// Program number `index` of a seed. It is the same on every machine.
Generated generate(uint64_t seed, uint64_t index, const GeneratorOptions& options);

}  // namespace viewsmith
