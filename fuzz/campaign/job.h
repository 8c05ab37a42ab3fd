#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/known_entries.h"
#include "fuzz/campaign/learning/inquiry.h"
#include "fuzz/campaign/packs.h"
#include "fuzz/minimizer/reduction.h"
#include "targets/isolation/forked_server.h"

// A job is a child process that does one task at a time. All decisions are the parent's.
namespace viewsmith::campaign {

// Generates and checks the programs first, first + step and so on, below `end`.
struct ScanTask {
  uint64_t first = 0;
  uint64_t end = 0;
  uint64_t step = 1;
  std::vector<Signature> avoided;
  std::vector<Symptom> known_bugs;  // for Search::is_known
};

struct ScanResult {
  int64_t passed = 0;
  int64_t proved = 0;
  int64_t skipped = 0;
  std::vector<uint64_t> indices;  // of all other programs
  std::vector<Examined> seen;     // likewise
  std::vector<uint64_t> statistics;
  Coverage coverage;
  CallerTallies callers;
};

// Gives a CheckResult for each.
struct CheckTask {
  std::vector<Program> programs;
  size_t alone = 0;                 // so many, from the first, are kept out of the pack
  size_t audits = 0;                // see try_packed()
  bool takes_shortcut = false;      // likewise
  size_t enough_failures = 0;       // likewise
  std::vector<Symptom> known_bugs;  // for Search::is_known
  std::vector<Symptom> repeats;     // for PackOptions::is_repeat
};

// Gives an EntryStatus for this position in CampaignOptions::known.
struct RecheckTask {
  size_t entry = 0;
};

// Gives an optional Reduction.
struct MinimizeTask {
  Program program;
  std::vector<Signature> other_causes;
  int64_t max_tests = 0;
  size_t pack = 1;
  double deadline = 0;  // in monotonic_seconds()
  Scope scope;
  std::vector<Symptom> known_bugs;
};

// Gives a Diagnosis.
struct DiagnoseTask {
  Program program;
  MismatchKind kind = MismatchKind::Value;
};

using Task = std::variant<ScanTask, CheckTask, RecheckTask, MinimizeTask, DiagnoseTask, LearnTask>;
using Result = std::variant<ScanResult, std::vector<CheckResult>, EntryStatus,
                            std::optional<Reduction>, Diagnosis, LearnResult>;

// A scan that did not come back, and the program that it was on.
struct FatalProgram {
  uint64_t index = 0;
  Verdict verdict;
};

class Job {
 public:
  // The options have no zeros left. Workers keep their temporary files in `scratch_folder`.
  Job(const CampaignOptions& options, std::string scratch_folder);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  void start(Task task);

  // Whether a worker of the target has started.
  bool was_greeted() const { return progress_->was_greeted; }

  // Readable when poll() may have news; -1 between tasks.
  int descriptor() const;

  // Does not wait. Throws TargetError if the process died and no program is to blame.
  std::variant<std::monostate, Result, FatalProgram> poll();

 private:
  // Memory that the child shares with the parent.
  struct ScanProgress {
    std::atomic<uint64_t> index;
    std::atomic<bool> in_target;
    std::atomic<bool> was_greeted;
  };

  class Child;

  FatalProgram blame_current_program(MismatchKind kind);

  const CampaignOptions& options_;
  std::string scratch_folder_;
  ScanProgress* progress_;
  uint64_t last_index_ = 0;

  // Scans run a built-in target in their own process. Other tasks fork again to isolate it, which
  // threads and devices do not survive, so they have a process that has never run it.
  std::optional<ForkedServer> scanner_;
  std::optional<ForkedServer> examiner_;
  ForkedServer* busy_ = nullptr;
};

}  // namespace viewsmith::campaign
