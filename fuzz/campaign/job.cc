#include "fuzz/campaign/job.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <new>
#include <system_error>
#include <utility>

#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/steering.h"
#include "fuzz/generator/generator.h"
#include "oracle/traits/traits.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/isolation/isolate.h"
#include "targets/isolation/wire.h"
#include "targets/prove.h"
#include "targets/worker/temporary_folder.h"
#include "targets/worker/worker.h"

namespace viewsmith {

void transfer(Wire& wire, Verdict& verdict) {
  wire(verdict.kind, verdict.status, verdict.mismatches, verdict.message, verdict.with_tolerance,
       verdict.proved, verdict.handed_back);
}

void transfer(Wire& wire, Symptom& symptom) {
  wire(symptom.kind, symptom.message, symptom.cause, symptom.depth);
}

void transfer(Wire& wire, Examined& examined) { wire(examined.verdict, examined.symptom); }

void transfer(Wire& wire, Signature& signature) {
  wire(signature.symptom, signature.essentials, signature.skip, signature.is_known,
       signature.calls);
}

void transfer(Wire& wire, Reduction& reduction) {
  wire(reduction.program, reduction.verdict, reduction.signature, reduction.first_form,
       reduction.inner_kinds, reduction.tests, reduction.finished, reduction.origin);
}

void transfer(Wire& wire, Diagnosis& diagnosis) {
  wire(diagnosis.flaky, diagnosis.reference_wrong, diagnosis.layer, diagnosis.versions,
       diagnosis.reproducer, diagnosis.draft_report);
}

void transfer(Wire& wire, Coverage& coverage) { wire(coverage.programs, coverage.counts); }

void transfer(Wire& wire, CallerTally& tally) {
  wire(tally.programs, tally.compared, tally.passed);
}

void transfer(Wire& wire, LeftOut& part) {
  wire(part.by, part.kind, part.names, part.dtype, part.reason);
}

namespace campaign {

void transfer(Wire& wire, ScanTask& task) {
  wire(task.first, task.end, task.step, task.avoided, task.known_bugs);
}

void transfer(Wire& wire, ScanResult& result) {
  wire(result.passed, result.proved, result.skipped, result.indices, result.seen, result.statistics,
       result.coverage, result.callers.gradients, result.callers.calls);
}

void transfer(Wire& wire, CheckTask& task) {
  wire(task.programs, task.alone, task.audits, task.takes_shortcut, task.enough_failures,
       task.known_bugs, task.repeats);
}

void transfer(Wire& wire, CheckResult& tried) {
  wire(tried.seen, tried.packing, tried.pack, tried.by_shortcut, tried.is_put_off);
}

void transfer(Wire& wire, RecheckTask& task) { wire(task.entry); }

void transfer(Wire& wire, EntryStatus& status) { wire(status.kind, status.seen, status.forms); }

void transfer(Wire& wire, MinimizeTask& task) {
  wire(task.program, task.other_causes, task.max_tests, task.pack, task.deadline, task.scope,
       task.known_bugs);
}

void transfer(Wire& wire, DiagnoseTask& task) { wire(task.program, task.kind); }

void transfer(Wire& wire, Refusal& refusal) { wire(refusal.parts, refusal.message); }

void transfer(Wire& wire, Evidence& evidence) {
  std::vector<Part> parts;
  std::vector<Evidence::Counts> counts;
  for (const auto& [part, its_counts] : evidence.by_part) {
    parts.push_back(part);
    counts.push_back(its_counts);
  }
  wire(parts, counts);
  for (size_t i = 0; i < parts.size(); ++i) {
    evidence.by_part[parts[i]] = counts[i];
  }
}

void transfer(Wire& wire, LearnTask& task) {
  wire(task.refusal, task.survey, task.scope, task.evidence, task.takes_probes, task.first_draw,
       task.deadline);
}

void transfer(Wire& wire, Trial& trial) { wire(trial.parts, trial.was_taken); }

void transfer(Wire& wire, FailedProbe& probe) { wire(probe.program, probe.seen); }

void transfer(Wire& wire, LearnResult& result) {
  wire(result.lessons, result.trials, result.cleared, result.failures, result.takes_probes,
       result.next_draw);
}

namespace {

IsKnown is_one_of(std::vector<Symptom> bugs) {
  if (bugs.empty()) {
    return nullptr;
  }
  return [bugs = std::move(bugs)](const Symptom& symptom) {
    return std::ranges::any_of(bugs,
                               [&](const Symptom& bug) { return bug.has_same_cause(symptom); });
  };
}

}  // namespace

// The side of a job that lives in its process.
class Job::Child {
 public:
  Child(const CampaignOptions& options, ScanProgress& progress)
      : options_(options),
        progress_(progress),
        subject_{options.make_target(), options.timeout_seconds, options.strict},
        isolated_(isolate(subject_.target, options.timeout_seconds)) {}

  std::string answer(const std::string& request) {
    try {
      return encode(std::visit([this](const auto& task) { return Result(perform(task)); },
                               decode<Task>(request)));
    } catch (const TargetError&) {
      throw;
    } catch (const InputError&) {
      throw;
    } catch (const LimitError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      // In a target it is a crash like any other, and the program is to blame.
      if (progress_.in_target) {
        throw;
      }
      fail<TargetError>("internal error, please report it: {}", error.what());
    }
  }

 private:
  ScanResult perform(const ScanTask& task) {
    ScanResult result{.coverage = empty_coverage()};
    std::optional<ProgramStatistics> statistics;
    if (options_.statistics != nullptr) {
      statistics.emplace();
    }
    TraitSet for_skipping;
    for (const Signature& signature : task.avoided) {
      for_skipping = for_skipping | signature.essentials;
    }
    const TraitSet for_counting = for_skipping | traits_tagged(TraitTag::Counted);
    const Search search{.is_known = is_one_of(task.known_bugs)};
    GeneratorOptions generator = options_.generator();
    for (uint64_t index = task.first; index < task.end; index += task.step) {
      progress_.index = index;
      const bool counts = statistics || is_sampled(index);
      generator.records = counts || !task.avoided.empty();
      const Generated generated = generate(options_.seed, index, generator);
      if (generator.records) {
        const TraitSet traits =
            find_traits(generated.program, generated.expected, counts ? for_counting : for_skipping)
                .traits;
        if (should_skip(task.avoided, traits, index)) {
          ++result.skipped;
          continue;
        }
        if (statistics) {
          statistics->add(generated.program, traits);
        }
        if (is_sampled(index)) {
          cover(result.coverage, traits);
        }
      }
      progress_.in_target = true;
      Verdict verdict =
          check(*subject_.target, generated.program, generated.expected, options_.strict);
      // The prover's time and faults are not the target's.
      progress_.in_target = false;
      const std::optional<Program> refuted =
          options_.prove ? try_other_values(*isolated_, generated.program, generated.expected,
                                            options_.strict, verdict)
                         : std::nullopt;
      result.callers.count(generated.program, verdict.kind);
      if (verdict.kind == Verdict::Kind::Pass) {
        ++result.passed;
        result.proved += verdict.proved == true ? 1 : 0;
      } else {
        result.indices.push_back(index);
        const Program& program = refuted ? *refuted : generated.program;
        const Observation& expected = refuted ? reference::run(*refuted) : generated.expected;
        result.seen.push_back(examine(*isolated_, program, expected, std::move(verdict), search));
      }
    }
    if (statistics) {
      result.statistics.assign(statistics->counters().begin(), statistics->counters().end());
    }
    return result;
  }

  std::vector<CheckResult> perform(const CheckTask& task) {
    std::vector<Candidate> candidates;
    candidates.reserve(task.programs.size());
    for (const Program& program : task.programs) {
      candidates.push_back({program, isolated_->contract().expect(program)});
    }
    const Search search{.is_known = is_one_of(task.known_bugs)};
    std::vector<CheckResult> all;
    for (const auto& [program, expected] : std::span(candidates).first(task.alone)) {
      all.push_back({examine(*isolated_, program, expected,
                             check(*isolated_, program, expected, options_.strict), search)});
    }
    std::ranges::move(try_packed(*isolated_, std::span(candidates).subspan(task.alone),
                                 {.audits = task.audits,
                                  .strict = options_.strict,
                                  .search = search,
                                  .takes_shortcut = task.takes_shortcut,
                                  .is_repeat = is_one_of(task.repeats),
                                  .enough_failures = task.enough_failures}),
                      std::back_inserter(all));
    for (size_t i = 0; options_.prove && i < all.size(); ++i) {
      if (all[i].is_put_off) {
        continue;
      }
      Examined& seen = all[i].seen;
      if (const std::optional<Program> refuted =
              try_other_values(*isolated_, candidates[i].program, candidates[i].expected,
                               options_.strict, seen.verdict)) {
        seen = examine(*isolated_, *refuted, reference::run(*refuted), seen.verdict, search);
      }
    }
    return all;
  }

  EntryStatus perform(const RecheckTask& task) {
    return try_entry(options_.known[task.entry], *isolated_, options_.strict);
  }

  std::optional<Reduction> perform(const MinimizeTask& task) {
    const auto is_other_cause = [&](const TraitSet& traits) {
      return std::ranges::any_of(task.other_causes, [&](const Signature& cause) {
        return traits.has_all(cause.essentials);
      });
    };
    const auto keep_going = [&](const Program&, int64_t) {
      return monotonic_seconds() < task.deadline;
    };
    std::optional<Program> refuted;
    if (options_.prove) {
      const Observation expected = reference::run(task.program);
      Verdict verdict = check(*isolated_, task.program, expected, options_.strict);
      refuted = try_other_values(*isolated_, task.program, expected, options_.strict, verdict);
    }
    subject_.pack = task.pack;
    subject_.is_known = is_one_of(task.known_bugs);
    subject_.target->refresh();
    return reduce_failure(subject_, refuted ? *refuted : task.program,
                          {.max_tests = task.max_tests,
                           .keep_going = keep_going,
                           .is_other_cause = is_other_cause,
                           .scope = task.scope});
  }

  LearnResult perform(const LearnTask& task) { return inquire(task, *isolated_, options_); }

  Diagnosis perform(const DiagnoseTask& task) {
    return subject_.target->diagnose(task.program, task.kind, options_.strict);
  }

  const CampaignOptions& options_;
  ScanProgress& progress_;
  Subject subject_;
  std::shared_ptr<Target> isolated_;
};

Job::Job(const CampaignOptions& options, std::string scratch_folder)
    : options_(options), scratch_folder_(std::move(scratch_folder)) {
  void* memory = mmap(nullptr, sizeof(ScanProgress), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot share memory with a job");
  }
  progress_ = new (memory) ScanProgress();
}

Job::~Job() { munmap(progress_, sizeof(ScanProgress)); }

void Job::start(Task task) {
  std::optional<ForkedServer>& server =
      std::holds_alternative<ScanTask>(task) ? scanner_ : examiner_;
  if (!server) {
    server.emplace([this] {
      setenv(kScratchVariable, scratch_folder_.c_str(), 1);
      listen_for_greetings([this] { progress_->was_greeted = true; });
      return [child = std::make_shared<Child>(options_, *progress_)](const std::string& request) {
        return child->answer(request);
      };
    });
  }
  progress_->in_target = false;
  busy_ = &*server;
  busy_->send(encode(std::move(task)));
}

int Job::descriptor() const { return busy_ == nullptr ? -1 : busy_->descriptor(); }

std::variant<std::monostate, Result, FatalProgram> Job::poll() {
  if (busy_ == nullptr) {
    return {};
  }
  if (busy_->wait_until_readable(0)) {
    const std::optional<std::string> answer = busy_->receive();
    if (!answer) {
      return blame_current_program(MismatchKind::Crash);
    }
    busy_ = nullptr;
    return decode<Result>(*answer);
  }
  if (!progress_->in_target || progress_->index != last_index_) {
    last_index_ = progress_->index;
    busy_->restart_clock();
  } else if (busy_->has_spent(options_.timeout_seconds) && progress_->index == last_index_) {
    return blame_current_program(MismatchKind::Hang);
  }
  return {};
}

FatalProgram Job::blame_current_program(MismatchKind kind) {
  const std::string ending = std::exchange(busy_, nullptr)->finish();
  if (kind == MismatchKind::Crash && !progress_->in_target) {
    fail<TargetError>("a job ended outside the target: {}", ending);
  }
  scanner_.reset();
  const Outcome outcome =
      kind == MismatchKind::Crash
          ? Outcome{.kind = Outcome::Kind::Crashed, .message = ending}
          : Outcome{.kind = Outcome::Kind::Hung,
                    .message = text("no answer in {:.3g} s", options_.timeout_seconds)};
  return {last_index_ = progress_->index, judge({}, {}, {}, outcome, true)};
}

}  // namespace campaign
}  // namespace viewsmith
