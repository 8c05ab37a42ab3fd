#include "fuzz/campaign/waste.h"

#include <algorithm>

namespace viewsmith::campaign {
namespace {

constexpr double kFewestPrograms = 64;

// A feature starts as if it had been in so many programs, at the overall rate.
constexpr double kPriorPrograms = 8;

}  // namespace

WasteRates::Features WasteRates::features_of(const Program& program, const TraitSet& traits) {
  Features features;
  for (const Trait trait : traits.in_table_order()) {
    features.push_back(static_cast<uint32_t>(index_of(trait)));
  }
  for (const Statement& statement : program.forward().body) {
    if (const Call* call = statement.call(); call != nullptr && call->op->in_table()) {
      features.push_back(static_cast<uint32_t>(kMaxTraits + call->op->id));
    }
  }
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

void WasteRates::note(const Features& features, bool was_wasted) {
  const auto add_to = [&](Counts& counts) {
    ++counts.programs;
    counts.wasted += was_wasted ? 1 : 0;
  };
  add_to(all_);
  for (const uint32_t feature : features) {
    add_to(by_feature_[feature]);
  }
}

double WasteRates::risk(const Features& features) const {
  if (all_.programs < kFewestPrograms) {
    return 0;
  }
  const double prior = kPriorPrograms * all_.wasted / all_.programs;
  double worst = 0;
  for (const uint32_t feature : features) {
    const Counts& counts = by_feature_[feature];
    worst = std::max(worst, (counts.wasted + prior) / (counts.programs + kPriorPrograms));
  }
  return worst;
}

}  // namespace viewsmith::campaign
