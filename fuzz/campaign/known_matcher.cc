#include "fuzz/campaign/known_matcher.h"

#include <algorithm>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/minimizer/essentials.h"
#include "targets/isolation/isolate.h"

namespace viewsmith::campaign {
namespace {

// A first look, which spares running the programs of entries that are nothing like the failure.
bool may_have_cause(const KnownEntry& entry, const Symptom& symptom) {
  if (symptom.cause.names_a_bug()) {
    return !entry.cause.names_a_pass() || entry.cause.pass == symptom.cause.pass;
  }
  return entry.signatures.empty()
             ? entry.kind == symptom.kind
             : std::ranges::count(entry.signatures, symptom, &Signature::symptom) > 0;
}

}  // namespace

KnownMatcher::KnownMatcher(std::vector<KnownEntry> entries, Subject subject)
    : subject_(std::move(subject)), target_(isolate(subject_.target, subject_.timeout_seconds)) {
  for (KnownEntry& entry : entries) {
    if (applies_to(entry, target_->name())) {
      std::string source = entry.program ? print_program(*entry.program) : "";
      entries_.push_back({std::move(entry), std::move(source)});
    }
  }
}

const KnownEntry* KnownMatcher::match(const Program& failing, const Observation& expected,
                                      const Verdict& verdict) {
  if (entries_.empty()) {
    return nullptr;
  }
  subject_.is_known = [this](const Symptom& each) {
    return each.cause.names_a_bug() && match_cause(each) != nullptr;
  };
  Suspect suspect{
      failing,
      examine(*target_, failing, expected, verdict, {.is_known = subject_.is_known}).symptom,
      find_traits(failing, expected, traits_tagged(TraitTag::Essential)).traits};
  const std::string source = print_program(failing);
  for (Entry& entry : entries_) {
    if (is_its_program(entry, source, suspect.symptom)) {
      return &entry.known;
    }
  }
  if (const KnownEntry* entry = match_cause(suspect.symptom)) {
    return entry;
  }
  // Essentials have no say where the cause names a bug, unless an entry has nothing else.
  if (suspect.symptom.cause.names_a_bug() &&
      std::ranges::all_of(entries_, [](const Entry& each) { return !each.source.empty(); })) {
    return nullptr;
  }
  for (Entry& entry : entries_) {
    const auto may_be_it = [&](const Signature& form) {
      return may_explain(form, suspect.symptom) && suspect.traits.has_all(form.essentials);
    };
    if (std::ranges::none_of(entry.known.signatures, may_be_it)) {
      continue;
    }
    for (const Signature& form : forms_of(entry)) {
      if (may_be_it(form) && is_gone_without_essentials(suspect, form)) {
        return is_loose(form) ? match_minimized(suspect.program, &entry.known, &form)
                              : &entry.known;
      }
    }
  }
  return match_minimized(suspect.program, nullptr, nullptr);
}

const KnownEntry* KnownMatcher::match_cause(const Symptom& symptom) {
  if (!symptom.identifies_cause()) {
    return nullptr;
  }
  const auto is_it = [&](const Signature& form) { return is_same_cause(form, symptom); };
  for (const bool is_recorded : {true, false}) {
    for (Entry& entry : entries_) {
      if ((entry.known.cause.defect == symptom.cause.defect) == is_recorded &&
          may_have_cause(entry.known, symptom) && std::ranges::any_of(forms_of(entry), is_it)) {
        return &entry.known;
      }
    }
  }
  return nullptr;
}

// An entry that is only a program, and whose cause names no bug, is minimized for its essentials.
const std::vector<Signature>& KnownMatcher::minimal_forms_of(Entry& entry) {
  if (forms_of(entry).empty() && entry.status->kind == EntryStatus::Kind::InForce) {
    if (std::optional<Reduction> reduction = reduce_failure(subject_, *entry.known.program)) {
      for (Signature* form : {&reduction->signature, &reduction->first_form}) {
        form->is_known = true;
        if (form->symptom.may_share_layer_and_frame(entry.status->seen.symptom)) {
          entry.status->forms.push_back(std::move(*form));
        }
      }
    }
  }
  return entry.status->forms;
}

const std::vector<Signature>& KnownMatcher::forms_of(Entry& entry) {
  if (!entry.status) {
    entry.status = try_entry(entry.known, *target_, subject_.strict);
  }
  return entry.status->forms;
}

bool KnownMatcher::is_its_program(Entry& entry, const std::string& source, const Symptom& symptom) {
  if (entry.source != source) {
    return false;
  }
  forms_of(entry);
  return entry.status->kind == EntryStatus::Kind::InForce &&
         entry.status->seen.symptom.may_share_place(symptom);
}

// Essentials are those of a minimal program, which a longer one may reach by other operators.
const KnownEntry* KnownMatcher::match_minimized(const Program& failing, const KnownEntry* likely,
                                                const Signature* loose) {
  const std::optional<Reduction> reduction = reduce_failure(subject_, failing);
  if (!reduction) {
    return nullptr;
  }
  if (const KnownEntry* entry = match_cause(reduction->signature.symptom)) {
    return entry;
  }
  if (loose != nullptr && bears_out(*reduction, *loose)) {
    return likely;
  }
  const Symptom& symptom = reduction->signature.symptom;
  const auto fits = [&](const Signature& form) { return is_form_of(*reduction, form); };
  for (Entry& entry : entries_) {
    const KnownEntry& known = entry.known;
    const bool is_worth_running =
        (!symptom.cause.defect.empty() && !symptom.cause.names_a_pass() &&
         !known.cause.names_a_pass()) ||
        (known.signatures.empty() ? may_also_show_as(known.kind, symptom.kind)
                                  : std::ranges::any_of(known.signatures, fits));
    if (is_worth_running && std::ranges::any_of(minimal_forms_of(entry), fits)) {
      return &entry.known;
    }
  }
  return nullptr;
}

// If the program still fails without one of them, what is left becomes the suspect.
bool KnownMatcher::is_gone_without_essentials(Suspect& suspect, const Signature& form) {
  bool is_gone = form.essentials.empty();
  for (const Trait trait : essentials_to_take(form).sorted()) {
    std::optional<Program> probe = minimizer::take_away(suspect.program, trait, true);
    if (!probe) {
      continue;
    }
    Examined seen = examine(*target_, *probe, subject_.strict);
    if (seen.verdict.kind == Verdict::Kind::Mismatch) {
      suspect = {*probe, std::move(seen.symptom), minimizer::possible_essentials(*probe)};
      return false;
    }
    is_gone = is_gone || is_cured(*probe, seen.verdict);
  }
  return is_gone;
}

}  // namespace viewsmith::campaign
