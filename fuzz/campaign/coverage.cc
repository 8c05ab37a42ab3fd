#include "fuzz/campaign/coverage.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/generator/feature_space.h"

namespace viewsmith::campaign {
namespace {

using features::kViewKinds;
using features::kWriteKinds;

FeatureId feature_of_cell(size_t cell) {
  return features::write_through(static_cast<features::WriteKind>(cell / kViewKinds),
                                 static_cast<features::ViewKind>(cell % kViewKinds));
}

}  // namespace

Coverage empty_coverage() {
  constexpr std::string_view kLink = " through ";
  Coverage coverage{.counts = std::vector<int64_t>(kWriteKinds * kViewKinds)};
  for (size_t cell = 0; cell < coverage.counts.size(); ++cell) {
    const std::string& name = feature_names()[feature_of_cell(cell)];
    if (cell % kViewKinds == 0) {
      coverage.writes.push_back(name.substr(0, name.find(kLink)));
    }
    if (cell < kViewKinds) {
      coverage.views.push_back(name.substr(name.find(kLink) + kLink.size()));
    }
  }
  return coverage;
}

bool is_sampled(uint64_t index) { return index < 1024 || (index * 0xd1b54a32d192ed03) >> 58 == 0; }

void cover(Coverage& coverage, const Program& program) {
  const std::vector<FeatureId> found = alias_features(program);
  for (size_t cell = 0; cell < coverage.counts.size(); ++cell) {
    coverage.counts[cell] += std::ranges::binary_search(found, feature_of_cell(cell)) ? 1 : 0;
  }
  ++coverage.programs;
}

void add_coverage(Coverage& total, const Coverage& part) {
  ensure(total.counts.size() == part.counts.size(), "coverage of another shape cannot be added");
  for (size_t cell = 0; cell < total.counts.size(); ++cell) {
    total.counts[cell] += part.counts[cell];
  }
  total.programs += part.programs;
}

}  // namespace viewsmith::campaign
