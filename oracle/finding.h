#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "oracle/diagnosis.h"
#include "oracle/left_out.h"
#include "oracle/symptom.h"
#include "oracle/traits/table.h"
#include "oracle/verdict.h"

namespace viewsmith {

// One form in which a root cause shows.
struct Signature {
  Symptom symptom;
  TraitSet essentials;  // what a program must do to fail so
  bool skip = true;     // programs that have the essentials are mostly not worth running

  // These two are not stored.
  bool is_known = false;  // it is a known entry's, and so must be matched strictly
  size_t calls = 0;       // in its minimal program, if that is at hand
};

// A probe that fails gets a number from here on, which no generated program has.
inline constexpr uint64_t kFirstProbeIndex = uint64_t{1} << 52;
constexpr bool is_probe(uint64_t index) { return index >= kFirstProbeIndex; }

// A failure that only the Python package can run, as it has foreign calls or its backend has no
// name.
struct ForeignText {
  std::string program;  // empty if the graph could not be written as one
  std::string explanation;
  int64_t statements = 0;
};

// What a finding in a user's own code has beyond a generated one.
struct UsersCode {
  std::vector<std::string> source_lines;  // such as "model.py:12: x += y"
  std::vector<std::string> notes;
  std::optional<ForeignText> foreign;  // then the finding's programs are empty
};

// One root cause.
struct Finding {
  std::string id;
  std::vector<Signature> signatures;  // the first names it
  int64_t count = 0;                  // failing programs

  bool known = false;
  std::string link;

  Program program;
  Verdict verdict;  // of `program`
  bool minimized = false;
  bool from_pack = false;  // `original` is a whole pack, whose members do not fail alone
  std::vector<MismatchKind> inner_kinds;  // what shows if `program` returns its intermediates too

  Program original;    // the first that failed
  uint64_t index = 0;  // its number
  uint64_t seed = 0;   // its seed; a merged campaign may have several
  double seconds = 0;  // into the campaign

  // If time ran out before it was minimized: the other programs with its symptom.
  std::vector<Program> others;

  // On an external target: the next few that failed by this cause, for trying a fix on.
  static constexpr size_t kMostRepeats = 8;
  std::vector<Program> repeats;

  Diagnosis diagnosis;
  UsersCode users_code;

  const Signature& signature() const { return signatures.front(); }
  const Cause& cause() const { return signature().symptom.cause; }
};

// A finding that is not to fail the job. It has signatures, a program, or both.
struct KnownEntry {
  std::string id;
  std::string place;                 // "file:line"
  std::vector<std::string> targets;  // patterns; none stands for every target
  MismatchKind kind = MismatchKind::Value;
  std::vector<Signature> signatures;
  std::optional<Program> program;
  std::string link;
  std::string versions;
  std::string fixed_in;

  // What `program` was found to fail by, which spares a search. It never decides a match.
  Cause cause;
};

// What became of a campaign's programs.
struct Tally {
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t refused = 0;
  int64_t unsupported = 0;
  int64_t inherited = 0;    // they fail, but no worse than on the baseline
  int64_t handed_back = 0;  // of the unsupported ones: the backend left them to eager
  int64_t skipped = 0;      // they have the essentials of a finding
  int64_t unconfirmed = 0;  // of those that failed: only in a pack, and not alone
  int64_t proved = 0;       // of those that passed, with --prove
  int64_t unknown = 0;      // likewise
  int64_t by_shortcut = 0;  // of those that passed: only on Target::shortcut()

  int64_t compared() const { return passed + failed + inherited; }
  int64_t programs() const { return compared() + refused + unsupported; }
};

// The programs that have a backward pass, or those that have a second call.
struct CallerTally {
  int64_t programs = 0;
  int64_t compared = 0;
  int64_t passed = 0;

  void count(Verdict::Kind verdict);
  void add(const CallerTally& more);
};

struct CallerTallies {
  CallerTally gradients;
  CallerTally calls;

  void count(const Program& program, Verdict::Kind verdict);
  void add(const CallerTallies& more);
};

// How a campaign found out what an open profile does not say.
struct Learning {
  // Programs that the target was sent.
  struct Share {
    int64_t sent = 0;
    int64_t compared = 0;
  };

  int64_t overloads = 0;  // that the flags and the profile left; 0 if the profile is closed
  int64_t probes = 0;
  int64_t failed_probes = 0;
  int64_t answered = 0;     // programs that were taken or refused while the profile was open
  int64_t view_writes = 0;  // of those: they write through a view, and passed
  bool expects_view_writes = false;  // before anything was learned, many programs did
  Share late;                        // after the first minute, also if the profile is closed
};

// Where the jobs' time went, in seconds.
struct Effort {
  double checking = 0;
  double minimizing = 0;
  double diagnosing = 0;
  int64_t reductions = 0;  // programs minimized
  int64_t tests = 0;       // candidates that they took
};

// How many programs write through a view, by the kind of each. A fast target's are only sampled.
struct Coverage {
  int64_t programs = 0;  // that were looked at
  std::vector<std::string> writes;
  std::vector<std::string> views;
  std::vector<int64_t> counts;  // a row for each of `writes`

  int64_t count(size_t write, size_t view) const { return counts[write * views.size() + view]; }
};

inline constexpr int64_t kMostShards = 1'000'000;

// A shard's programs from `first` on, and below `end`.
struct ProgramRange {
  uint64_t first = 0;
  uint64_t end = 0;
};

// A pack that fails as one program, under the number of its first failing member.
struct FailingPack {
  uint64_t index = 0;
  Program program;
};

// Where a campaign would go on.
struct Bookmark {
  uint64_t next_run = 0;
  std::vector<ProgramRange> unchecked;  // handed out before that run, and not yet answered
  std::vector<uint64_t> unsorted;       // failing programs that no minimized finding accounts for
  std::vector<FailingPack> packs;       // those of them that no number can generate again
  std::string generator;  // its generator_fingerprint(); empty in folders that are older than that
  std::map<std::string, int64_t> taken;  // how often the target took each operator, dtype and trait
};

// One of the campaigns that a merged one was made from.
struct MergedPart {
  uint64_t seed = 0;
  uint64_t shard = 0;
  uint64_t shards = 1;
  bool finished = false;
};

inline constexpr double kDefaultMinPassed = 5;

struct Summary {
  enum class Ending : uint8_t { Running, Finished, Interrupted, Failed };

  std::string target;
  std::vector<std::string> target_flags;  // all that choose it on a command line
  std::vector<std::string> scope_flags;   // --only-ops and its like
  uint64_t seed = 0;
  int ops = 0;
  int mechanisms = 0;
  int gradients = 0;
  int calls = 0;
  int64_t max_elements = 0;
  int candidates = 0;
  uint64_t shard = 0;
  uint64_t shards = 1;
  std::optional<uint64_t> runs;           // the limits that it was given
  std::optional<double> time_limit;       // in `seconds`
  std::vector<MergedPart> parts;          // none unless it was merged
  double min_passed = kDefaultMinPassed;  // percent of the programs
  bool requires_all = false;              // if merged: a missing or unfinished shard is a failure

  // The user asked for such programs, so the floor holds for them too.
  bool requires_gradients = false;
  bool requires_calls = false;

  std::string folder;
  Ending ending = Ending::Running;
  double seconds = 0;
  Tally tally;
  CallerTallies callers;
  Effort effort;
  std::map<std::string, int64_t> reasons;              // for refused and unsupported programs
  std::map<std::string, std::string> reason_examples;  // by reason: the target's first words for it
  std::string activity;                                // what the jobs are doing; not saved
  std::vector<LeftOut> left_out;
  std::vector<std::string> not_shown;  // the parts of a run that the profile keeps from comparison
  bool seldom_writes = false;          // through a view, in what the flags and the profile leave
  Learning learning;
  Coverage coverage;
  Bookmark bookmark;
  std::vector<Finding> findings;
  int64_t unsorted = 0;  // failures that no minimized finding or known entry accounts for
  int64_t lost = 0;      // of those: they were not saved, and this generator cannot make them again

  // The program that passed in a pack and failed alone. No pack was made after it.
  std::optional<uint64_t> packing_stopped_by;

  std::vector<KnownEntry> known;  // the entries in force
  std::vector<KnownEntry> stale;  // those whose programs no longer fail

  size_t new_findings() const;

  // Too few programs passed for "nothing new" to mean anything.
  bool is_below_floor() const;

  // One way to be so: learning has left too few of the programs that a campaign is for.
  bool lacks_view_writes() const;

  // Two more: too few passed of the kinds that the user asked for.
  bool lacks_gradients() const;
  bool lacks_calls() const;

  // A shard is missing or has not finished.
  bool lacks_a_shard() const { return !parts.empty() && ending != Ending::Finished; }
};

}  // namespace viewsmith
