#include "targets/torch/diagnose.h"

#include <algorithm>

#include "reference/reference.h"
#include "targets/check.h"
#include "targets/layers.h"
#include "targets/torch/evidence.h"
#include "targets/torch/fresh_values.h"
#include "targets/torch/source.h"

namespace viewsmith::pytorch {
namespace {

class Examiner {
 public:
  Examiner(Session& session, const Contract& contract, const Program& program, MismatchKind kind,
           bool strict)
      : session_(session),
        contract_(contract),
        program_(program),
        expected_(reference::run_recorded(program)),
        kind_(kind),
        strict_(strict) {}

  const Observation& expected() const { return expected_; }

  // Of the last run, with only the mismatches of our kind.
  const Verdict& verdict() const { return verdict_; }

  // The mismatch of our kind that the program shows at a layer, under the target's contract.
  std::optional<Mismatch> failure_at(const std::string& layer, Session::Calls calls) {
    const Outcome outcome = session_.run(program_, layer, calls);
    verdict_ = judge(contract_, program_, expected_, outcome, strict_);
    std::erase_if(verdict_.mismatches, [&](const Mismatch& each) { return each.kind != kind_; });
    if (verdict_.mismatches.empty()) {
      return std::nullopt;
    }
    const Mismatch& found = verdict_.mismatches.front();
    return calls == Session::Calls::First ? where_visible(found, outcome.observation) : found;
  }

 private:
  // An input may show the right values in new memory, while the caller's memory missed the write.
  Mismatch where_visible(Mismatch mismatch, const Observation& actual) const {
    if (mismatch.kind == MismatchKind::Input && actual.shown.storages && actual.shown.inputs) {
      const ObservedTensor& input = expected_.inputs[mismatch.place.index];
      if (input.elements == actual.inputs[mismatch.place.index].elements) {
        mismatch.kind = MismatchKind::Storage;
        mismatch.place = {Place::Part::Storage, input.storage};
      }
    }
    return mismatch;
  }

  Session& session_;
  const Contract& contract_;
  const Program& program_;
  Observation expected_;
  Verdict verdict_;
  MismatchKind kind_;
  bool strict_;
};

bool eager_agrees(Session& session, const Program& program, const Observation& expected) {
  const Outcome eager = session.run(program, kEagerLayer);
  return judge({}, program, expected, eager, true).kind == Verdict::Kind::Pass;
}

}  // namespace

Diagnosis diagnose_finding(Session& session, Target& target, const std::string& layer,
                           const Program& program, MismatchKind kind, bool strict) {
  Examiner examiner(session, target.contract(), program, kind, strict);
  Diagnosis diagnosis{.versions = session.versions()};

  auto calls = Session::Calls::First;
  session.refresh();
  std::optional<Mismatch> mismatch = examiner.failure_at(layer, calls);
  std::optional<FreshValues> fresh;
  if (!mismatch && session.profile(layer).calls_twice) {
    calls = Session::Calls::Both;
    fresh = with_fresh_values(program);
    session.refresh();
    mismatch = examiner.failure_at(layer, calls);
  }
  if (!mismatch) {
    diagnosis.flaky = true;
    return diagnosis;
  }

  if (!eager_agrees(session, program, examiner.expected()) ||
      (fresh && !eager_agrees(session, fresh->program, fresh->expected))) {
    diagnosis.reference_wrong = true;
    diagnosis.layer = "viewsmith's reference, which PyTorch eager contradicts";
    return diagnosis;
  }

  const Examined seen = examine(target, program, examiner.expected(), examiner.verdict());
  diagnosis.layer = seen.symptom.cause.layer;

  Answer texts = session.reproduce(
      layer, print_source(program, fresh ? &fresh->program : nullptr, session.settings().device),
      describe_evidence({program, examiner.expected(), *mismatch, diagnosis, fresh.has_value(),
                         session.timeout_seconds()}));
  diagnosis.reproducer = std::move(texts.reproducer);
  diagnosis.draft_report = std::move(texts.draft_report);
  return diagnosis;
}

}  // namespace viewsmith::pytorch
