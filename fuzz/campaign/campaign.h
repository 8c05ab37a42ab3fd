#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/generator/generator.h"
#include "fuzz/generator/statistics.h"
#include "oracle/finding.h"
#include "targets/target.h"

namespace viewsmith {

// What to do if the folder for the results holds a campaign already.
enum class IfTaken : uint8_t {
  Refuse,
  MoveAside,  // to FOLDER.1, FOLDER.2 and so on; if it still runs, go there instead
  Resume,
};

struct CampaignOptions {
  // Called once in each process that needs the target.
  std::function<std::unique_ptr<Target>()> make_target;
  std::vector<std::string> target_flags;  // for replay commands
  bool strict = false;
  bool prove = false;          // the graph of each program that passes
  double timeout_seconds = 0;  // for one program on a built-in target; 0 takes the default

  // These choose the programs. With 0, the target decides: slow ones get small and novel programs.
  uint64_t seed = 0;
  int ops = 0;
  int candidates = 0;             // generated for each one that an external target gets
  std::optional<int> mechanisms;  // as in GeneratorOptions; by default, external targets get none

  // As in GeneratorOptions. By default, a target gets what it takes; if they are given, it must.
  std::optional<int> gradients;
  std::optional<int> calls;
  CallerShares usual_callers;  // with_defaults() sets it

  int64_t max_elements = kUsualMaxElements;
  Scope scope;  // the user's; the target's profile and what is learned narrow it further
  bool learns = true;
  uint64_t shard = 0;
  uint64_t shards = 1;

  // It ends at the first of these, counted from its first start. With neither, it runs for 10
  // seconds, or if resumed, to the limits that it had.
  std::optional<uint64_t> runs;  // over all shards, skipped programs included
  std::optional<double> seconds;
  bool awaits_first_answer = false;  // with_defaults() sets it, if it chooses the 10 seconds
  bool only_minimizes = false;       // with_defaults() sets it, to finish what a campaign left over

  size_t pack = 0;  // programs in one function, on a target that packs; 0 takes its own number
  double min_passed = kDefaultMinPassed;

  int jobs = 0;  // 0: one for each processor
  std::vector<KnownEntry> known;
  std::string folder = "viewsmith-out";
  IfTaken if_taken = IfTaken::MoveAside;
  ProgramStatistics* statistics = nullptr;

  std::function<bool()> is_interrupted;
  std::function<void(const std::string& line)> on_news;
  std::function<void(const Summary&, std::optional<double> seconds_left)> on_progress;

  GeneratorOptions generator() const {
    return {.ops = ops,
            .mechanisms = mechanisms.value_or(0),
            .max_elements = max_elements,
            .scope = scope,
            .gradients = gradients.value_or(usual_callers.gradients),
            .calls = calls.value_or(usual_callers.calls)};
  }

  // Roughly how many times as long as usual a statement takes, for the size of its tensors.
  int statement_cost() const { return static_cast<int>(max_elements / kUsualMaxElements); }
};

// Fuzzes the target in child processes, minimizes what fails, groups it by root cause, and keeps
// the results on disk as it goes. They stay there if it throws.
Summary run_campaign(const CampaignOptions& options);

}  // namespace viewsmith
