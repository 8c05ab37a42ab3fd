#include "fuzz/campaign/scheduler.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "fuzz/campaign/coverage.h"
#include "reports/excerpt.h"
#include "targets/check.h"

namespace viewsmith::campaign {
namespace {

constexpr uint64_t kStatementsPerScan = 2048;
constexpr size_t kProbesPerTask = 64;

// While fewer failures than this wait, one job minimizes and the others fuzz: what it finds will
// often account for them.
constexpr size_t kBacklogPerMinimizer = 6;

// Passes that are run again alone: more from the first packs, which may be a short campaign's only.
constexpr size_t kFirstPacks = 4;
constexpr size_t kAuditsOfFirstPacks = 4;

// The first finding waits for so many of a pack's failures to be confirmed, and not for all.
constexpr size_t kFailuresToStartWith = 3;

// Of so many packs, the first goes the full way and the others take the target's shortcut.
constexpr size_t kPacksPerFullOne = 16;

// Of the jobs' time, while there is fuzzing to do.
constexpr double kShareForFindings = 1.0 / 3;
constexpr double kShareForMinorKinds = 0.2;

// Findings have their share of a campaign's first seconds in advance. So the order of a short
// campaign's work does not depend on the clock.
constexpr double kSecondsOfCredit = 180;

// Wrong results matter more than these, which announce themselves or do little harm.
bool is_minor(MismatchKind kind) { return kind >= MismatchKind::Layout; }

bool is_waiting(const Failure& failure, Failure::State state) {
  return failure.state == state && !failure.in_flight && !failure.is_out_of_time;
}

// They will be one finding, for all that can be told before either is minimized.
bool are_twins(const Symptom& one, const Symptom& other) {
  return one.has_same_cause(other) || (!one.message.empty() && one == other);
}

// On an external target a crash costs a restart, a hang a timeout, and an exception cannot be
// packed.
int64_t max_tests_for(MismatchKind kind) {
  switch (kind) {
    case MismatchKind::Hang:
      return 40;
    case MismatchKind::Crash:
      return 80;
    case MismatchKind::Exception:
      return 70;
    default:
      return 600;
  }
}

}  // namespace

Scheduler::Scheduler(const CampaignOptions& options, const Target& target, Triage& triage,
                     Learner& learner, Summary& summary)
    : options_(options),
      target_(target),
      triage_(triage),
      learner_(learner),
      summary_(summary),
      picker_(options),
      next_run_(options.shard) {}

std::optional<Assignment> Scheduler::next(const TimeLeft& time_left) {
  std::deque<size_t>& undiagnosed = triage_.undiagnosed();
  Causes& causes = triage_.causes();
  std::erase_if(undiagnosed, [&](size_t cause) { return causes.resolve(cause) != cause; });
  if (!undiagnosed.empty()) {
    const size_t cause = undiagnosed.front();
    undiagnosed.pop_front();
    return Assignment{
        .task = DiagnoseTask{causes[cause].program, causes[cause].signature().symptom.kind},
        .cause = cause};
  }
  return target_.is_external() ? next_on_external(time_left) : next_on_built_in(time_left);
}

// Failures are minimized one at a time and in the order of their programs, so that the findings do
// not depend on the number of jobs.
std::optional<Assignment> Scheduler::next_on_built_in(const TimeLeft& time_left) {
  Failure* first = nullptr;
  bool has_unexplained = false;
  for (Failure& failure : triage_.failures()) {
    if (failure.state != Failure::State::Settled) {
      first = first == nullptr || failure.index < first->index ? &failure : first;
      has_unexplained = has_unexplained || failure.state == Failure::State::Unexplained;
    }
  }
  const uint64_t horizon = first == nullptr ? std::numeric_limits<uint64_t>::max() : first->index;
  const bool waits_for_scan =
      time_left.fuzz && !waiting_scans_.empty() && waiting_scans_.begin()->first < horizon;
  if (waits_for_scan) {
    return scan();
  }
  if (first != nullptr && is_waiting(*first, Failure::State::Unexplained) && minimizing_ == 0 &&
      (running_.empty() || running_.begin()->first >= horizon)) {
    return minimize(*first, time_left);
  }
  if (std::optional<Assignment> probes = check(kProbesPerTask, false)) {
    return probes;
  }
  return time_left.fuzz && !has_unexplained ? scan() : std::nullopt;
}

std::optional<Assignment> Scheduler::next_on_external(const TimeLeft& time_left) {
  const bool may_fuzz = time_left.fuzz && has_runs_left();
  if (std::optional<LearnTask> inquiry =
          may_fuzz ? learner_.next(time_left.minimize_until) : std::nullopt) {
    return Assignment{.task = std::move(*inquiry)};
  }
  const Effort& effort = summary_.effort;
  const double spent = effort.checking + effort.minimizing + effort.diagnosing;
  const bool minor_has_time = !may_fuzz || seconds_on_minor_kinds_ <= kShareForMinorKinds * spent;
  // The first finding waits for nothing.
  const double ahead = std::clamp(kSecondsOfCredit - spent, 0.0, time_left.seconds * options_.jobs);
  const bool has_time =
      !may_fuzz ||
      (effort.reductions == 0
           ? minimizing_ == 0
           : share_left(ahead) >= seconds_for_one_finding() * static_cast<double>(1 + minimizing_));
  Failure* best = has_time ? most_urgent(minor_has_time) : nullptr;
  if (best != nullptr && (!may_fuzz || backlog() >= minimizing_ * kBacklogPerMinimizer)) {
    if (std::optional<Assignment> assignment = minimize(*best, time_left)) {
      return assignment;
    }
  }
  std::optional<Assignment> checks =
      check(pack_size(), may_fuzz && !learner_.holds_programs_back());
  // What is put off needs time for its turn, and known failures would not make the campaign fail.
  if (checks && summary_.tally.failed == 0 && summary_.known.empty() &&
      time_left.seconds >= kSecondsOfCredit) {
    std::get<CheckTask>(checks->task).enough_failures = kFailuresToStartWith;
  }
  // If the last programs needed no run, it is now the turn of the failures that were held back.
  return !checks && may_fuzz && !has_runs_left() ? next_on_external(time_left) : checks;
}

double Scheduler::seconds_for_one_finding() const {
  const Effort& effort = summary_.effort;
  return (effort.minimizing + effort.diagnosing) /
         static_cast<double>(std::max<int64_t>(effort.reductions, 1));
}

// How much longer the jobs may work on findings, if they have that much time ahead in all.
double Scheduler::share_left(double seconds_ahead) const {
  const Effort& effort = summary_.effort;
  const double on_findings = effort.minimizing + effort.diagnosing;
  return kShareForFindings * (effort.checking + on_findings + seconds_ahead) - on_findings;
}

// New causes go first.
Failure* Scheduler::most_urgent(bool takes_minor_kinds) {
  const auto urgency = [&](const Failure& failure) {
    const MismatchKind kind = failure.symptom.kind;
    return std::tuple(!failure.known_cause, failure.is_audited, triage_.may_be_a_repeat(failure),
                      is_minor(kind), failure.symptom.depth.value_or(0), gravity(kind),
                      failure.program.forward().body.size());
  };
  Failure* best = nullptr;
  std::invoke_result_t<decltype(urgency), const Failure&> best_urgency;
  for (Failure& failure : triage_.failures()) {
    const auto is_its_twin = [&](const Failure& other) {
      const bool in_packs = other.from_pack && failure.from_pack;
      return other.in_flight && (are_twins(other.symptom, failure.symptom) ||
                                 (in_packs && other.symptom == failure.symptom));
    };
    if (!is_waiting(failure, Failure::State::Unexplained) ||
        (!takes_minor_kinds && is_minor(failure.symptom.kind) && !failure.known_cause)) {
      continue;
    }
    if (const auto own = urgency(failure); (best == nullptr || own < best_urgency) &&
                                           std::ranges::none_of(triage_.failures(), is_its_twin)) {
      best = &failure;
      best_urgency = own;
    }
  }
  return best;
}

size_t Scheduler::pack_size() const {
  return summary_.packing_stopped_by ? 1 : learner_.pack_size(options_.pack);
}

size_t Scheduler::backlog() const {
  return static_cast<size_t>(std::ranges::count_if(triage_.failures(), [](const Failure& failure) {
    return is_waiting(failure, Failure::State::Unexplained) && !is_minor(failure.symptom.kind);
  }));
}

std::optional<Assignment> Scheduler::minimize(Failure& failure, const TimeLeft& time_left) {
  if (monotonic_seconds() >= time_left.minimize_until) {
    return std::nullopt;
  }
  MinimizeTask task{.program = failure.program,
                    .max_tests = target_.is_external() ? max_tests_for(failure.symptom.kind) : 0,
                    .pack = failure.from_pack ? 1 : pack_size(),
                    .deadline = time_left.minimize_until,
                    .scope = learner_.scope(),
                    .known_bugs = triage_.causes().known_bugs()};
  for (const Form& form : triage_.causes().forms()) {
    if (may_explain(form.signature, failure.symptom)) {
      task.other_causes.push_back(form.signature);
    }
  }
  failure.in_flight = true;
  ++minimizing_;
  return Assignment{.task = std::move(task), .failure = &failure};
}

// Probes run alone, since one that only passed in a pack would put a failure down to the wrong
// cause.
std::optional<Assignment> Scheduler::check(size_t count, bool may_fuzz) {
  // Large tensors are asked for in order to reach the very loops that a shortcut skips, and a
  // program that was put off may have failed in them.
  const bool takes_shortcut = (count > 1 || (summary_.packing_stopped_by && options_.pack > 1)) &&
                              checks_ % kPacksPerFullOne != 0 &&
                              options_.max_elements <= kUsualMaxElements && waiting_scans_.empty();
  Assignment assignment{.task = CheckTask{.takes_shortcut = takes_shortcut,
                                          .known_bugs = triage_.causes().known_bugs(),
                                          .repeats = triage_.causes().identified()}};
  for (Failure& failure : triage_.failures()) {
    if (assignment.checked.size() < count && is_waiting(failure, Failure::State::Suspect)) {
      failure.in_flight = true;
      assignment.checked.push_back({.suspect = &failure});
      std::get<CheckTask>(assignment.task).programs.push_back(failure.probe);
    }
  }
  const size_t probes = assignment.checked.size();
  std::get<CheckTask>(assignment.task).alone = probes;
  // Bounded, so that a target which supports next to nothing cannot keep us here.
  for (size_t tries = 0; may_fuzz && has_runs_left() && tries < 16 * count; ++tries) {
    if (assignment.checked.size() < probes + count) {
      add_new_program(assignment);
    }
  }
  std::get<CheckTask>(assignment.task).audits = checks_ < kFirstPacks ? kAuditsOfFirstPacks : 1;
  checks_ += assignment.checked.size() > probes ? 1 : 0;
  const bool is_idle = assignment.checked.empty() && !(may_fuzz && has_runs_left());
  return is_idle ? std::nullopt : std::optional(std::move(assignment));
}

// The first of those that were picked before the campaign was resumed, or else a new one.
Pick Scheduler::pick_in_scope() {
  for (;;) {
    try {
      if (waiting_scans_.empty()) {
        return picker_.pick(next_run_, learner_.scope());
      }
      GeneratorOptions generator = options_.generator();
      generator.scope = learner_.scope();
      const uint64_t index = waiting_scans_.begin()->first;
      return {index, generate(options_.seed, index, generator)};
    } catch (const InputError&) {
      if (!learner_.retract()) {
        throw;
      }
    }
  }
}

void Scheduler::add_new_program(Assignment& assignment) {
  Pick pick = pick_in_scope();
  if (!waiting_scans_.empty()) {
    const ScanTask left = std::move(waiting_scans_.extract(waiting_scans_.begin()).mapped());
    hand_out(assignment, std::move(pick));
    scan_again({left.first + left.step, left.end, left.step});
    return;
  }
  next_run_ += options_.shards;
  const Program& program = pick.generated.program;
  if (const std::optional<Verdict> verdict = verdict_without_run(
          target_.contract(), program, pick.generated.expected, options_.strict)) {
    count_uncompared(*verdict);
    summary_.callers.count(program, verdict->kind);
    return;
  }
  Causes& causes = triage_.causes();
  const TraitSet& traits = pick.traits;
  if (should_skip(causes.avoided(), traits, pick.index)) {
    ++summary_.tally.skipped;
    return;
  }
  causes.note_program(traits);
  if (options_.statistics != nullptr) {
    options_.statistics->add(program, traits);
  }
  cover(summary_.coverage, traits);
  hand_out(assignment, std::move(pick));
}

void Scheduler::hand_out(Assignment& assignment, Pick pick) {
  running_[pick.index] = pick.index + 1;
  assignment.checked.push_back({.index = pick.index, .features = std::move(pick.features)});
  std::get<CheckTask>(assignment.task).programs.push_back(std::move(pick.generated.program));
}

std::optional<Assignment> Scheduler::scan() {
  ScanTask task;
  if (!waiting_scans_.empty()) {
    task = std::move(waiting_scans_.extract(waiting_scans_.begin()).mapped());
  } else if (has_runs_left()) {
    const uint64_t programs =
        std::max<uint64_t>(kStatementsPerScan / options_.ops / options_.statement_cost(), 1);
    task = {.first = next_run_, .step = options_.shards};
    task.end = next_run_ + programs * task.step;
    task.end = std::min(task.end, options_.runs.value_or(task.end));
    next_run_ += (task.end - task.first + task.step - 1) / task.step * task.step;
  } else {
    return std::nullopt;
  }
  task.avoided = triage_.causes().avoided();
  task.known_bugs = triage_.causes().known_bugs();
  running_[task.first] = task.end;
  return Assignment{.task = std::move(task)};
}

void Scheduler::scan_again(ScanTask scan) {
  if (scan.first < scan.end) {
    waiting_scans_[scan.first] = std::move(scan);
  }
}

Bookmark Scheduler::bookmark() const {
  Bookmark bookmark{
      .next_run = next_run_, .unsorted = triage_.unsorted(), .packs = triage_.unsorted_packs()};
  for (const auto& [first, end] : running_) {
    bookmark.unchecked.push_back({first, end});
  }
  for (const auto& [first, scan] : waiting_scans_) {
    bookmark.unchecked.push_back({first, scan.end});
  }
  learner_.mark(bookmark);
  return bookmark;
}

void Scheduler::resume(const Bookmark& bookmark) {
  learner_.resume(bookmark);
  next_run_ = bookmark.next_run;
  for (const ProgramRange& range : bookmark.unchecked) {
    scan_again({range.first, range.end, options_.shards});
  }
}

bool Scheduler::has_runs_left() const {
  return !waiting_scans_.empty() || !options_.runs || next_run_ < *options_.runs;
}

void Scheduler::note_done(const Assignment& assignment) {
  const double seconds = monotonic_seconds() - assignment.started;
  Effort& effort = summary_.effort;
  if (const auto* diagnosis = std::get_if<DiagnoseTask>(&assignment.task)) {
    ++diagnoses_;
    effort.diagnosing += seconds;
    seconds_on_minor_kinds_ += is_minor(diagnosis->kind) ? seconds : 0;
  } else if (Failure* failure = assignment.failure) {
    failure->in_flight = false;
    --minimizing_;
    ++effort.reductions;
    effort.minimizing += seconds;
    seconds_on_minor_kinds_ += is_minor(failure->symptom.kind) ? seconds : 0;
  } else {
    effort.checking += seconds;
  }
  if (const auto* scan = std::get_if<ScanTask>(&assignment.task)) {
    running_.erase(scan->first);
  }
  for (const Checked& checked : assignment.checked) {
    if (checked.suspect != nullptr) {
      checked.suspect->in_flight = false;
    } else {
      running_.erase(checked.index);
    }
  }
}

double Scheduler::seconds_to_settle(double seconds_left) const {
  const Effort& effort = summary_.effort;
  if (!target_.is_external()) {
    return 0;
  }
  // The last pack may bring suspects of known causes, whose probes must still be run.
  const double for_probes =
      summary_.known.empty()
          ? 0
          : 2 * effort.checking / static_cast<double>(std::max<size_t>(checks_, 1));
  if (effort.reductions == 0) {
    return for_probes;
  }
  const double each = effort.minimizing / static_cast<double>(effort.reductions);
  const double needed = each * (1 + count_open_cases() / options_.jobs) + seconds_to_diagnose();
  // The last finding runs on past the time limit.
  const double share = share_left(seconds_left * options_.jobs) - seconds_for_one_finding();
  const double allowed = std::max(share, 0.0) / options_.jobs;
  return for_probes + std::min(needed, allowed);
}

double Scheduler::seconds_to_diagnose() const {
  return diagnoses_ == 0 ? 0
                         : summary_.effort.diagnosing / static_cast<double>(diagnoses_) *
                               (1 + count_open_cases() / options_.jobs);
}

// Failures with one cause will be one finding.
double Scheduler::count_open_cases() const {
  std::vector<const Symptom*> open;
  for (const Failure& failure : triage_.failures()) {
    const auto is_its_twin = [&](const Symptom* other) {
      return are_twins(*other, failure.symptom);
    };
    if (failure.state == Failure::State::Unexplained && !failure.is_audited &&
        std::ranges::none_of(open, is_its_twin)) {
      open.push_back(&failure.symptom);
    }
  }
  return static_cast<double>(open.size());
}

void Scheduler::note_verdict(const Checked& checked, const Verdict& verdict) {
  picker_.note(checked.features, verdict, learner_.is_learning());
}

void Scheduler::put_off(const Checked& checked) {
  scan_again({checked.index, checked.index + 1, options_.shards});
}

void Scheduler::count_uncompared(const Verdict& verdict) {
  constexpr size_t kMaxReasons = 200;
  constexpr size_t kLongestReason = 300;
  summary_.tally.handed_back += verdict.handed_back ? 1 : 0;
  ++(verdict.kind == Verdict::Kind::Refused ? summary_.tally.refused : summary_.tally.unsupported);
  const std::string reason = message_stem(verdict.message);
  if (summary_.reasons.size() < kMaxReasons || summary_.reasons.contains(reason)) {
    ++summary_.reasons[reason];
    summary_.reason_examples.try_emplace(reason, first_line(verdict.message, kLongestReason));
  }
}

}  // namespace viewsmith::campaign
