#include "targets/torch/diagnose.h"

#include <algorithm>
#include <utility>

#include "reference/reference.h"
#include "targets/check.h"
#include "targets/layers.h"
#include "targets/torch/evidence.h"
#include "targets/torch/fresh_values.h"
#include "targets/torch/source.h"

namespace viewsmith::pytorch {
namespace {

// A wrong result that is the same, element for element, is hardly another bug's.
bool is_same_result(const Mismatch& a, const Mismatch& b) {
  return a.position == b.position && a.actual == b.actual &&
         std::ranges::equal(a.further, b.further, {}, &WrongElement::actual, &WrongElement::actual);
}

bool is_same_way(const Mismatch& a, const Mismatch& b) {
  return a.place == b.place && a.other == b.other && a.frame == b.frame &&
         symptom_of(a) == symptom_of(b);
}

// Runs one program at one layer, each time in a new process, and looks for one kind of mismatch.
class Examiner {
 public:
  Examiner(Session& session, const Contract& contract, std::string layer, Program program,
           MismatchKind kind, bool strict)
      : session_(session),
        contract_(contract),
        layer_(std::move(layer)),
        program_(std::move(program)),
        expected_(reference::run_recorded(program_)),
        kind_(kind),
        strict_(strict) {}

  const Program& program() const { return program_; }
  const Observation& expected() const { return expected_; }
  const std::string& layer() const { return layer_; }

  // Of the last run, with only the mismatches of our kind.
  const Verdict& verdict() const { return verdict_; }

  void take_up(Program program) {
    program_ = std::move(program);
    expected_ = reference::run_recorded(program_);
  }

  // Of the program as it is printed, or in another spelling.
  std::optional<FailedRun> failure(const std::string& spelling = "") {
    session_.refresh();
    Outcome outcome = session_.run(program_, layer_, Session::Calls::First, spelling);
    verdict_ = judge(contract_, program_, expected_, outcome, strict_);
    std::erase_if(verdict_.mismatches, [&](const Mismatch& each) { return each.kind != kind_; });
    if (verdict_.mismatches.empty()) {
      return std::nullopt;
    }
    return FailedRun{std::move(outcome), verdict_.mismatches.front()};
  }

  // Changes the layer only if it fails there too. `run` becomes that failure.
  void try_layer(std::string layer, FailedRun& run) {
    std::swap(layer_, layer);
    Verdict before = verdict_;
    if (std::optional<FailedRun> other = failure()) {
      run = std::move(*other);
    } else {
      layer_ = std::move(layer);
      verdict_ = std::move(before);
    }
  }

  // The verdict on another spelling, as reproducing/spelling/search.py takes it. If that fails as
  // `run` did, its run takes that one's place.
  std::string try_spelling(const std::string& spelling, FailedRun& run) {
    const Outcome eager = session_.run(program_, kEagerLayer, Session::Calls::First, spelling);
    if (judge({}, program_, expected_, eager, true).kind != Verdict::Kind::Pass) {
      return "unlike eager";
    }
    std::optional<FailedRun> other = failure(spelling);
    const bool breaks_graph = verdict_.message.find("Dynamo graph break") != std::string::npos;
    std::string verdict(breaks_graph ? "graph break" : verdict_name(verdict_));
    if (!other || !is_same_way(other->mismatch, run.mismatch) ||
        (gave_a_result(kind_) && !is_same_result(other->mismatch, run.mismatch) &&
         gives_one_result(run.mismatch))) {
      return verdict;
    }
    run = std::move(*other);
    return "alike";
  }

 private:
  // One that reads uninitialised memory does not.
  bool gives_one_result(const Mismatch& seen) {
    if (!is_steady_) {
      const std::optional<FailedRun> again = failure();
      is_steady_ = !again || is_same_result(again->mismatch, seen);
    }
    return *is_steady_;
  }

  Session& session_;
  const Contract& contract_;
  std::string layer_;
  Program program_;
  Observation expected_;
  MismatchKind kind_;
  bool strict_;
  Verdict verdict_;
  std::optional<bool> is_steady_;
};

bool eager_agrees(Session& session, const Program& program, const Observation& expected) {
  const Outcome eager = session.run(program, kEagerLayer);
  return judge({}, program, expected, eager, true).kind == Verdict::Kind::Pass;
}

}  // namespace

Diagnosis diagnose_finding(Session& session, Target& target, const std::string& layer,
                           const Program& program, MismatchKind kind, bool strict) {
  Examiner examiner(session, target.contract(), layer, program, kind, strict);
  Diagnosis diagnosis{.versions = session.versions()};

  std::optional<FailedRun> run = examiner.failure();
  if (!run && session.profile(layer).calls_twice && !program.has_main()) {
    for (Program& form : forms_of_second_call(program)) {
      examiner.take_up(std::move(form));
      run = examiner.failure();
      if (run) {
        break;
      }
    }
  }
  if (!run) {
    diagnosis.flaky = true;
    return diagnosis;
  }

  const auto agrees_in = [&](Session& each) {
    return eager_agrees(each, examiner.program(), examiner.expected());
  };
  if (!agrees_in(session)) {
    // The reference follows eager on the CPU.
    const Settings& settings = session.settings();
    Session on_cpu({.target = kEagerLayer,
                    .kind = Settings::Kind::Pytorch,
                    .python = settings.python,
                    .device = "cpu"});
    diagnosis.reference_wrong = settings.device == "cpu" || !agrees_in(on_cpu);
    diagnosis.layer = diagnosis.reference_wrong
                          ? "PyTorch eager, which contradicts viewsmith's reference"
                          : text("eager on {}, which departs from the CPU", settings.device);
    return diagnosis;
  }

  const Symptom seen =
      examine(target, examiner.program(), examiner.expected(), examiner.verdict()).symptom;
  const Cause& cause = seen.cause;
  diagnosis.layer = cause.layer;

  // A report goes to those who own the lowest layer that fails.
  const int depth = seen.depth.value_or(0);
  if (depth > 0 && session.settings().kind == Settings::Kind::Pytorch && layer == target.name()) {
    examiner.try_layer(layer_at(target, depth).name(), *run);
  }

  const std::string source = print_source(examiner.program(), nullptr, session.settings().device);
  for (std::vector<std::string> trials;;) {
    Answer answer =
        session.reproduce(examiner.layer(), source,
                          describe_evidence({examiner.program(), examiner.expected(), *run, cause,
                                             trials, session.timeout_seconds()}));
    if (answer.spelling.empty()) {
      diagnosis.reproducer = std::move(answer.reproducer);
      diagnosis.draft_report = std::move(answer.draft_report);
      return diagnosis;
    }
    trials.push_back(examiner.try_spelling(answer.spelling, *run));
  }
}

}  // namespace viewsmith::pytorch
