#include "fuzz/campaign/forms.h"

#include <algorithm>

#include "fuzz/minimizer/essentials.h"

namespace viewsmith::campaign {
namespace {

using minimizer::is_broad;

// Whether `special` needs all that `general` does, give or take how the failure is brought to
// light.
bool needs_the_same(const TraitSet& special, const TraitSet& general) {
  if (is_broad(general)) {
    return special.has_all(general);
  }
  const TraitSet needed = general - traits_tagged(TraitTag::AboutReturns) - TraitSet{Trait::Fill};
  if (!(general & special).has_any(traits_tagged(TraitTag::AboutOrder))) {
    return special.has_all(needed);
  }
  return special.has_all((needed & traits_tagged(TraitTag::Telling)) -
                         traits_tagged(TraitTag::Through));
}

// Where a target says whence an exception comes, only the same exception accounts for it.
bool may_raise_so(const Signature& signature, const Symptom& symptom) {
  const Symptom& own = signature.symptom;
  return symptom.kind != MismatchKind::Exception || symptom.cause.frame.empty() ||
         (own.kind == MismatchKind::Exception && (own.message.empty() || own == symptom));
}

// A message alone never makes a failure known, nor does a bug whose cause was not looked for.
bool needs_its_cause(const Signature& signature) {
  return signature.is_known && signature.essentials.empty() &&
         (signature.symptom.kind == MismatchKind::Exception ||
          signature.symptom.cause.names_a_bug());
}

// As find_defect() gives it.
bool has_same_defect(const Signature& general, const Signature& special) {
  const Cause& cause = general.symptom.cause;
  return !cause.defect.empty() && cause.defect == special.symptom.cause.defect &&
         cause.pass == special.symptom.cause.pass &&
         general.symptom.may_share_layer_and_frame(special.symptom);
}

}  // namespace

bool may_explain(const Signature& signature, const Symptom& symptom) {
  if (is_same_cause(signature, symptom)) {
    return true;
  }
  if (!signature.symptom.may_share_place(symptom) || !may_raise_so(signature, symptom) ||
      needs_its_cause(signature)) {
    return false;
  }
  // A new message is news, unless a worse form of the cause accounts for it.
  if (!signature.symptom.message.empty() || is_broad(signature.essentials)) {
    return signature.symptom.kind == symptom.kind &&
           (signature.symptom.message.empty() || signature.symptom == symptom);
  }
  return may_also_show_as(signature.symptom.kind, symptom.kind);
}

bool is_same_cause(const Signature& signature, const Symptom& symptom) {
  const Symptom& own = signature.symptom;
  // One place may come to refuse another operator, which no entry has accepted.
  return own.has_same_cause(symptom) &&
         (!signature.is_known || own.cause.names_a_bug() || own == symptom);
}

bool is_loose(const Signature& signature) {
  return signature.is_known && !signature.symptom.cause.names_a_bug() && signature.calls > 1 &&
         gave_a_result(signature.symptom.kind) &&
         (signature.essentials & traits_tagged(TraitTag::Telling)).size() <= 1;
}

bool bears_out(const Reduction& reduction, const Signature& loose) {
  const Signature& minimal = reduction.signature;
  return loose.symptom.may_share_place(minimal.symptom) && !is_broad(loose.essentials) &&
         minimal.calls >= loose.calls &&
         minimizer::possible_essentials(reduction.program).has_all(essentials_to_take(loose));
}

std::optional<Signature> inner_alias_form(const Reduction& reduction) {
  const Signature& whole = reduction.signature;
  if (!is_wrong_data(whole.symptom.kind) || whole.symptom.identifies_cause() ||
      std::ranges::count(reduction.inner_kinds, MismatchKind::Alias) == 0 ||
      (whole.essentials & traits_tagged(TraitTag::Telling)).size() != 1) {
    return std::nullopt;
  }
  return Signature{.symptom = {.kind = MismatchKind::Alias,
                               .cause = whole.symptom.cause,
                               .depth = whole.symptom.depth},
                   .essentials = essentials_to_take(whole)};
}

TraitSet essentials_to_take(const Signature& signature) {
  const TraitSet& all = signature.essentials;
  return is_broad(all) ? all : all & traits_tagged(TraitTag::Telling);
}

bool is_cured(const Program& probe, const Verdict& verdict) {
  return verdict.kind == Verdict::Kind::Pass || verdict.kind == Verdict::Kind::Inherited ||
         verdict.handed_back || probe.forward().body.empty();
}

bool is_case_of(const Signature& special, const std::vector<MismatchKind>& inner_kinds,
                const Signature& general) {
  if (is_same_cause(general, special.symptom) || has_same_defect(general, special)) {
    return true;
  }
  if (!general.symptom.may_share_place(special.symptom) || needs_its_cause(general) ||
      (general.is_known && !may_raise_so(general, special.symptom)) ||
      (is_loose(general) && special.calls > 0 && special.calls < general.calls)) {
    return false;
  }
  if (!general.symptom.message.empty() && general.symptom == special.symptom) {
    return !general.is_known || needs_the_same(special.essentials, general.essentials);
  }
  const MismatchKind kind = general.symptom.kind;
  if (!(may_also_show_as(kind, special.symptom.kind) ||
        std::ranges::count(inner_kinds, kind) > 0) ||
      !needs_the_same(special.essentials, general.essentials)) {
    return false;
  }
  if (!is_broad(general.essentials)) {
    return true;
  }
  // Nearly all programs have the common traits, so these say nothing of one that needs others.
  const bool is_alike = gravity(kind) == gravity(special.symptom.kind);
  return general.symptom.message.empty() && is_broad(special.essentials) &&
         (is_alike || general.essentials == special.essentials);
}

bool is_form_of(const Reduction& reduction, const Signature& signature) {
  return is_case_of(reduction.signature, reduction.inner_kinds, signature) ||
         is_case_of(reduction.first_form, reduction.inner_kinds, signature) ||
         (reduction.origin && is_case_of(*reduction.origin, {}, signature));
}

}  // namespace viewsmith::campaign
