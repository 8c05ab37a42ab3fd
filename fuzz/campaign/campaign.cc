#include "fuzz/campaign/campaign.h"

#include <poll.h>

#include <algorithm>
#include <limits>
#include <list>
#include <set>
#include <system_error>
#include <utility>

#include "core/spelling.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/known_matcher.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/output.h"
#include "fuzz/campaign/scheduler.h"
#include "fuzz/campaign/settings.h"
#include "fuzz/minimizer/command_predicate.h"
#include "oracle/listing.h"
#include "reports/campaign_json.h"
#include "reports/campaign_report.h"

namespace viewsmith {
namespace campaign {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kSecondsBetweenSaves = 5;
constexpr int kPollMilliseconds = 50;

// Keeps the jobs busy, and takes in what they find.
class Supervisor {
 public:
  Supervisor(const CampaignOptions& options, const Target& target, Output& output)
      : options_(options),
        target_(target),
        output_(output),
        summary_(empty_summary(options, target.name(), output.folder())),
        triage_(target.is_external()),
        scheduler_(options, target, triage_, summary_) {
    for (int i = 0; i < options.jobs; ++i) {
      posts_.emplace_back(options, scratch_.path());
    }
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
        started_ = monotonic_seconds();
      }
      while (!is_interrupted() && monotonic_seconds() < last_moment() && hand_out_work()) {
        wait_for_news();
      }
      end(is_interrupted() ? Summary::Ending::Interrupted : Summary::Ending::Finished);
    } catch (const std::runtime_error&) {
      end_after_error();
      throw;
    }
    return summary_;
  }

 private:
  struct Post {
    Post(const CampaignOptions& options, const std::string& scratch) : job(options, scratch) {}

    Job job;
    std::optional<Assignment> assignment;
  };

  bool is_interrupted() const { return options_.is_interrupted && options_.is_interrupted(); }

  void tell(const std::string& line) const {
    if (options_.on_news) {
      options_.on_news(line);
    }
  }

  // The budget never ends before the first answer: a worker may take longer than that to start.
  double deadline() const {
    return options_.seconds ? std::max(started_ + *options_.seconds, first_answer_) : kNever;
  }

  // Past the deadline, what is under way gets a moment to end.
  double grace() const { return std::max(3.0, 0.05 * options_.seconds.value_or(0)); }
  double last_moment() const { return deadline() + grace(); }

  // An entry whose program no longer fails must not hide anything.
  void recheck_known() {
    std::vector<KnownEntry> entries = options_.known;
    std::erase_if(entries,
                  [&](const KnownEntry& each) { return !applies_to(each, summary_.target); });
    CheckTask task;
    for (const KnownEntry& entry : entries) {
      if (entry.program) {
        task.programs.push_back(*entry.program);
      }
    }
    const std::vector<Examined> examined = check_and_wait(std::move(task));
    auto next = examined.begin();
    for (KnownEntry& entry : entries) {
      const Examined seen = entry.program && next != examined.end() ? *next++ : Examined{};
      const Verdict& verdict = seen.verdict;
      if (verdict.kind == Verdict::Kind::NotOk) {
        fail<InputError>("{}: the entry's program is not ok: {}", entry.place, verdict.message);
      }
      if (!entry.program || verdict.kind == Verdict::Kind::Mismatch) {
        entry.id = triage_.add_known(entry, seen);
        summary_.known.push_back(std::move(entry));
      } else if (!is_interrupted()) {
        summary_.stale.push_back(std::move(entry));
      }
    }
  }

  // The failures that were not sorted yet are checked again. False if that is interrupted.
  bool take_over(const Summary& earlier) {
    const std::vector<uint64_t>& unsorted = earlier.bookmark.unsorted;
    CheckTask task;
    for (const uint64_t index : unsorted) {
      task.programs.push_back(generate(options_.seed, index, options_.generator()).program);
    }
    std::vector<Examined> examined = check_and_wait(std::move(task));
    if (examined.size() != unsorted.size()) {
      return false;
    }
    started_ = monotonic_seconds() - earlier.seconds;
    first_answer_ = earlier.tally.programs() > 0 ? monotonic_seconds() : kNever;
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
    summary_.tally.failed -= std::min(std::ssize(unsorted), summary_.tally.failed);
    const bool from_pack = target_.batch_size() > 1 && examined.size() > 1;
    for (size_t i = 0; i < unsorted.size(); ++i) {
      output_.drop_unsorted(unsorted[i]);
      count(unsorted[i], std::move(examined[i].verdict), from_pack,
            examined[i].symptom.in_lower_layer);
    }
    tell(text("Resuming after {}", render_progress(earlier, std::nullopt)));
    return true;
  }

  std::vector<Examined> check_and_wait(CheckTask task) {
    if (task.programs.empty()) {
      return {};
    }
    Job& job = posts_.front().job;
    job.start(std::move(task));
    while (!is_interrupted()) {
      sleep_until_news();
      auto news = job.poll();
      if (Result* result = std::get_if<Result>(&news)) {
        return std::get<std::vector<Examined>>(std::move(*result));
      }
    }
    return {};
  }

  // Fuzzing stops in time to minimize what waits, and minimizing in time to diagnose it.
  Allowance plan_ending(double now) {
    const double budget = options_.seconds.value_or(0);
    const double minimize_until =
        deadline() + grace() / 2 - std::min(scheduler_.seconds_to_diagnose(), budget / 8);
    has_given_up_ = has_given_up_ || now >= minimize_until;
    if (has_given_up_) {
      triage_.give_up();
      return {.fuzz = false};
    }
    return {.fuzz = now < deadline() - std::min(scheduler_.seconds_to_settle(), budget / 3),
            .minimize_until = minimize_until};
  }

  // False if all jobs are idle, and will stay so.
  bool hand_out_work() {
    const double now = monotonic_seconds();
    const Allowance allowance = plan_ending(now);
    for (Post& post : posts_) {
      if (post.assignment) {
        continue;
      }
      post.assignment = scheduler_.next(allowance);
      if (post.assignment) {
        post.assignment->started = now;
        post.job.start(post.assignment->task);
      }
    }
    return std::ranges::any_of(posts_,
                               [](const Post& post) { return post.assignment.has_value(); });
  }

  void sleep_until_news() const {
    std::vector<pollfd> descriptors;
    for (const Post& post : posts_) {
      descriptors.push_back({post.job.descriptor(), POLLIN, 0});
    }
    poll(descriptors.data(), descriptors.size(), kPollMilliseconds);
  }

  void wait_for_news() {
    sleep_until_news();
    bool findings_changed = false;
    for (Post& post : posts_) {
      auto news = post.job.poll();
      if (std::holds_alternative<std::monostate>(news) || !post.assignment) {
        continue;
      }
      Assignment done = std::move(*post.assignment);
      post.assignment.reset();
      scheduler_.note_done(done);
      first_answer_ = std::min(first_answer_, monotonic_seconds());
      if (Result* result = std::get_if<Result>(&news)) {
        std::visit([&](auto& each) { take(done, std::move(each)); }, *result);
      } else {
        take(done, std::get<Casualty>(std::move(news)));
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
    add_coverage(summary_.coverage, result.coverage);
    if (options_.statistics != nullptr) {
      options_.statistics->merge(result.statistics);
    }
    for (size_t i = 0; i < result.indices.size(); ++i) {
      count(result.indices[i], std::move(result.verdicts[i]));
    }
  }

  void take(const Assignment& done, Casualty casualty) {
    const auto& scan = std::get<ScanTask>(done.task);
    scheduler_.scan_again({scan.first, casualty.index, scan.step});
    scheduler_.scan_again({casualty.index + scan.step, scan.end, scan.step});
    count(casualty.index, std::move(casualty.verdict));
  }

  void take(const Assignment& done, std::vector<Examined> examined) {
    const bool from_pack = target_.batch_size() > 1 && examined.size() > 1;
    for (size_t i = 0; i < examined.size(); ++i) {
      if (Failure* suspect = done.checked[i].suspect) {
        suspect->from_pack = suspect->from_pack || from_pack;
        triage_.take_probe(*suspect, std::move(examined[i]));
      } else {
        count(done.checked[i].index, std::move(examined[i].verdict), from_pack,
              examined[i].symptom.in_lower_layer);
      }
    }
  }

  void take(const Assignment& done, std::optional<Reduction> reduction) {
    summary_.effort.tests += reduction ? reduction->tests : 0;
    if (!triage_.take_reduction(*done.failure, std::move(reduction))) {
      ++summary_.tally.unconfirmed;
    }
  }

  void take(const Assignment& done, Diagnosis diagnosis) {
    if (triage_.causes().resolve(done.cause) == done.cause) {
      Diagnosis& kept = triage_.causes()[done.cause].diagnosis;
      diagnosis.flaky = diagnosis.flaky || kept.flaky;
      kept = std::move(diagnosis);
    }
  }

  void count(uint64_t index, Verdict verdict, bool from_pack = false,
             std::optional<bool> in_lower_layer = {}) {
    if (verdict.kind == Verdict::Kind::Pass) {
      ++summary_.tally.passed;
      if (verdict.proved) {
        ++(*verdict.proved ? summary_.tally.proved : summary_.tally.unknown);
      }
    } else if (verdict.kind != Verdict::Kind::Mismatch) {
      scheduler_.count_uncompared(verdict);
    } else {
      ++summary_.tally.failed;
      Symptom symptom = symptom_of(verdict);
      symptom.in_lower_layer = in_lower_layer;
      triage_.add({.index = index,
                   .seed = options_.seed,
                   .seconds = monotonic_seconds() - started_,
                   .original = generate(options_.seed, index, options_.generator()).program,
                   .from_pack = from_pack,
                   .verdict = std::move(verdict),
                   .symptom = std::move(symptom)});
    }
  }

  // Runs after save(), so a program leaves the disk only when its finding is there. The suspects of
  // a built-in target come by the thousand and are settled in a moment, so they are not written.
  void forget_settled() {
    for (Failure& failure : triage_.failures()) {
      const bool is_wanted = failure.state == Failure::State::Unexplained ||
                             failure.stays_on_disk ||
                             (failure.state == Failure::State::Suspect && target_.is_external());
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
    summary_.seconds = saved_ - started_;
    summary_.findings = triage_.causes().findings();
    summary_.bookmark = scheduler_.bookmark();
    output_.write(summary_);
    for (const Finding& finding : summary_.findings) {
      if (announced_.insert(finding.id).second && summary_.ending == Summary::Ending::Running) {
        tell(text("{} {} (program {})", finding.known ? "Known:" : "Found:", finding.id,
                  finding.index));
      }
    }
  }

  void show_progress() {
    summary_.seconds = monotonic_seconds() - started_;
    std::optional<double> left;
    if (options_.seconds) {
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
  TemporaryFolder scratch_;
  Summary summary_;
  Triage triage_;
  Scheduler scheduler_;
  std::list<Post> posts_;
  std::set<std::string> announced_;
  double started_ = monotonic_seconds();
  double first_answer_ = kNever;
  double saved_ = 0;
  bool has_given_up_ = false;
};

}  // namespace
}  // namespace campaign

Summary run_campaign(const CampaignOptions& options) {
  const std::unique_ptr<Target> target = options.make_target();
  campaign::Output output(options.folder, options.if_taken);
  std::optional<Summary> earlier;
  if (output.has_earlier_campaign()) {
    earlier = load_campaign(output.folder());
  }
  const CampaignOptions settled = campaign::with_defaults(options, *target, earlier);
  return campaign::Supervisor(settled, *target, output).run(std::move(earlier));
}

}  // namespace viewsmith
