#include "fuzz/minimizer/reduction.h"

#include <algorithm>
#include <utility>

#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/origin.h"
#include "fuzz/minimizer/surgery.h"
#include "targets/check.h"
#include "targets/isolation/isolate.h"

namespace viewsmith {
namespace {

bool shows(const Verdict& verdict, const Symptom& symptom) {
  return verdict.kind == Verdict::Kind::Mismatch && symptom_of(verdict) == symptom;
}

bool gave_a_result(MismatchKind kind) {
  return kind > MismatchKind::Hang && kind != MismatchKind::Exception;
}

Sighting sighting_of(const Verdict& verdict) {
  const Mismatch& worst = verdict.mismatches.front();
  const bool has_evidence = gave_a_result(worst.kind) && worst.kind != MismatchKind::Impure;
  return {worst.place, has_evidence ? worst.expected + "\n" + worst.actual : ""};
}

class TargetPredicate : public Predicate {
 public:
  TargetPredicate(Target& target, Symptom symptom, bool strict)
      : target_(target), symptom_(std::move(symptom)), strict_(strict) {}

  std::vector<std::optional<Sighting>> test(std::span<const Candidate> candidates) override {
    std::vector<std::optional<Sighting>> sightings;
    for (const Verdict& verdict : check_all(target_, candidates, strict_)) {
      sightings.push_back(shows(verdict, symptom_) ? std::optional(sighting_of(verdict))
                                                   : std::nullopt);
    }
    return sightings;
  }

  // A program that does not finish takes its pack with it.
  size_t pack_size() const override {
    return gave_a_result(symptom_.kind) ? target_.batch_size() : 1;
  }

 private:
  Target& target_;
  Symptom symptom_;
  bool strict_;
};

// The traits of a minimal program, less those without which it still fails.
std::vector<std::string> find_essentials(Target& target, const Program& minimal,
                                         const Symptom& symptom, bool strict) {
  const Program program = minimizer::with_all_results(minimal);
  const std::optional<minimizer::Facts> facts = minimizer::study(program);
  std::vector<minimizer::Trait> traits;
  if (facts) {
    traits = minimizer::find_traits(program, *facts);
  }
  std::vector<std::string> essentials = minimizer::names_of(traits);
  std::erase_if(traits, [](const auto& trait) { return !minimizer::may_be_incidental(trait); });

  std::vector<std::string> doubted;
  std::vector<Candidate> candidates;
  for (const std::string& name : minimizer::names_of(traits)) {
    if (const std::optional<Program> without = minimizer::take_away(minimal, name, false)) {
      doubted.push_back(name);
      candidates.push_back({*without, reference::run(*without)});
    }
  }
  const std::vector<Verdict> verdicts = check_all(target, candidates, strict);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].kind != Verdict::Kind::Mismatch) {
      continue;
    }
    const MismatchKind kind = symptom_of(verdicts[i]).kind;
    // Where `alias` goes wrong silently, a view that takes sizes may notice the same and raise.
    const bool is_noticed = doubted[i] == "alias" && kind == MismatchKind::Exception;
    if (gravity(kind) == gravity(symptom.kind) || is_noticed) {
      std::erase(essentials, doubted[i]);
    }
  }
  // Where two dtypes meet, many pairs would do, and no one edit leads from one pair to another.
  if (std::ranges::any_of(essentials, minimizer::joins_dtypes)) {
    std::erase_if(essentials, [](const std::string& name) { return find_dtype(name).has_value(); });
  }
  return essentials;
}

// The kinds of mismatch that the program shows once it returns all of its values.
std::vector<MismatchKind> find_inner_kinds(Target& target, const Program& minimal, bool strict) {
  Program open = minimal;
  Function& forward = open.forward();
  for (const Statement& statement : forward.body) {
    if (statement.result && std::ranges::count(forward.returns, *statement.result) == 0) {
      forward.returns.push_back(*statement.result);
    }
  }
  std::vector<MismatchKind> kinds;
  for (const Mismatch& mismatch : check(target, open, strict).mismatches) {
    kinds.push_back(mismatch.kind);
  }
  return kinds;
}

// One failure, and the target that has the last word on it.
class Reducer {
 public:
  Reducer(const Subject& subject, const Program& program, const MinimizeOptions& options)
      : subject_(subject),
        judge_(isolate(subject.target, subject.timeout_seconds)),
        program_(program),
        options_(options) {}

  std::optional<Reduction> reduce() {
    first_verdict_ = check(*judge_, program_, subject_.strict);
    if (first_verdict_.kind != Verdict::Kind::Mismatch) {
      return std::nullopt;
    }
    symptom_ = symptom_of(first_verdict_);
    const std::shared_ptr<Target> impatient = impatient_target();
    for (Target* tester : {impatient.get(), judge_->lower_layer(), judge_.get()}) {
      if (std::optional<Reduction> reduction = tester ? reduce_with(*tester) : std::nullopt) {
        return reduction;
      }
    }
    // It failed once, but not again.
    return std::nullopt;
  }

 private:
  // Each step towards a minimal hang costs a timeout. A built-in target takes microseconds for a
  // statement, so a far shorter one will do.
  std::shared_ptr<Target> impatient_target() const {
    if (symptom_.kind != MismatchKind::Hang || subject_.target->is_external()) {
      return nullptr;
    }
    return isolate(subject_.target,
                   0.03 + 1e-4 * static_cast<double>(program_.forward().body.size()));
  }

  // Nothing if the failure does not show in `tester`, or its minimal form shows only there.
  std::optional<Reduction> reduce_with(Target& tester) {
    TargetPredicate predicate(tester, symptom_, subject_.strict);
    MinimizeOptions options = options_;
    if (&tester == judge_.get()) {
      options.first_sighting = sighting_of(first_verdict_);
    }
    std::optional<Minimized> minimized = minimize(program_, predicate, options);
    if (!minimized) {
      return std::nullopt;
    }
    tests_ += minimized->tests;
    for (const Program* result : {&minimized->program, &minimized->before_trades}) {
      Verdict verdict = check(*judge_, *result, subject_.strict);
      if (shows(verdict, symptom_)) {
        Reduction reduction{*result, std::move(verdict), {symptom_}, {symptom_}, {},
                            tests_,  minimized->finished};
        if (reduction.finished) {
          describe(reduction, minimized->before_trades, tester);
        }
        return reduction;
      }
    }
    return std::nullopt;
  }

  void describe(Reduction& reduction, const Program& before_trades, Target& tester) const {
    reduction.signature.essentials =
        find_essentials(tester, reduction.program, symptom_, subject_.strict);
    if (gave_a_result(symptom_.kind)) {
      reduction.inner_kinds = find_inner_kinds(tester, reduction.program, subject_.strict);
    }
    if (Target* lower = judge_->lower_layer(); lower != nullptr && gave_a_result(symptom_.kind)) {
      reduction.signature.symptom.in_lower_layer = reduction.first_form.symptom.in_lower_layer =
          &tester == lower || shows(check(*lower, reduction.program, subject_.strict), symptom_);
    }
    if (!subject_.strict && symptom_.kind > MismatchKind::Hang) {
      reduction.origin = minimizer::find_origin(*judge_, reduction.program);
    }
    // Traits do not look into callees, so a form from before inlining would lack the very cause.
    const bool traded =
        before_trades.functions.size() <= reduction.program.functions.size() &&
        minimizer::trait_names(before_trades) != minimizer::trait_names(reduction.program);
    std::vector<std::string>& first = reduction.first_form.essentials;
    first = traded ? find_essentials(tester, before_trades, symptom_, subject_.strict)
                   : reduction.signature.essentials;

    // The original failed without the common traits that it lacks.
    const minimizer::TraitNames original = minimizer::trait_names(program_);
    std::vector<std::string> shared;
    std::ranges::set_intersection(first, original, std::back_inserter(shared));
    if (!minimizer::is_broad(shared)) {
      first = std::move(shared);
    }
  }

  const Subject& subject_;
  std::shared_ptr<Target> judge_;
  const Program& program_;
  const MinimizeOptions& options_;
  Verdict first_verdict_;
  Symptom symptom_;
  int64_t tests_ = 0;
};

}  // namespace

std::vector<Verdict> check_all(Target& target, std::span<const Candidate> candidates, bool strict) {
  const Contract& contract = target.contract();
  std::vector<Verdict> verdicts(candidates.size());
  std::vector<size_t> positions;
  std::vector<const Program*> programs;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& candidate = candidates[i];
    if (std::optional<Verdict> early =
            verdict_without_run(contract, candidate.program, candidate.expected, strict)) {
      verdicts[i] = std::move(*early);
    } else {
      positions.push_back(i);
      programs.push_back(&candidate.program);
    }
  }
  if (programs.empty()) {
    return verdicts;
  }
  const std::vector<Outcome> outcomes =
      programs.size() == 1 ? std::vector{target.run(*programs[0])} : target.run_batch(programs);
  for (size_t i = 0; i < positions.size(); ++i) {
    const Candidate& candidate = candidates[positions[i]];
    verdicts[positions[i]] =
        judge(contract, candidate.program, candidate.expected, outcomes[i], strict);
  }
  return verdicts;
}

std::vector<Examined> examine_all(Target& target, std::span<const Candidate> candidates,
                                  bool strict) {
  std::vector<Examined> examined;
  std::vector<size_t> positions;
  std::vector<Candidate> failures;
  for (Verdict& verdict : check_all(target, candidates, strict)) {
    const bool fails = verdict.kind == Verdict::Kind::Mismatch;
    Symptom symptom = fails ? symptom_of(verdict) : Symptom{};
    if (fails && gave_a_result(symptom.kind) && target.lower_layer() != nullptr) {
      positions.push_back(examined.size());
      failures.push_back(candidates[examined.size()]);
    }
    examined.push_back({std::move(verdict), std::move(symptom)});
  }
  if (!failures.empty()) {
    const std::vector<Verdict> below = check_all(*target.lower_layer(), failures, strict);
    for (size_t i = 0; i < below.size(); ++i) {
      Symptom& symptom = examined[positions[i]].symptom;
      symptom.in_lower_layer = shows(below[i], symptom);
    }
  }
  return examined;
}

std::optional<Reduction> reduce_failure(const Subject& subject, const Program& program,
                                        const MinimizeOptions& options) {
  return Reducer(subject, program, options).reduce();
}

}  // namespace viewsmith
