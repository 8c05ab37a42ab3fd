#include "fuzz/campaign/left_over.h"

#include <algorithm>
#include <utility>

#include "fuzz/campaign/settings.h"
#include "fuzz/generator/generator.h"

namespace viewsmith::campaign {

std::vector<LeftOver> left_over_from(const Summary& earlier, const CampaignOptions& options,
                                     const Target& target, const Output& output) {
  const Bookmark& bookmark = earlier.bookmark;
  const bool can_generate = bookmark.generator == generator_fingerprint(earlier) &&
                            (earlier.left_out.empty() ||
                             (!target.is_external() && target.contract().scope.is_everything()));
  std::vector<LeftOver> found;
  for (const uint64_t index : bookmark.unsorted) {
    const auto pack = std::ranges::find(bookmark.packs, index, &FailingPack::index);
    std::optional<Program> saved = output.read_unsorted(index);
    if (pack != bookmark.packs.end()) {
      found.push_back({index, pack->program, true, saved.has_value()});
    } else if (saved) {
      found.push_back({index, std::move(*saved), false, true});
    } else if (can_generate && !is_probe(index)) {
      found.push_back({index, generate(options.seed, index, options.generator()).program});
    }
  }
  return found;
}

}  // namespace viewsmith::campaign
