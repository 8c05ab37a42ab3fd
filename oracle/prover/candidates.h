#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "oracle/prover/terms.h"

namespace viewsmith::prover {

// An element of an input storage, as the dtype in which it is read.
struct Variable {
  int32_t storage = 0;
  int64_t byte = 0;
  DType dtype = DType::UInt8;
};

// What some terms are made of.
struct Support {
  std::vector<Variable> variables;
  std::vector<Scalar> constants;  // the first few
  int64_t terms = 0;
};

Support support_of(const Terms& terms, std::span<const Value> roots);

// Every element of every storage but those of `fixed`.
Support whole_support(const Arguments& arguments, std::span<const int32_t> fixed);

// Draws values for the variables, the same on every machine. The plainest come first: small
// integers, then infinities, and at last the extremes of each dtype, NaNs, zeros and fractions.
class Candidates {
 public:
  // `count` is how many will be drawn.
  Candidates(const Arguments& arguments, const Support& support, int64_t count)
      : arguments_(arguments), support_(support), count_(count) {}

  // Changes some of the variables in `bytes`, and puts the others back to their given values.
  void draw(std::vector<Bytes>& bytes);

  void put_back(const Variable& variable, std::vector<Bytes>& bytes) const;

 private:
  enum class Stage : uint8_t { Small, Infinite, Wild };

  uint64_t below(uint64_t end);
  Scalar small_number();
  uint64_t bits_for(DType dtype, Stage stage);

  const Arguments& arguments_;
  const Support& support_;
  int64_t count_;
  int64_t drawn_ = 0;
  uint64_t state_ = 0;
};

}  // namespace viewsmith::prover
