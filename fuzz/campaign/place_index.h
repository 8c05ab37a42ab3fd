#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "oracle/symptom.h"

namespace viewsmith::campaign {

// Files numbers by where their symptoms come from, so that a symptom need not be held against
// those of other passes and frames.
class PlaceIndex {
 public:
  void add(size_t number, const Symptom& symptom);

  // For one that every symptom must be held against.
  void add_everywhere(size_t number) { unplaced_.insert(number); }

  // All that may share a place, a cause or a defect with the symptom, and perhaps more.
  std::set<size_t> near(const Symptom& symptom) const;

 private:
  using Numbers = std::set<size_t>;

  std::map<std::pair<std::string, std::string>, Numbers> by_bug_;  // a pass and its defect
  std::map<std::string, Numbers> by_frame_;                        // those that name no bug
  Numbers passless_;  // of these: no pass was looked for, so they may be forms of any bug
  Numbers unplaced_;
};

}  // namespace viewsmith::campaign
