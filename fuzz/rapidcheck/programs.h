#pragma once

#include <rapidcheck.h>

#include <iosfwd>

#include "core/program/program.h"
#include "fuzz/generator/generator.h"
#include "targets/target.h"

// Programs for property tests. Link viewsmith_rapidcheck; examples/own_target_test.cc shows how.
namespace viewsmith {

// Programs that are ok and exact, with up to about `options.ops` statements at RapidCheck's full
// size. They shrink by the minimizer's steps, and stay ok and exact as they do.
rc::Gen<Program> programs(const GeneratorOptions& options = {});

// Fails the running property, with the explanation, if the target departs from the reference under
// its contract. A program that it refuses or does not support is discarded.
void assert_agrees(Target& target, const Program& program);

// How RapidCheck prints a counterexample: as a file that viewsmith and PyTorch run.
void showValue(const Program& program, std::ostream& out);

}  // namespace viewsmith

template <>
struct rc::Arbitrary<viewsmith::Program> {
  static Gen<viewsmith::Program> arbitrary() { return viewsmith::programs(); }
};
