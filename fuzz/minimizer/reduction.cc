#include "fuzz/minimizer/reduction.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/minimizer/caller_surgery.h"
#include "fuzz/minimizer/confinement.h"
#include "fuzz/minimizer/defect.h"
#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/lost_writes.h"
#include "fuzz/minimizer/origin.h"
#include "fuzz/minimizer/surgery.h"
#include "targets/check.h"
#include "targets/isolation/isolate.h"
#include "targets/torch/fresh_values.h"

namespace viewsmith {
namespace {

// A cause that names no bug may yet come out otherwise once less is in the way.
bool shows(const Examined& seen, const Symptom& symptom) {
  return seen.verdict.kind == Verdict::Kind::Mismatch && seen.symptom == symptom &&
         seen.symptom.may_share_layer_and_frame(symptom);
}

// One that is about a gradient's values, and not about whether a tensor requires one. Or null.
const Mismatch* find_wrong_gradient(const Verdict& verdict) {
  const auto found = std::ranges::find_if(verdict.mismatches, [](const Mismatch& each) {
    return each.kind == MismatchKind::Gradient && each.position;
  });
  return found == verdict.mismatches.end() ? nullptr : &*found;
}

// The failure that minimizing must keep.
struct Quarry {
  Symptom symptom;
  bool strict = false;
  IsKnown is_known;  // unless the failure is known itself, it must not become so

  // A wrong `requires_grad` is of the same kind as a wrong gradient, but may be another bug.
  bool is_wrong_gradient = false;

  // A caller decides whether wrong data shows in an output, an input or a storage. Where the cause
  // keeps the search on one bug, that is no reason for the caller to stay.
  bool takes_any_wrong_data = false;

  bool is_shown_in(const Examined& seen) const {
    Symptom wanted = symptom;
    if (takes_any_wrong_data && is_wrong_data(seen.symptom.kind)) {
      wanted.kind = seen.symptom.kind;
    }
    return shows(seen, wanted) &&
           (!is_wrong_gradient || find_wrong_gradient(seen.verdict) != nullptr);
  }

  Examined examine_in(Target& target, const Program& program, Search search = {}) const {
    search.is_known = is_known;
    return examine(target, program, strict, search);
  }

  bool is_kept_in(const Examined& seen) const {
    return is_shown_in(seen) && !(is_known && is_known(seen.symptom)) &&
           (!symptom.cause.names_a_bug() || seen.symptom.has_same_cause(symptom));
  }
};

Sighting sighting_of(const Verdict& verdict) {
  const Mismatch* gradient = find_wrong_gradient(verdict);
  const bool is_gradient = gradient != nullptr && verdict.mismatches.front().kind == gradient->kind;
  const Mismatch& worst = is_gradient ? *gradient : verdict.mismatches.front();
  const bool has_evidence = gave_a_result(worst.kind) && worst.kind != MismatchKind::Impure;
  return {worst.place, has_evidence ? worst.expected + "\n" + worst.actual : ""};
}

// A way to try candidates for one symptom. Each costs more than the one before.
enum class Care : uint8_t {
  Quick,    // packs them, and asks neither the baseline nor the lower layers, so it may stray
  Guided,   // also asks the guilty pass about those that fail
  Layered,  // runs each alone, and asks the baseline and the lower layers, but no pass
  Full,     // examines each alone, and cannot stray to another failure
};

class Tester : public Predicate {
 public:
  Tester(Target& target, Quarry quarry, size_t pack, Care care)
      : target_(target),
        quarry_(std::move(quarry)),
        pack_(care >= Care::Layered ? 1 : pack),
        care_(care) {}

  Target& target() const { return target_; }
  bool asks_the_pass() const { return care_ == Care::Guided || care_ == Care::Full; }

  std::vector<std::optional<Sighting>> test(std::span<const Candidate> candidates) override {
    std::vector<std::optional<Sighting>> sightings;
    for (Examined& seen : examine_all(candidates)) {
      const bool holds = quarry_.is_shown_in(seen) && has_cause(candidates[sightings.size()], seen);
      sightings.push_back(holds ? std::optional(sighting_of(seen.verdict)) : std::nullopt);
    }
    return sightings;
  }

  // A program that does not finish takes its pack with it.
  size_t pack_size() const override {
    return gave_a_result(quarry_.symptom.kind) ? std::max<size_t>(pack_, 1) : 1;
  }

  std::vector<Examined> examine_all(std::span<const Candidate> candidates) const {
    std::vector<Examined> all;
    while (!candidates.empty()) {
      const size_t count = std::clamp<size_t>(pack_, 1, candidates.size());
      if (care_ >= Care::Layered) {
        all.push_back(quarry_.examine_in(
            target_, candidates.front().program,
            {.for_pass = care_ == Care::Full, .expected = &quarry_.symptom.cause}));
      } else {
        for (Packed& each : check_all(target_, candidates.first(count), quarry_.strict)) {
          const bool fails = each.verdict.kind == Verdict::Kind::Mismatch;
          Symptom symptom = fails ? symptom_of(each.verdict) : Symptom{};
          all.push_back({std::move(each.verdict), std::move(symptom)});
        }
      }
      candidates = candidates.subspan(count);
    }
    return all;
  }

 private:
  bool has_cause(const Candidate& candidate, Examined& seen) const {
    if (care_ == Care::Guided) {
      seen.symptom.cause = find_cause(target_, candidate.program, seen.verdict.mismatches.front(),
                                      {.expected = &quarry_.symptom.cause})
                               .cause;
    }
    return care_ == Care::Quick || quarry_.is_kept_in(seen);
  }

  Target& target_;
  Quarry quarry_;
  size_t pack_;
  Care care_;
};

// The traits of a minimal program, less those without which it still fails. One that cannot be
// taken away inside the scope stays.
TraitSet find_essentials(const Tester& tester, const Program& minimal, const Symptom& symptom,
                         const Scope& scope) {
  TraitSet essentials = minimizer::possible_essentials(minimal);
  std::vector<Trait> doubted;
  std::vector<Candidate> candidates;
  for (const Trait trait : essentials.sorted()) {
    if (!minimizer::may_be_incidental(trait)) {
      continue;
    }
    if (const std::optional<Program> without = minimizer::take_away(minimal, trait, false)) {
      if (std::optional<Candidate> inside =
              minimizer::confined({*without, reference::run_recorded(*without)}, scope)) {
        doubted.push_back(trait);
        candidates.push_back(std::move(*inside));
      }
    }
  }
  const std::vector<Examined> seen = tester.examine_all(candidates);
  for (size_t i = 0; i < seen.size(); ++i) {
    if (seen[i].verdict.kind != Verdict::Kind::Mismatch ||
        !seen[i].symptom.may_share_layer_and_frame(symptom)) {
      continue;
    }
    const MismatchKind kind = seen[i].symptom.kind;
    // Where `alias` goes wrong silently, a view that takes sizes may notice the same and raise.
    const bool is_noticed = doubted[i] == Trait::Alias && kind == MismatchKind::Exception;
    if (gravity(kind) == gravity(symptom.kind) || is_noticed) {
      essentials = essentials - TraitSet{doubted[i]};
    }
  }
  // Where two dtypes meet, many pairs would do, and no one edit leads from one pair to another.
  return essentials.has_any(traits_tagged(TraitTag::JoinsDtypes))
             ? essentials - traits_tagged(TraitTag::Dtype)
             : essentials;
}

// The kinds of mismatch that the program shows once it returns all of its values.
std::vector<MismatchKind> find_inner_kinds(Target& target, const Program& minimal, bool strict,
                                           const Scope& scope) {
  Program open = minimal.has_main() ? minimizer::with_all_results(minimal) : minimal;
  Function& forward = open.forward();
  for (const Statement& statement : minimal.forward().body) {
    const Call* call = statement.call();
    if (open.has_main() && minimizer::returns_list(statement)) {
      continue;
    }
    if (call != nullptr && is_selector_literal(*call) &&
        !scope.dtypes.has(call->get<DType>("dtype"))) {
      continue;
    }
    if (statement.result && std::ranges::count(forward.returns, *statement.result) == 0) {
      forward.returns.push_back(*statement.result);
    }
  }
  if (open.has_main()) {
    minimizer::follow_results(open, minimal.forward().returns);
    open = minimizer::tidy(open);
  }
  if (!scope.is_everything() && scope.why_outside(open, reference::run_recorded(open))) {
    return {};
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
    quarry_ = {.strict = subject_.strict, .is_known = subject_.is_known};
    first_ = quarry_.examine_in(*judge_, program_);
    if (first_.verdict.kind != Verdict::Kind::Mismatch) {
      return std::nullopt;
    }
    quarry_.symptom = first_.symptom;
    quarry_.takes_any_wrong_data = program_.has_main() && is_wrong_data(first_.symptom.kind) &&
                                   first_.symptom.cause.names_a_bug();
    quarry_.is_wrong_gradient = first_.symptom.kind == MismatchKind::Gradient &&
                                find_wrong_gradient(first_.verdict) != nullptr;
    if (quarry_.is_known && quarry_.is_known(quarry_.symptom)) {
      quarry_.is_known = nullptr;
    }
    scope_ = minimizer::widened_for(
        subject_.strict ? options_.scope : judge_->contract().scope_within(options_.scope),
        program_);
    const size_t pack = subject_.pack > 0 ? subject_.pack : judge_->batch_size();
    const std::shared_ptr<Target> impatient = impatient_target();
    Target& guilty = impatient ? *impatient : layer_at(*judge_, quarry_.symptom.depth.value_or(0));
    // The packed ways see only the worst mismatch, which may be a lower layer's.
    const bool may_pack = quarry_.symptom == symptom_of(first_.verdict);
    const bool names_a_bug = quarry_.symptom.cause.names_a_bug();
    Target& packer = may_pack || !names_a_bug ? cheapest_route(guilty) : guilty;
    Target& examiner = &guilty == judge_.get() ? packer : *judge_;
    const bool needs_the_pass = names_a_bug || quarry_.is_known;
    const std::array ways{
        std::tuple(&packer, Care::Quick, may_pack),
        std::tuple(&packer, Care::Guided, may_pack && names_a_bug),
        std::tuple(&examiner, Care::Layered, !names_a_bug),
        std::tuple(judge_.get(), Care::Layered, !needs_the_pass && &examiner != judge_.get()),
        std::tuple(judge_.get(), Care::Full, needs_the_pass)};
    for (const auto& [target, care, applies] : ways) {
      Tester tester(*target, quarry_, pack, care);
      if (std::optional<Reduction> reduction = applies ? reduce_with(tester) : std::nullopt) {
        return reduction;
      }
    }
    Examined again = quarry_.examine_in(*judge_, program_);
    if (again.verdict.kind != Verdict::Kind::Mismatch) {
      return std::nullopt;  // it failed once, but not again
    }
    const Signature signature{.symptom = std::move(again.symptom)};
    return Reduction{program_, std::move(again.verdict), signature, signature, {}, tests_};
  }

 private:
  Target& cheapest_route(Target& target) const {
    Target* shortcut = target.shortcut();
    const bool serves =
        shortcut != nullptr &&
        std::ranges::count(check(*shortcut, program_, subject_.strict).mismatches, quarry_.symptom,
                           [](const Mismatch& each) { return symptom_of(each); }) > 0;
    return serves ? *shortcut : target;
  }

  // Each step towards a minimal hang costs a timeout. A built-in target takes microseconds for a
  // statement, so a far shorter one will do.
  std::shared_ptr<Target> impatient_target() const {
    if (quarry_.symptom.kind != MismatchKind::Hang || subject_.target->is_external()) {
      return nullptr;
    }
    return isolate(subject_.target,
                   0.03 + 1e-4 * static_cast<double>(program_.forward().body.size()));
  }

  // Nothing if the failure does not show in `tester`, or its minimal form shows only there.
  std::optional<Reduction> reduce_with(Tester& tester) {
    MinimizeOptions options = options_;
    options.scope = scope_;
    if (&tester.target() == judge_.get()) {
      options.first_sighting = sighting_of(first_.verdict);
    }
    std::optional<Minimized> minimized = minimize(program_, tester, options);
    if (!minimized) {
      return std::nullopt;
    }
    tests_ += minimized->tests;
    for (const Program* result :
         {&minimized->program, &minimized->with_fills, &minimized->before_trades}) {
      if (Examined seen = examine_result(*result, tester); quarry_.is_kept_in(seen)) {
        const Signature signature{.symptom = std::move(seen.symptom),
                                  .calls = count_calls(*result)};
        Reduction reduction{*result, std::move(seen.verdict), signature, signature, {},
                            tests_,  minimized->finished};
        if (reduction.finished) {
          // The essentials do not depend on which plain write stands for any.
          reduction.program = result == &minimized->program ? minimized->with_fills : *result;
          describe(reduction, minimized->before_trades, tester);
          reduction.program = *result;
          minimizer::find_defect(layer_at(*judge_, quarry_.symptom.depth.value_or(0)), *result,
                                 reduction.signature, subject_.strict);
        }
        spell_out_second_call(reduction);
        return reduction;
      }
    }
    return std::nullopt;
  }

  // A narrower switch may cure a smaller program too, and then gets named in place of the first.
  Examined examine_result(const Program& result, const Tester& tester) const {
    Examined seen = quarry_.examine_in(*judge_, result);
    const bool is_known = quarry_.is_known && quarry_.is_known(seen.symptom);
    if (tester.asks_the_pass() && !is_known && !quarry_.is_kept_in(seen)) {
      return quarry_.examine_in(*judge_, result, {.expected = &quarry_.symptom.cause});
    }
    return seen;
  }

  // A finding's program holds the call that fails, and does not leave it to the target to add.
  void spell_out_second_call(Reduction& reduction) const {
    if (!reduction.verdict.mismatches.front().on_fresh_values) {
      return;
    }
    for (Program& form : pytorch::forms_of_second_call(reduction.program)) {
      Examined seen = quarry_.examine_in(*judge_, form);
      if (quarry_.is_kept_in(seen) && !seen.verdict.mismatches.front().on_fresh_values) {
        reduction.program = std::move(form);
        reduction.verdict = std::move(seen.verdict);
        return;
      }
    }
  }

  void describe(Reduction& reduction, const Program& before_trades, const Tester& tester) const {
    reduction.signature.essentials =
        find_essentials(tester, reduction.program, quarry_.symptom, scope_);
    if (gave_a_result(quarry_.symptom.kind)) {
      reduction.inner_kinds =
          find_inner_kinds(tester.target(), reduction.program, subject_.strict, scope_);
    }
    const Cause& cause = reduction.signature.symptom.cause;
    if (!subject_.strict && quarry_.symptom.kind > MismatchKind::Hang && !cause.names_a_bug()) {
      reduction.origin = minimizer::find_origin(*judge_, reduction.program, scope_);
    }
    if (reduction.origin) {
      reduction.origin->symptom.cause.pass = cause.pass;
    }
    // Traits do not look into callees, so a form from before inlining would lack the very cause.
    const bool traded = before_trades.functions.size() <= reduction.program.functions.size() &&
                        minimizer::possible_essentials(before_trades) !=
                            minimizer::possible_essentials(reduction.program);
    TraitSet& first = reduction.first_form.essentials;
    first = traded ? find_essentials(tester, before_trades, quarry_.symptom, scope_)
                   : reduction.signature.essentials;

    // The original failed without the common traits that it lacks.
    const TraitSet shared = first & minimizer::possible_essentials(program_);
    if (!minimizer::is_broad(shared)) {
      first = shared;
    }
  }

  const Subject& subject_;
  std::shared_ptr<Target> judge_;
  const Program& program_;
  const MinimizeOptions& options_;
  Examined first_;
  Quarry quarry_;
  Scope scope_;
  int64_t tests_ = 0;
};

}  // namespace

std::vector<Packed> check_all(Target& target, std::span<const Candidate> candidates, bool strict) {
  const Contract& contract = target.contract();
  std::vector<Packed> all(candidates.size());
  std::vector<size_t> positions;
  std::vector<const Program*> programs;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& candidate = candidates[i];
    if (std::optional<Verdict> early =
            verdict_without_run(contract, candidate.program, candidate.expected, strict)) {
      all[i].verdict = std::move(*early);
    } else {
      positions.push_back(i);
      programs.push_back(&candidate.program);
    }
  }
  if (programs.empty()) {
    return all;
  }
  std::vector<Outcome> outcomes =
      programs.size() == 1 ? std::vector{target.run(*programs[0])} : target.run_batch(programs);
  for (size_t i = 0; i < positions.size(); ++i) {
    const Candidate& candidate = candidates[positions[i]];
    Packed& packed = all[positions[i]];
    packed.verdict = judge(contract, candidate.program, candidate.expected, outcomes[i], strict);
    for (const size_t member : outcomes[i].pack) {
      packed.pack.push_back(positions[member]);
    }
    packed.outcome = std::move(outcomes[i]);
  }
  return all;
}

size_t count_calls(const Program& program) {
  return static_cast<size_t>(std::ranges::count_if(
      program.forward().body, [](const Statement& each) { return each.call() != nullptr; }));
}

std::optional<Reduction> reduce_failure(const Subject& subject, const Program& program,
                                        const MinimizeOptions& options) {
  std::optional<Reduction> reduction = Reducer(subject, program, options).reduce();
  if (!reduction || !minimizer::may_be_a_lost_write(*reduction)) {
    return reduction;
  }
  const std::optional<Program> write = minimizer::plainest_write(
      subject.strict ? options.scope : subject.target->contract().scope_within(options.scope));
  if (!write || print_program(*write) == print_program(reduction->program)) {
    return reduction;
  }
  std::optional<Reduction> plainest = Reducer(subject, *write, options).reduce();
  if (!plainest || !minimizer::accounts_for(*plainest, *reduction)) {
    return reduction;
  }
  plainest->first_form = reduction->signature;
  plainest->tests += reduction->tests;
  return plainest;
}

}  // namespace viewsmith
