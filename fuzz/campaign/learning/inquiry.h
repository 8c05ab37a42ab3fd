#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/learning/evidence.h"
#include "targets/layers.h"

// Finds out what a target refuses, by probes. docs/plugins.md has the rules.
//
// A refused program only names suspects: its parts that have seldom been taken. Each is tried with
// new probes that have the suspect, and otherwise only what the target has taken.
namespace viewsmith::campaign {

struct Refusal {
  std::vector<Part> parts;
  std::string message;
};

// Gives a LearnResult.
struct LearnTask {
  std::optional<Refusal> refusal;  // to be explained
  std::vector<Part> survey;        // to be tried, suspect or not

  Scope scope;
  Evidence evidence;
  bool takes_probes = false;  // a lone call has been taken, so refusing one says something
  uint64_t first_draw = 0;
  double deadline = 0;  // in monotonic_seconds()
};

struct FailedProbe {
  Program program;
  Examined seen;
};

struct LearnResult {
  std::vector<LeftOut> lessons;
  std::vector<Trial> trials;
  std::vector<Part> cleared;
  std::vector<FailedProbe> failures;
  bool takes_probes = false;
  uint64_t next_draw = 0;
};

// The parts worth probing, the likeliest first.
std::vector<Part> suspects_of(const Refusal& refusal, const Evidence& evidence,
                              const Target& target);

// `target` is isolated.
LearnResult inquire(LearnTask task, Target& target, const CampaignOptions& options);

}  // namespace viewsmith::campaign
