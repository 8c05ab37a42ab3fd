#include "fuzz/campaign/campaign.h"

#include <fnmatch.h>
#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <limits>
#include <list>
#include <set>
#include <utility>

#include "core/spelling.h"
#include "fuzz/campaign/output.h"
#include "fuzz/campaign/scheduler.h"
#include "fuzz/minimizer/command_predicate.h"
#include "oracle/listing.h"
#include "reports/campaign_report.h"

namespace viewsmith {
namespace campaign {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kDefaultSeconds = 10;
constexpr double kSecondsBetweenSaves = 5;
constexpr int kPollMilliseconds = 50;

int count_processors() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof(processors), &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

CampaignOptions with_defaults(CampaignOptions options, const Target& target) {
  const bool is_slow = target.is_external();
  const auto choose = [](auto& option, auto value) { option = option > 0 ? option : value; };
  choose(options.ops, is_slow ? 8 : GeneratorOptions{}.ops);
  choose(options.candidates, target.batch_size() > 1 ? 16 : 2);
  // Each worker of a framework takes hundreds of megabytes.
  choose(options.jobs, is_slow ? std::min(count_processors(), 4) : count_processors());
  choose(options.timeout_seconds, 1 + 1e-3 * options.ops);
  if (!options.runs && !options.seconds) {
    options.seconds = kDefaultSeconds;
  }
  return options;
}

bool applies_to(const KnownEntry& entry, const std::string& target) {
  return entry.targets.empty() || std::ranges::any_of(entry.targets, [&](const std::string& each) {
           return each == target || fnmatch(each.c_str(), target.c_str(), 0) == 0;
         });
}

// Keeps the jobs busy, and takes in what they find.
class Supervisor {
 public:
  Supervisor(const CampaignOptions& options, const Target& target)
      : options_(options),
        target_(target),
        output_(options.folder),
        summary_{.target = target.name(),
                 .target_flags = options.target_flags,
                 .seed = options.seed,
                 .ops = options.ops,
                 .shard = options.shard,
                 .shards = options.shards,
                 .folder = output_.folder()},
        triage_(target.is_external()),
        scheduler_(options, target, triage_, summary_) {
    for (int i = 0; i < options.jobs; ++i) {
      posts_.emplace_back(options, scratch_.path());
    }
    if (!output_.moved_to().empty()) {
      tell(text("The last campaign's results are now in {}", output_.moved_to()));
    }
  }

  Summary run() {
    try {
      save();
      recheck_known();
      started_ = monotonic_seconds();
      while (!is_interrupted() && monotonic_seconds() < last_moment() && hand_out_work()) {
        wait_for_news();
      }
    } catch (const std::runtime_error&) {
      end(Summary::Ending::Failed);
      throw;
    }
    end(is_interrupted() ? Summary::Ending::Interrupted : Summary::Ending::Finished);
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
      if (!post.assignment && (post.assignment = scheduler_.next(allowance))) {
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
    summary_.tally.skipped += result.skipped;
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
    } else if (verdict.kind != Verdict::Kind::Mismatch) {
      scheduler_.count_uncompared(verdict);
    } else {
      ++summary_.tally.failed;
      Symptom symptom = symptom_of(verdict);
      symptom.in_lower_layer = in_lower_layer;
      triage_.add({.index = index,
                   .seconds = monotonic_seconds() - started_,
                   .original = generate(options_.seed, index, {.ops = options_.ops}).program,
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
    for (Failure& failure : triage_.failures()) {
      failure.in_flight = false;
    }
    triage_.give_up();
    summary_.ending = ending;
    save();
    forget_settled();
  }

  const CampaignOptions& options_;
  const Target& target_;
  Output output_;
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
  const CampaignOptions settled = campaign::with_defaults(options, *target);
  return campaign::Supervisor(settled, *target).run();
}

}  // namespace viewsmith
