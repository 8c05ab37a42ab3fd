#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/program.h"

namespace viewsmith {

// How many programs have each alias feature, and call each overload in `forward`.
class ProgramStatistics {
 public:
  ProgramStatistics();

  // Runs the reference on the program, which must be ok.
  void add(const Program& program);

  // The whole state, of one length for every instance, so that it can cross between processes.
  std::span<const uint64_t> counters() const { return counters_; }
  void merge(std::span<const uint64_t> counters);

  uint64_t programs() const;

  // By a feature's name or an overload's full name. Throws InternalError for any other.
  uint64_t count(std::string_view name) const;

  // The features and overloads that no program has.
  std::vector<std::string> missing() const;

  // A line for each count.
  std::string render() const;

 private:
  std::vector<uint64_t> counters_;
};

}  // namespace viewsmith
