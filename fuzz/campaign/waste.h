#pragma once

#include <cstdint>
#include <vector>

#include "core/program/program.h"
#include "oracle/traits/table.h"

namespace viewsmith::campaign {

// Learns which programs a slow target is likely to refuse or to fail. Those cost several times what
// a pass does, mostly repeat a finding, and hide whatever else they would have shown.
class WasteRates {
 public:
  // A program's traits and overloads, each as a number.
  using Features = std::vector<uint32_t>;

  static Features features_of(const Program& program, const TraitSet& traits);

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
