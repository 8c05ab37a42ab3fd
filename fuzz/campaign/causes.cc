#include "fuzz/campaign/causes.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "fuzz/campaign/naming.h"

namespace viewsmith::campaign {

bool stand_together(const Finding& one, const Finding& other) {
  const Symptom& symptom = one.signature().symptom;
  const Symptom& others = other.signature().symptom;
  if (one.diagnosis.flaky != other.diagnosis.flaky || one.users_code.foreign ||
      other.users_code.foreign) {
    return false;
  }
  if (!one.diagnosis.flaky && (symptom.identifies_cause() || others.identifies_cause())) {
    return symptom.has_same_cause(others);
  }
  return !one.minimized && !other.minimized && symptom == others;
}

size_t Causes::resolve(size_t cause) const {
  while (joined_into_[cause] != cause) {
    cause = joined_into_[cause];
  }
  return cause;
}

void Causes::swap_ids(size_t one, size_t other) {
  std::swap(findings_[one].id, findings_[other].id);
  holders_[findings_[one].id] = one;
  holders_[findings_[other].id] = other;
}

void Causes::set_signature(size_t cause, Signature signature) {
  cause_index_.add_everywhere(resolve(cause));
  edit(cause).signatures = {std::move(signature)};
}

size_t Causes::add(Finding finding) {
  finding.id = free_id(finding.id);
  holders_[finding.id] = findings_.size();
  const Symptom& symptom = finding.signature().symptom;
  if (!finding.minimized && (finding.diagnosis.flaky || !symptom.identifies_cause())) {
    cause_index_.add_everywhere(findings_.size());  // it may stand together with any of its kind
  } else {
    cause_index_.add(findings_.size(), symptom);
  }
  findings_.push_back(std::move(finding));
  return joined_into_.emplace_back(joined_into_.size());
}

void Causes::add_form(size_t cause, Signature signature) {
  signature.is_known = findings_[resolve(cause)].known;
  // One failure that has an entry's essentials does not make all of its bug known.
  if (signature.is_known && signature.symptom.cause.names_a_bug() &&
      !signature.symptom.has_same_cause(findings_[resolve(cause)].signature().symptom)) {
    return;
  }
  const bool is_covered =
      std::ranges::any_of(form_index_.near(signature.symptom), [&](size_t number) {
        const Form& form = forms_[number];
        return resolve(form.cause) == resolve(cause) &&
               (signature.symptom.cause.frame.empty() ||
                form.signature.symptom.cause.frame == signature.symptom.cause.frame) &&
               may_explain(form.signature, signature.symptom) &&
               (signature.symptom.message.empty() || form.signature.symptom == signature.symptom) &&
               signature.essentials.has_all(form.signature.essentials);
      });
  if (!is_covered) {
    form_index_.add(forms_.size(), signature.symptom);
    forms_.push_back({std::move(signature), cause});
  }
}

std::optional<size_t> Causes::find(const Signature& signature,
                                   const std::vector<MismatchKind>& inner_kinds) const {
  const Form* closest = nullptr;
  for (const size_t number : form_index_.near(signature.symptom)) {
    const Form& form = forms_[number];
    if (is_same_cause(form.signature, signature.symptom)) {
      return resolve(form.cause);
    }
    if (is_case_of(signature, inner_kinds, form.signature) &&
        (closest == nullptr ||
         form.signature.essentials.size() > closest->signature.essentials.size())) {
      closest = &form;
    }
  }
  return closest == nullptr ? std::nullopt : std::optional(resolve(closest->cause));
}

std::vector<size_t> Causes::special_cases_of(const Signature& signature) const {
  std::vector<size_t> found;
  for (const size_t cause : cause_index_.near(signature.symptom)) {
    const Finding& finding = findings_[cause];
    if (joined_into_[cause] == cause && finding.minimized && !finding.known &&
        is_case_of(finding.signature(), finding.inner_kinds, signature)) {
      found.push_back(cause);
    }
  }
  return found;
}

void Causes::join(size_t from, size_t into) {
  from = resolve(from);
  into = resolve(into);
  const auto rank = [&](size_t cause) {
    const Finding& finding = findings_[cause];
    return std::tuple(
        !finding.known, !finding.minimized, gravity(finding.signature().symptom.kind),
        finding.minimized && !finding.known ? finding.program.forward().body.size() : 0);
  };
  if (rank(from) < rank(into)) {
    std::swap(from, into);
  }
  if (from == into) {
    return;
  }
  Finding& kept = findings_[into];
  const Finding& gone = findings_[from];
  if (kept.count == 0 || (gone.count > 0 && gone.index < kept.index)) {
    kept.original = gone.original;
    kept.index = gone.index;
    kept.seed = gone.seed;
    kept.seconds = gone.seconds;
  }
  if (kept.verdict.kind != Verdict::Kind::Mismatch) {
    // A known entry that has no program.
    kept.program = gone.program;
    kept.verdict = gone.verdict;
  }
  kept.count += gone.count;
  kept.repeats.insert(kept.repeats.end(), gone.repeats.begin(), gone.repeats.end());
  kept.repeats.resize(std::min(kept.repeats.size(), Finding::kMostRepeats));
  joined_into_[from] = into;
}

std::optional<size_t> Causes::find_pack_failure(const Symptom& symptom) const {
  for (const size_t cause : cause_index_.near(symptom)) {
    const Finding& finding = findings_[cause];
    const Symptom& own = finding.signature().symptom;
    if (finding.from_pack && finding.minimized && !finding.known && own.may_share_place(symptom) &&
        gravity(own.kind) == gravity(symptom.kind) && own.message == symptom.message) {
      return resolve(cause);
    }
  }
  return std::nullopt;
}

// The same known entry; or, where one was never minimized, the same cause or else the same symptom.
std::optional<size_t> Causes::find_twin(const Finding& finding) const {
  const Symptom& symptom = finding.signature().symptom;
  std::set<size_t> candidates = cause_index_.near(symptom);
  if (const auto holder = holders_.find(finding.id); holder != holders_.end()) {
    candidates.insert(holder->second);
  }
  for (const size_t cause : candidates) {
    const Finding& other = findings_[cause];
    const bool are_alike = other.signature().symptom == symptom;
    if (other.known ? other.id == finding.id && (are_alike || finding.known)
                    : !finding.known && stand_together(other, finding)) {
      return resolve(cause);
    }
  }
  return std::nullopt;
}

size_t Causes::adopt(Finding finding, bool keeps_known) {
  if (finding.users_code.foreign) {
    return add(std::move(finding));  // it has no essentials to be compared by
  }
  std::optional<size_t> same = find_twin(finding);
  finding.known = finding.known && keeps_known;
  if (!same && finding.from_pack && finding.minimized && !finding.known) {
    same = find_pack_failure(finding.signature().symptom);
  }
  std::vector<Signature> signatures;
  std::vector<size_t> joins;
  if (finding.minimized ||
      (finding.signature().symptom.identifies_cause() && !finding.diagnosis.flaky)) {
    signatures = finding.signatures;
    for (Signature& signature : signatures) {
      signature.calls = count_calls(finding.program);
    }
  }
  if (finding.minimized) {
    joins = special_cases_of(finding.signature());
  }
  // Two known entries stay two, however alike.
  for (size_t i = 0; i < signatures.size() && !same && !finding.known; ++i) {
    same = find(signatures[i], finding.inner_kinds);
  }
  if (same && !finding.minimized && !finding.diagnosis.flaky &&
      !finding.signature().symptom.identifies_cause()) {
    std::vector<Program>& others = findings_[*same].others;
    others.push_back(finding.program);
    others.insert(others.end(), finding.others.begin(), finding.others.end());
  }
  const std::string id = finding.id;
  finding.signatures.resize(1);
  const size_t cause = add(std::move(finding));
  if (same) {
    join(cause, *same);
  }
  for (const size_t other : joins) {
    join(other, cause);
  }
  for (Signature& signature : signatures) {
    add_form(cause, std::move(signature));
  }
  // It may have lost its name only to a cause that has now joined it.
  const auto holder = holders_.find(id);
  if (holder != holders_.end() && resolve(holder->second) == cause) {
    swap_ids(holder->second, cause);
  }
  return resolve(cause);
}

void Causes::note_program(const TraitSet& traits) {
  for (Form& form : forms_) {
    form.programs += traits.has_all(form.signature.essentials) ? 1 : 0;
  }
}

// Essentials are needed for a failure, but need not be enough. Skipping by those that are far from
// enough would hide other bugs and save little. An exception costs more, as it breaks up its pack.
void Causes::note_failure(size_t form_number, bool had_essentials) {
  Form& form = forms_[form_number];
  ++(had_essentials ? form.failures : form.misses);
  const int64_t one_in = form.signature.symptom.kind == MismatchKind::Exception ? 6 : 3;
  if (target_is_slow_ && form.failures >= 3 && form.failures * one_in >= form.programs) {
    form.signature.skip = true;
  }
}

// A built-in target runs a program faster than we can decide to skip it.
std::vector<Signature> Causes::avoided() const {
  std::vector<Signature> signatures;
  for (const Form& form : forms_) {
    const Signature& signature = form.signature;
    const bool is_worth_it =
        target_is_slow_ || is_fatal(signature.symptom.kind) || findings_[resolve(form.cause)].known;
    if (signature.skip && is_worth_it && !signature.essentials.empty()) {
      signatures.push_back(signature);
    }
  }
  return signatures;
}

std::vector<Symptom> Causes::known_bugs() const {
  std::vector<Symptom> bugs;
  for (const Form& form : forms_) {
    const Cause& cause = form.signature.symptom.cause;
    if (form.signature.is_known && cause.names_a_bug()) {
      bugs.push_back({.cause = {.layer = cause.layer, .pass = cause.pass, .defect = cause.defect}});
    }
  }
  return bugs;
}

std::vector<Symptom> Causes::identified() const {
  std::vector<Symptom> symptoms;
  for (const Form& form : forms_) {
    if (form.signature.symptom.identifies_cause()) {
      symptoms.push_back(form.signature.symptom);
    }
  }
  return symptoms;
}

std::string Causes::free_id(const std::string& wanted) const {
  const std::string start = slug(wanted).empty() ? "known" : slug(wanted);
  std::string id = start;
  for (int number = 2; holders_.contains(id); ++number) {
    id = text("{}-{}", start, number);
  }
  return id;
}

std::vector<Finding> Causes::findings() const {
  std::vector<std::vector<const Signature*>> forms_of(findings_.size());
  for (const Form& form : forms_) {
    forms_of[resolve(form.cause)].push_back(&form.signature);
  }
  std::vector<Finding> seen;
  for (size_t cause = 0; cause < findings_.size(); ++cause) {
    if (joined_into_[cause] != cause || findings_[cause].count == 0) {
      continue;
    }
    Finding& finding = seen.emplace_back(findings_[cause]);
    for (const Signature* form : forms_of[cause]) {
      if (form->symptom == finding.signature().symptom &&
          form->essentials == finding.signature().essentials) {
        finding.signatures.front() = *form;
      } else {
        finding.signatures.push_back(*form);
      }
    }
  }
  std::ranges::sort(seen, {}, [](const Finding& finding) {
    return std::tie(finding.known, finding.signature().symptom.kind, finding.id);
  });
  return seen;
}

}  // namespace viewsmith::campaign
