#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oracle/prover/differences.h"

namespace viewsmith::prover {

// Writes terms for people: `add(x[0, 1], 2.0)`, where `x[0, 1]` is that input before the run.
class TermWriter {
 public:
  // The first program names the inputs.
  TermWriter(const Workspace& workspace, const Program& first);

  const std::string& input_name(size_t argument) const { return names_[argument]; }

  // Where the runs differ, and on further lines what each has there. `expected` is the first run.
  std::string describe(const Difference& difference, const Run& expected) const;

 private:
  std::string place_of(const Mismatch& mismatch, const Run& expected) const;
  std::string write(Value value, int depth) const;
  std::string write_input(const Term& term, DType dtype) const;
  std::string write_apply(const Term& term, int depth) const;
  std::string write_items(TermId list, std::optional<DType> dtype, int depth) const;
  DType natural_type(TermId id) const;
  TermPair first_divergence(TermPair pair) const;

  const Workspace& workspace_;
  const Terms& terms_;
  std::vector<std::string> names_;
};

}  // namespace viewsmith::prover
