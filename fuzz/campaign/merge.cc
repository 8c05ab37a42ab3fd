#include "fuzz/campaign/merge.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "core/spelling.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/output.h"
#include "fuzz/campaign/settings.h"
#include "reports/campaign_json.h"

namespace viewsmith {
namespace {

std::vector<MergedPart> parts_of(const Summary& summary) {
  const bool finished = summary.ending == Summary::Ending::Finished;
  return summary.parts.empty()
             ? std::vector<MergedPart>{{summary.seed, summary.shard, summary.shards, finished}}
             : summary.parts;
}

// Shard I of N has the programs whose numbers leave I when divided by N.
bool share_programs(const MergedPart& a, const MergedPart& b) {
  const uint64_t common = std::gcd(a.shards, b.shards);
  return a.seed == b.seed && a.shard % common == b.shard % common;
}

std::vector<MergedPart> distinct_parts(const std::vector<Summary>& campaigns) {
  std::vector<MergedPart> parts;
  std::vector<const Summary*> owners;
  for (const Summary& campaign : campaigns) {
    for (const MergedPart& part : parts_of(campaign)) {
      const auto twin = std::ranges::find_if(
          parts, [&](const MergedPart& other) { return share_programs(part, other); });
      if (twin != parts.end()) {
        fail<InputError>(
            "{} (shard {}/{}) and {} (shard {}/{}) share programs of seed {}, which would count "
            "twice",
            printable(owners[twin - parts.begin()]->folder), twin->shard, twin->shards,
            printable(campaign.folder), part.shard, part.shards, part.seed);
      }
      parts.push_back(part);
      owners.push_back(&campaign);
    }
  }
  return parts;
}

// Each part whole, and each seed's shards all there.
bool is_complete(const std::vector<MergedPart>& parts) {
  std::map<uint64_t, double> share_by_seed;
  for (const MergedPart& part : parts) {
    share_by_seed[part.seed] += part.finished ? 1 / static_cast<double>(part.shards) : 0;
  }
  return std::ranges::all_of(share_by_seed,
                             [](const auto& seed) { return seed.second > 1 - 0.1 / kMostShards; });
}

// Known ones first, then in the order in which one campaign would have met them.
std::vector<Finding> join_findings(std::vector<Summary>& campaigns) {
  std::vector<Finding> all;
  for (Summary& campaign : campaigns) {
    std::ranges::move(campaign.findings, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, [](const Finding& finding) {
    return std::tuple(!finding.known, finding.index, finding.seed);
  });
  campaign::Causes causes(false);
  for (Finding& finding : all) {
    causes.adopt(std::move(finding), true);
  }
  return causes.findings();
}

// All of the first campaign's, and those of the others whose ids are new.
std::vector<KnownEntry> join_entries(const std::vector<Summary>& campaigns,
                                     std::vector<KnownEntry> Summary::* list) {
  std::vector<KnownEntry> entries;
  std::set<std::string_view> ids;
  for (const Summary& campaign : campaigns) {
    for (const KnownEntry& entry : campaign.*list) {
      if (ids.insert(entry.id).second || &campaign == &campaigns.front()) {
        entries.push_back(entry);
      }
    }
  }
  return entries;
}

}  // namespace

void add_totals(Summary& total, const Summary& part) {
  for (const auto count :
       {&Tally::passed, &Tally::failed, &Tally::refused, &Tally::unsupported, &Tally::inherited,
        &Tally::handed_back, &Tally::skipped, &Tally::unconfirmed, &Tally::proved, &Tally::unknown,
        &Tally::by_shortcut}) {
    total.tally.*count += part.tally.*count;
  }
  total.callers.add(part.callers);
  total.requires_gradients |= part.requires_gradients;
  total.requires_calls |= part.requires_calls;
  for (const auto seconds : {&Effort::checking, &Effort::minimizing, &Effort::diagnosing}) {
    total.effort.*seconds += part.effort.*seconds;
  }
  if (!total.packing_stopped_by) {
    total.packing_stopped_by = part.packing_stopped_by;
  }
  total.effort.reductions += part.effort.reductions;
  total.effort.tests += part.effort.tests;
  for (const auto& [reason, count] : part.reasons) {
    total.reasons[reason] += count;
  }
  total.reason_examples.insert(part.reason_examples.begin(), part.reason_examples.end());
  total.lost += part.lost;
  for (const LeftOut& each : part.left_out) {
    if (each.by == LeftOut::By::Learning) {
      add_left_out(total.left_out, each);
    }
  }
  for (const auto count :
       {&Learning::probes, &Learning::failed_probes, &Learning::answered, &Learning::view_writes}) {
    total.learning.*count += part.learning.*count;
  }
  total.learning.overloads = std::max(total.learning.overloads, part.learning.overloads);
  total.learning.expects_view_writes |= part.learning.expects_view_writes;
  total.learning.late.sent += part.learning.late.sent;
  total.learning.late.compared += part.learning.late.compared;
  campaign::add_coverage(total.coverage, campaign::in_our_terms(part.coverage));
}

Summary merge_campaigns(const std::vector<std::string>& folders, const std::string& out,
                        const MergeOptions& options) {
  std::vector<Summary> campaigns;
  for (const std::string& folder : folders) {
    campaigns.push_back(load_campaign(folder));
    campaign::require_same_settings(campaigns.front(), campaigns.back());
  }
  ensure(!campaigns.empty(), "there is nothing to merge");
  std::ranges::sort(campaigns, {}, [](const Summary& each) {
    const MergedPart first = parts_of(each).front();
    return std::pair(first.seed, first.shard);
  });

  Summary merged = campaigns.front();
  merged.shard = 0;
  merged.shards = 1;
  merged.bookmark = {};
  merged.coverage = campaign::in_our_terms(merged.coverage);
  merged.parts = distinct_parts(campaigns);
  merged.ending =
      is_complete(merged.parts) ? Summary::Ending::Finished : Summary::Ending::Interrupted;
  for (size_t i = 1; i < campaigns.size(); ++i) {
    add_totals(merged, campaigns[i]);
    merged.seconds = std::max(merged.seconds, campaigns[i].seconds);
    merged.unsorted += campaigns[i].unsorted;
    merged.min_passed = std::max(merged.min_passed, campaigns[i].min_passed);
  }
  merged.min_passed = options.min_passed.value_or(merged.min_passed);
  merged.requires_all = options.requires_all;
  merged.known = join_entries(campaigns, &Summary::known);
  merged.stale = join_entries(campaigns, &Summary::stale);
  merged.findings = join_findings(campaigns);

  campaign::Output output(out, IfTaken::Refuse);
  merged.folder = output.folder();
  for (const Summary& campaign : campaigns) {
    output.copy_unsorted(campaign.folder, campaign.seed);
  }
  output.write(merged);
  return merged;
}

}  // namespace viewsmith
