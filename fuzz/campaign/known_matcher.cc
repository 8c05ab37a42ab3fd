#include "fuzz/campaign/known_matcher.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/minimizer/essentials.h"
#include "reference/reference.h"
#include "targets/isolation/isolate.h"

namespace viewsmith::campaign {

bool applies_to(const KnownEntry& entry, const std::string& target) {
  return entry.targets.empty() || std::ranges::any_of(entry.targets, [&](const std::string& each) {
           return each == target || fnmatch(each.c_str(), target.c_str(), 0) == 0;
         });
}

KnownMatcher::KnownMatcher(std::vector<KnownEntry> entries, Subject subject)
    : subject_(std::move(subject)), target_(isolate(subject_.target, subject_.timeout_seconds)) {
  for (KnownEntry& entry : entries) {
    if (applies_to(entry, target_->name())) {
      std::string source = entry.program ? print_program(*entry.program) : "";
      entries_.push_back({std::move(entry), std::move(source)});
    }
  }
}

const KnownEntry* KnownMatcher::match(const Program& failing, const Verdict& verdict) {
  if (entries_.empty()) {
    return nullptr;
  }
  Suspect suspect{failing, symptom_of(verdict)};
  const std::string source = print_program(failing);
  for (const Entry& entry : entries_) {
    if (entry.source == source && may_also_show_as(entry.known.kind, suspect.symptom.kind)) {
      return &entry.known;
    }
  }
  if (target_->lower_layer() != nullptr) {
    suspect.symptom.in_lower_layer = examine(failing).symptom.in_lower_layer;
  }
  for (Entry& entry : entries_) {
    for (const Signature& signature : entry.known.signatures) {
      if (is_candidate(entry, signature, suspect)) {
        std::optional<Suspect> rest = what_remains(suspect, signature);
        if (!rest) {
          return &entry.known;
        }
        suspect = std::move(*rest);
      }
    }
  }
  return match_minimized(suspect.program);
}

// Essentials are those of a minimal program, which a longer one may reach by other operators.
const KnownEntry* KnownMatcher::match_minimized(const Program& failing) {
  const std::optional<Reduction> reduction = reduce_failure(subject_, failing);
  if (!reduction) {
    return nullptr;
  }
  for (Entry& entry : entries_) {
    for (Signature signature : entry.known.signatures) {
      // The first look spares running the programs of entries that are nothing like it.
      if (is_form_of(*reduction, signature) && take_layer_if_live(entry, signature) &&
          is_form_of(*reduction, signature)) {
        return &entry.known;
      }
    }
  }
  return nullptr;
}

Examined KnownMatcher::examine(const Program& program) {
  const Candidate candidate{program, reference::run(program)};
  return examine_all(*target_, {&candidate, 1}, subject_.strict).front();
}

// An entry whose own program no longer fails hides nothing.
bool KnownMatcher::take_layer_if_live(Entry& entry, Signature& signature) {
  if (!entry.known.program) {
    return true;
  }
  if (!entry.seen) {
    entry.seen = examine(*entry.known.program);
  }
  signature.symptom.in_lower_layer = entry.seen->symptom.in_lower_layer;
  return entry.seen->verdict.kind == Verdict::Kind::Mismatch;
}

bool KnownMatcher::is_candidate(Entry& entry, Signature signature, const Suspect& suspect) {
  const bool has_its_message =
      !signature.symptom.message.empty() && signature.symptom == suspect.symptom;
  return may_explain(signature, suspect.symptom) &&
         (has_its_message ||
          minimizer::has_all(minimizer::trait_names(suspect.program), signature.essentials)) &&
         take_layer_if_live(entry, signature) && may_explain(signature, suspect.symptom);
}

// A program that lacks one of the essentials and still fails. A message speaks for itself.
std::optional<KnownMatcher::Suspect> KnownMatcher::what_remains(const Suspect& suspect,
                                                                const Signature& signature) {
  if (!signature.symptom.message.empty()) {
    return std::nullopt;
  }
  for (const std::string& name : signature.essentials) {
    if (!minimizer::is_telling(name) && !minimizer::is_broad(signature.essentials)) {
      continue;
    }
    if (std::optional<Program> probe = minimizer::take_away(suspect.program, name, true)) {
      if (Examined seen = examine(*probe); seen.verdict.kind == Verdict::Kind::Mismatch) {
        return Suspect{std::move(*probe), std::move(seen.symptom)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace viewsmith::campaign
