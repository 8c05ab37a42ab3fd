#include "fuzz/campaign/known_matcher.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/minimizer/essentials.h"
#include "reference/reference.h"

namespace viewsmith::campaign {

bool applies_to(const KnownEntry& entry, const std::string& target) {
  return entry.targets.empty() || std::ranges::any_of(entry.targets, [&](const std::string& each) {
           return each == target || fnmatch(each.c_str(), target.c_str(), 0) == 0;
         });
}

KnownMatcher::KnownMatcher(std::vector<KnownEntry> entries, Target& target, bool strict)
    : target_(target), strict_(strict) {
  for (KnownEntry& entry : entries) {
    if (applies_to(entry, target.name())) {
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
  if (target_.lower_layer() != nullptr) {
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
  return nullptr;
}

Examined KnownMatcher::examine(const Program& program) {
  const Candidate candidate{program, reference::run(program)};
  return examine_all(target_, {&candidate, 1}, strict_).front();
}

// An entry whose own program no longer fails hides nothing.
bool KnownMatcher::is_candidate(Entry& entry, Signature signature, const Suspect& suspect) {
  const bool has_its_message =
      !signature.symptom.message.empty() && signature.symptom == suspect.symptom;
  if (!may_explain(signature, suspect.symptom) ||
      !(has_its_message ||
        minimizer::has_all(minimizer::trait_names(suspect.program), signature.essentials))) {
    return false;
  }
  if (!entry.known.program) {
    return true;
  }
  if (!entry.seen) {
    entry.seen = examine(*entry.known.program);
  }
  signature.symptom.in_lower_layer = entry.seen->symptom.in_lower_layer;
  return entry.seen->verdict.kind == Verdict::Kind::Mismatch &&
         may_explain(signature, suspect.symptom);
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
