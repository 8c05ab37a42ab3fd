#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/minimizer/facts.h"

namespace viewsmith::minimizer {

// How to take a trait away.
enum class Remedy : uint8_t {
  Cut,         // replace the statement with an input that holds its result
  Drop,        // remove the statement and its users
  PlainInput,  // make the input contiguous, on a storage of its own

  // These change so little that the failure may well remain. Only trying tells.
  CloneInput,    // work on a copy of the input
  CloneOutput,   // return a copy
  FreshOperand,  // read a copy of the operand
  Swap,          // call another plain operator
};

// Something that a program does, such as "write through unfold", and one place where it does.
struct Trait {
  std::string name;
  int weight = 0;  // how far it is from plain
  Remedy remedy = Remedy::Cut;
  size_t place = 0;  // a position among the statements, inputs or returns, as the remedy needs
  size_t slot = 0;   // for FreshOperand
};

std::vector<Trait> find_traits(const Program& program, const Facts& facts);

// Sorted, and without repeats.
using TraitNames = std::vector<std::string>;
TraitNames names_of(const std::vector<Trait>& traits);

// Those of an ok program.
TraitNames trait_names(const Program& program);

// Common traits, such as "write" and "fill", are what the minimizer normalizes programs to. Any
// other is specific: if it survives, the failure is about it.
bool is_specific(std::string_view name);

// Whether it narrows a failure down, once it has proved essential: a specific trait, or a common
// operator other than `fill`, which stands for any write.
bool is_telling(std::string_view name);

// Whether it takes two dtypes, as "mixed dtypes" does.
bool joins_dtypes(std::string_view name);

// Common traits that say how a failure is observed, and in what order reads and writes come.
bool is_about_returns(std::string_view name);
bool is_about_order(std::string_view name);

// Every name that a trait can have.
const TraitNames& all_trait_names();

// From the plainest to the least plain.
std::span<const DType> dtypes_by_plainness();

}  // namespace viewsmith::minimizer
