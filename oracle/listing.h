#pragma once

#include <string>
#include <vector>

#include "core/observation.h"
#include "core/program/program.h"

namespace viewsmith {

// A program as its reader knows it: with the names and lines of its file, or those of
// print_program() if it never was one.
class Listing {
 public:
  explicit Listing(Program program);

  const Program& program() const { return program_; }
  const std::string& name(int32_t function, ValueId value) const;
  bool in_forward(StatementRef place) const;  // or in a function that it may call
  const Statement& at(StatementRef place) const;
  Location location(StatementRef place) const { return at(place).location; }

  // As text, cut short if it is long.
  std::string statement(StatementRef place) const;

 private:
  Program program_;
  std::vector<std::vector<std::string>> names_;
};

// Why a run is not ok: "FILE:LINE:COLUMN: STATUS: cause", and below it the statement to blame.
std::string describe_failure(const Program& program, const Observation& observation,
                             std::string_view file_name = "<program>");

}  // namespace viewsmith
