#include "fuzz/exhaustive/exhaustive.h"

#include <algorithm>
#include <list>
#include <memory>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/exhaustive/menu.h"
#include "reference/reference.h"
#include "reports/proof_text.h"
#include "targets/check.h"
#include "targets/isolation/forked_server.h"
#include "targets/isolation/wire.h"
#include "targets/prove.h"

namespace viewsmith::exhaustive {

void transfer(Wire& wire, Exception& exception) {
  wire(exception.program, exception.target, exception.report);
}

void transfer(Wire& wire, Tally& tally) {
  wire(tally.proved, tally.refuted, tally.unknown, tally.unsupported, tally.first_refuted,
       tally.first_unknown);
}

namespace {

constexpr double kPollSeconds = 0.002;

bool would_replace(const std::optional<Exception>& kept, const Program& program) {
  return !kept || program.forward().body.size() < kept->program.forward().body.size();
}

// Proves all the programs that begin with one statement.
class FamilyProver {
 public:
  explicit FamilyProver(const Options& options) : options_(options) {
    for (const TargetOptions& target : options.targets) {
      targets_.push_back(make_target(target));
      require_graphs(*targets_.back());
    }
  }

  Tally prove_family(const Program& first) {
    tally_ = {};
    prove_one(first, reference::run(first));
    extend(first, options_.statements - 1,
           [&](const Program& program, const Observation& seen) { prove_one(program, seen); });
    return std::move(tally_);
  }

 private:
  void prove_one(const Program& program, const Observation& expected) {
    int64_t* count = &tally_.proved;
    for (const std::unique_ptr<Target>& target : targets_) {
      if (verdict_without_run(target->contract(), program, expected, options_.strict)) {
        count = count == &tally_.proved ? &tally_.unsupported : count;
        continue;
      }
      const Proof proof = prove_graph(*target, program, expected, options_.strict, {});
      if (proof.kind == Proof::Kind::Proved) {
        continue;
      }
      const bool refuted = proof.kind == Proof::Kind::Refuted;
      std::optional<Exception>& first = refuted ? tally_.first_refuted : tally_.first_unknown;
      if (would_replace(first, program)) {
        first = {refuted ? proof.counterexample : program, target->name(), render_proof(proof)};
      }
      count = refuted ? &tally_.refuted : &tally_.unknown;
      if (refuted) {
        break;
      }
    }
    ++*count;
  }

  const Options& options_;
  std::vector<std::unique_ptr<Target>> targets_;
  Tally tally_;
};

void add_tally(Tally& total, Tally part) {
  total.proved += part.proved;
  total.refuted += part.refuted;
  total.unknown += part.unknown;
  total.unsupported += part.unsupported;
  for (const auto first : {&Tally::first_refuted, &Tally::first_unknown}) {
    if (part.*first && would_replace(total.*first, (part.*first)->program)) {
      total.*first = std::move(part.*first);
    }
  }
}

struct FamilyJob {
  explicit FamilyJob(const Options& options)
      : server([&options] {
          return [prover = std::make_shared<FamilyProver>(options)](const std::string& request) {
            return encode(prover->prove_family(decode<Program>(request)));
          };
        }) {}

  ForkedServer server;
  std::optional<size_t> family;  // the one that it is on
};

}  // namespace

Tally prove_all(const Options& options) {
  for (const TargetOptions& target : options.targets) {
    require_graphs(*make_target(target));
  }
  std::vector<Program> families;
  for (const Program& empty : empty_programs()) {
    extend(empty, 1, [&](const Program& first, const Observation&) { families.push_back(first); });
  }
  std::vector<Tally> tallies(families.size());
  std::list<FamilyJob> jobs;
  while (std::ssize(jobs) < std::min<int64_t>(options.jobs, std::ssize(families))) {
    jobs.emplace_back(options);
  }
  for (size_t started = 0, finished = 0; finished < families.size();) {
    for (FamilyJob& job : jobs) {
      if (job.family && job.server.wait_until_readable(kPollSeconds)) {
        const std::optional<std::string> answer = job.server.receive();
        if (!answer) {
          fail<TargetError>("a job ended ({}) on a program that begins like this:\n\n{}",
                            job.server.finish(), print_program(families[*job.family]));
        }
        tallies[*std::exchange(job.family, std::nullopt)] = decode<Tally>(*answer);
        ++finished;
        if (options.on_progress) {
          options.on_progress(static_cast<double>(finished) / static_cast<double>(families.size()));
        }
      }
      if (!job.family && started < families.size()) {
        job.family = started++;
        job.server.send(encode(families[*job.family]));
      }
    }
  }
  Tally total;
  for (Tally& tally : tallies) {
    add_tally(total, std::move(tally));
  }
  return total;
}

}  // namespace viewsmith::exhaustive
