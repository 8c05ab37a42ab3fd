#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/generator/generator.h"

namespace viewsmith::campaign {

// Learns which programs a slow target is likely to refuse, or to fail as it has failed before.
// Those cost several times what a pass does, and hide whatever else they would have shown.
class WasteRates {
 public:
  // A program's traits and overloads, each as a number.
  using Features = std::vector<uint32_t>;

  // The program must have been generated with its record.
  static Features features_of(const Generated& generated);

  void note(const Features& features, bool was_wasted);

  // The rate of its worst feature. It is 0 until there is enough to go by.
  double risk(const Features& features) const;

 private:
  struct Counts {
    double programs = 0;
    double wasted = 0;
  };

  Counts all_;
  std::vector<Counts> by_feature_ = std::vector<Counts>(kMaxTraits + operators().size());
};

}  // namespace viewsmith::campaign
