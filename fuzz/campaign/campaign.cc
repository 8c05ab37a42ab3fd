#include "fuzz/campaign/campaign.h"

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>

#include "core/spelling.h"
#include "fuzz/campaign/clock.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/job_pool.h"
#include "fuzz/campaign/known_entries.h"
#include "fuzz/campaign/left_over.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/output.h"
#include "fuzz/campaign/scheduler.h"
#include "fuzz/campaign/settings.h"
#include "oracle/listing.h"
#include "reports/campaign_json.h"
#include "reports/campaign_report.h"
#include "reports/wording.h"

namespace viewsmith {
namespace campaign {
namespace {

constexpr double kSecondsBetweenSaves = 5;
constexpr double kSecondsToLearn = 60;

// Keeps the jobs busy, and takes in what they find.
class Supervisor {
 public:
  Supervisor(const CampaignOptions& options, const Target& target, Output& output)
      : options_(options),
        target_(target),
        output_(output),
        summary_(empty_summary(options, target.name(), output.folder())),
        triage_(target.is_external()),
        learner_(options, target, summary_),
        scheduler_(options, target, triage_, learner_, summary_) {
    if (!output_.moved_to().empty()) {
      tell(text("The last campaign's results are now in {}", output_.moved_to()));
    }
  }

  Summary run(std::optional<Summary> earlier) {
    if (earlier) {
      // Until all is taken over, the folder must stay as it is.
      require_same_programs(*earlier, summary_);
      recheck_known();
      if (is_interrupted() || !take_over(*earlier)) {
        earlier->ending = Summary::Ending::Interrupted;
        return std::move(*earlier);
      }
    }
    try {
      if (!earlier) {
        output_.begin(summary_);
        recheck_known();
        clock_.start();
      }
      while (!is_interrupted() && !clock_.is_over() && hand_out_work()) {
        wait_for_news();
      }
      end(is_interrupted() ? Summary::Ending::Interrupted : Summary::Ending::Finished);
    } catch (const std::exception&) {
      end_after_error();
      throw;
    }
    return summary_;
  }

 private:
  bool is_interrupted() const { return options_.is_interrupted && options_.is_interrupted(); }

  void tell(const std::string& line) const {
    if (options_.on_news) {
      options_.on_news(line);
    }
  }

  // An entry whose program no longer fails must not hide anything.
  void recheck_known() {
    std::vector<size_t> entries;
    for (size_t i = 0; i < options_.known.size(); ++i) {
      if (applies_to(options_.known[i], summary_.target)) {
        entries.push_back(i);
      }
    }
    const std::vector<Result> answers =
        jobs_.answer_each(entries.size(), [&](size_t i) { return RecheckTask{entries[i]}; });
    for (size_t i = 0; i < answers.size(); ++i) {
      const auto& status = std::get<EntryStatus>(answers[i]);
      KnownEntry entry = options_.known[entries[i]];
      if (status.kind == EntryStatus::Kind::InForce) {
        entry.id = triage_.add_known(entry, status);
        summary_.known.push_back(std::move(entry));
      } else if (status.kind == EntryStatus::Kind::Stale) {
        summary_.stale.push_back(std::move(entry));
      }
    }
  }

  // The failures that were not sorted yet are checked again. False if that is interrupted.
  bool take_over(const Summary& earlier) {
    std::vector<LeftOver> unsorted = left_over_from(earlier, options_, target_, output_);
    std::vector<Result> answers = jobs_.answer_each(unsorted.size(), [&](size_t i) {
      return CheckTask{.programs = {unsorted[i].program},
                       .alone = 1,
                       .known_bugs = triage_.causes().known_bugs()};
    });
    if (answers.size() != unsorted.size()) {
      return false;
    }
    clock_.start(earlier.seconds, earlier.tally.programs() > 0);
    add_totals(summary_, earlier);
    scheduler_.resume(earlier.bookmark);
    output_.take_over(earlier);
    // A failure counts toward the first form that explains it, so their order is kept.
    std::vector<Finding> findings = earlier.findings;
    std::ranges::sort(findings, {}, &Finding::index);
    for (Finding& finding : findings) {
      announced_.insert(finding.id);
      triage_.add_earlier(std::move(finding));
    }
    const int64_t programs =
        std::ranges::count_if(unsorted, [](const LeftOver& each) { return !is_probe(each.index); });
    summary_.tally.failed -= std::min(programs, summary_.tally.failed);
    summary_.tally.unconfirmed -=
        std::min(std::ssize(earlier.bookmark.packs), summary_.tally.unconfirmed);
    summary_.lost += std::ssize(earlier.bookmark.unsorted) - std::ssize(unsorted);
    for (size_t i = 0; i < unsorted.size(); ++i) {
      LeftOver& each = unsorted[i];
      CheckResult& tried = std::get<std::vector<CheckResult>>(answers[i]).front();
      tried.packing = each.is_pack ? CheckResult::Packing::Breaks : tried.packing;
      if (tried.seen.verdict.kind == Verdict::Kind::Mismatch) {
        count_failure(each.index, std::move(tried), std::move(each.program), each.is_on_disk);
      } else {
        if (!is_probe(each.index)) {
          count(each.index, std::move(tried), &each.program);
        }
        no_longer_failing_.push_back(each.index);
      }
    }
    tell(text("Resuming after {}", render_progress(earlier, std::nullopt)));
    if (earlier.ending == Summary::Ending::Finished && options_.runs &&
        options_.runs == earlier.runs) {
      tell(
          "That campaign had finished: its programs are not run again, even if the target has "
          "changed");
    }
    return true;
  }

  Program program_at(uint64_t index) const {
    return generate(options_.seed, index, options_.generator()).program;
  }

  // False if all jobs are idle, and will stay so.
  bool hand_out_work() {
    const TimeLeft time_left = clock_.time_left(scheduler_);
    if (clock_.has_given_up()) {
      triage_.give_up();
    }
    for (JobPool::Member& state : jobs_.members()) {
      if (state.assignment) {
        continue;
      }
      state.assignment = scheduler_.next(time_left);
      if (state.assignment) {
        state.assignment->started = monotonic_seconds();
        state.job.start(state.assignment->task);
      }
    }
    summary_.activity = jobs_.activity();
    return jobs_.is_busy();
  }

  void wait_for_news() {
    jobs_.sleep_until_news();
    bool findings_changed = false;
    for (JobPool::Member& state : jobs_.members()) {
      if (state.job.was_greeted()) {
        clock_.note_greeting();
      }
      auto news = state.job.poll();
      if (std::holds_alternative<std::monostate>(news) || !state.assignment) {
        continue;
      }
      Assignment done = std::move(*state.assignment);
      state.assignment.reset();
      scheduler_.note_done(done);
      clock_.note_answer();
      if (Result* result = std::get_if<Result>(&news)) {
        std::visit([&](auto& each) { take(done, std::move(each)); }, *result);
      } else {
        take(done, std::get<FatalProgram>(std::move(news)));
      }
      findings_changed = findings_changed || done.failure != nullptr ||
                         std::holds_alternative<DiagnoseTask>(done.task);
    }
    if (findings_changed || monotonic_seconds() >= saved_ + kSecondsBetweenSaves) {
      save();
    }
    forget_settled();
    show_progress();
  }

  void take(const Assignment& /*scan*/, ScanResult result) {
    summary_.tally.passed += result.passed;
    summary_.tally.proved += result.proved;
    summary_.tally.unknown += options_.prove ? result.passed - result.proved : 0;
    summary_.tally.skipped += result.skipped;
    summary_.callers.add(result.callers);
    add_coverage(summary_.coverage, result.coverage);
    if (options_.statistics != nullptr) {
      options_.statistics->merge(result.statistics);
    }
    for (size_t i = 0; i < result.indices.size(); ++i) {
      count(result.indices[i], CheckResult{std::move(result.seen[i])}, nullptr);
    }
  }

  void take(const Assignment& done, FatalProgram fatal) {
    const auto& scan = std::get<ScanTask>(done.task);
    scheduler_.scan_again({scan.first, fatal.index, scan.step});
    scheduler_.scan_again({fatal.index + scan.step, scan.end, scan.step});
    summary_.callers.count(program_at(fatal.index), fatal.verdict.kind);
    Symptom symptom = symptom_of(fatal.verdict);
    count(fatal.index, CheckResult{{std::move(fatal.verdict), std::move(symptom)}}, nullptr);
  }

  void take(const Assignment& done, std::vector<CheckResult> tried) {
    for (size_t i = 0; i < tried.size(); ++i) {
      if (Failure* suspect = done.checked[i].suspect) {
        triage_.take_probe(*suspect, std::move(tried[i].seen));
      } else if (tried[i].is_put_off) {
        scheduler_.put_off(done.checked[i]);
      } else {
        const Program& program = std::get<CheckTask>(done.task).programs[i];
        note_sent(program, tried[i].seen.verdict);
        scheduler_.note_verdict(done.checked[i], tried[i].seen.verdict);
        count(done.checked[i].index, std::move(tried[i]), &program);
      }
    }
  }

  void note_sent(const Program& program, const Verdict& verdict) {
    using enum Verdict::Kind;
    learner_.note(program, verdict);
    summary_.callers.count(program, verdict.kind);
    if (clock_.seconds_spent() >= kSecondsToLearn) {
      ++summary_.learning.late.sent;
      const bool was_compared =
          verdict.kind == Pass || verdict.kind == Mismatch || verdict.kind == Inherited;
      summary_.learning.late.compared += was_compared ? 1 : 0;
    }
  }

  void take(const Assignment& /*done*/, LearnResult result) {
    learner_.take(result);
    for (auto& [program, seen] : result.failures) {
      const auto number = static_cast<uint64_t>(summary_.learning.failed_probes++);
      count_failure(kFirstProbeIndex + number * options_.shards + options_.shard, {std::move(seen)},
                    std::move(program), /*is_on_disk=*/false);
    }
  }

  static void take(const Assignment& /*done*/, const EntryStatus& /*status*/) {
    fail<InternalError>("known entries are rechecked before any work is handed out");
  }

  void take(const Assignment& done, std::optional<Reduction> reduction) {
    summary_.effort.tests += reduction ? reduction->tests : 0;
    triage_.take_reduction(*done.failure, std::move(reduction));
  }

  void take(const Assignment& done, Diagnosis diagnosis) {
    if (triage_.causes().resolve(done.cause) == done.cause) {
      Diagnosis& kept = triage_.causes().edit(done.cause).diagnosis;
      diagnosis.flaky = diagnosis.flaky || kept.flaky;
      kept = std::move(diagnosis);
    }
  }

  // A scan sends no program back, and its scope never changes.
  void count(uint64_t index, CheckResult tried, const Program* program) {
    const Verdict& verdict = tried.seen.verdict;
    if (verdict.kind == Verdict::Kind::Pass) {
      ++summary_.tally.passed;
      summary_.tally.by_shortcut += tried.by_shortcut ? 1 : 0;
      if (verdict.proved) {
        ++(*verdict.proved ? summary_.tally.proved : summary_.tally.unknown);
      }
    } else if (verdict.kind == Verdict::Kind::Inherited) {
      ++summary_.tally.inherited;
    } else if (verdict.kind == Verdict::Kind::Mismatch) {
      Program original = tried.pack           ? std::move(*tried.pack)
                         : program != nullptr ? *program
                                              : program_at(index);
      count_failure(index, std::move(tried), std::move(original), /*is_on_disk=*/false);
    } else {
      scheduler_.count_uncompared(verdict);
    }
  }

  void count_failure(uint64_t index, CheckResult tried, Program original, bool is_on_disk) {
    using enum CheckResult::Packing;
    summary_.tally.failed += is_probe(index) ? 0 : 1;
    summary_.tally.unconfirmed += tried.packing == Breaks || tried.packing == BreaksAlike ? 1 : 0;
    if (tried.packing == HidFailure && !summary_.packing_stopped_by) {
      summary_.packing_stopped_by = index;
      tell(packing_text(summary_));
    }
    if (tried.packing != BreaksAlike) {
      triage_.add({.index = index,
                   .seed = options_.seed,
                   .seconds = clock_.seconds_spent(),
                   .original = std::move(original),
                   .from_pack = tried.packing == Breaks,
                   .verdict = std::move(tried.seen.verdict),
                   .symptom = std::move(tried.seen.symptom),
                   .is_on_disk = is_on_disk});
    }
  }

  // Runs after save(), so a program leaves the disk only when its finding is there. The suspects of
  // a built-in target come by the thousand and are settled in a moment, so they are not written.
  void forget_settled() {
    for (Failure& failure : triage_.failures()) {
      const bool is_wanted =
          failure.state == Failure::State::Unexplained || failure.stays_on_disk ||
          (failure.state == Failure::State::Suspect &&
           (target_.is_external() || summary_.ending != Summary::Ending::Running));
      if (is_wanted && !failure.known_cause && !std::exchange(failure.is_on_disk, true)) {
        output_.keep_unsorted(failure.index, failure.original);
      } else if (failure.state == Failure::State::Settled && failure.is_on_disk && !is_wanted) {
        output_.drop_unsorted(failure.index);
      }
    }
    triage_.failures().remove_if(
        [](const Failure& failure) { return failure.state == Failure::State::Settled; });
  }

  void save() {
    saved_ = monotonic_seconds();
    summary_.seconds = clock_.seconds_spent();
    summary_.findings = triage_.causes().findings();
    summary_.bookmark = scheduler_.bookmark();
    summary_.bookmark.generator = generator_fingerprint(summary_);
    summary_.unsorted = std::ssize(summary_.bookmark.unsorted) + summary_.lost;
    output_.write(summary_);
    for (const uint64_t index : std::exchange(no_longer_failing_, {})) {
      output_.drop_unsorted(index);
    }
    for (const Finding& finding : summary_.findings) {
      if (announced_.insert(finding.id).second && summary_.ending == Summary::Ending::Running) {
        tell(text("{} {} ({})", finding.known ? "Known:" : "Found:", finding.id,
                  is_probe(finding.index) ? "a probe" : text("program {}", finding.index)));
      }
    }
  }

  void show_progress() {
    summary_.seconds = clock_.seconds_spent();
    std::optional<double> left;
    if (options_.seconds && !options_.only_minimizes) {
      left = *options_.seconds - summary_.seconds;
    }
    const auto done = static_cast<double>(summary_.tally.programs() + summary_.tally.skipped);
    if (options_.runs && done > 0) {
      const double all = static_cast<double>(*options_.runs) / static_cast<double>(options_.shards);
      left = std::min(left.value_or(kNever), summary_.seconds * (all - done) / done);
    }
    if (options_.on_progress) {
      options_.on_progress(summary_, left);
    }
  }

  void end(Summary::Ending ending) {
    // A campaign that was stopped leaves its suspects for --resume to sort.
    for (Failure& failure : triage_.failures()) {
      failure.in_flight = ending != Summary::Ending::Finished &&
                          (failure.state == Failure::State::Suspect || failure.is_audited);
    }
    triage_.give_up();
    summary_.ending = ending;
    summary_.activity.clear();
    save();
    forget_settled();
  }

  // If the disk is full, the terminal is the only place left for the findings.
  void end_after_error() {
    try {
      end(Summary::Ending::Failed);
    } catch (const std::system_error&) {
      tell(render_summary(summary_) +
           "Not all of this could be saved. Make room, and go on with --resume.");
    }
  }

  const CampaignOptions& options_;
  const Target& target_;
  Output& output_;
  Summary summary_;
  Triage triage_;
  Learner learner_;
  Scheduler scheduler_;
  JobPool jobs_{options_};
  std::set<std::string> announced_;
  std::vector<uint64_t> no_longer_failing_;  // their files go once the bookmark is without them
  Clock clock_{options_};
  double saved_ = 0;
};

}  // namespace
}  // namespace campaign

Summary run_campaign(const CampaignOptions& options) {
  const std::unique_ptr<Target> target = options.make_target();
  target->describe();
  campaign::Output output(options.folder, options.if_taken);
  std::optional<Summary> earlier;
  if (output.has_earlier_campaign()) {
    earlier = load_campaign(output.folder());
  }
  const CampaignOptions settled = campaign::with_defaults(options, *target, earlier);
  return campaign::Supervisor(settled, *target, output).run(std::move(earlier));
}

}  // namespace viewsmith
