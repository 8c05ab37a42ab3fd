#include "fuzz/campaign/known_entries.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "fuzz/minimizer/defect.h"
#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/reduction.h"
#include "targets/check.h"

namespace viewsmith::campaign {
namespace {

bool fails_as_recorded(const KnownEntry& entry, const Symptom& seen) {
  if (entry.cause.names_a_bug() && entry.cause.pass == seen.cause.pass &&
      entry.cause.defect == seen.cause.defect) {
    return true;
  }
  const auto fits = [&](const Symptom& recorded) {
    if (seen.kind != MismatchKind::Exception) {
      return may_also_show_as(recorded.kind, seen.kind);
    }
    return recorded.kind == seen.kind && (recorded.message.empty() || recorded == seen);
  };
  return entry.signatures.empty()
             ? fits({entry.kind})
             : std::ranges::any_of(entry.signatures, fits, &Signature::symptom);
}

// A layer that is named in full is the entry's. A pattern may stand for a bug of any layer that it
// fits, so the program decides; with none, it has to be taken at its word.
int home_layer(const KnownEntry& entry, Target& target, bool strict) {
  const auto has_the_bug = [&](Target& layer) {
    const Verdict verdict = check(layer, *entry.program, strict);
    return verdict.kind == Verdict::Kind::Mismatch && fails_as_recorded(entry, symptom_of(verdict));
  };
  int home = 0;
  int depth = 1;
  for (Target* lower = target.lower_layer(); lower != nullptr; lower = lower->lower_layer()) {
    if (std::ranges::count(entry.targets, lower->name()) > 0 ||
        (applies_to(entry, lower->name()) && (!entry.program || has_the_bug(*lower)))) {
      home = depth;
    }
    ++depth;
  }
  return home;
}

// A new bug may break the program of one that was fixed, and must not take over its entry.
bool is_another_bug(const Cause& recorded, const Cause& seen) {
  return (recorded.names_a_pass() && seen.names_a_pass() && recorded.pass != seen.pass) ||
         (recorded.names_a_bug() && seen.names_a_bug() && recorded.defect != seen.defect);
}

Examined examine_entry(const KnownEntry& entry, Target& layer, bool strict) {
  const Search search{.expected = entry.cause.pass.empty() ? nullptr : &entry.cause};
  if (entry.cause.names_a_bug() && layer.shortcut() != nullptr) {
    Examined seen = examine(*layer.shortcut(), *entry.program, strict, search);
    const Cause& cause = seen.symptom.cause;
    if (cause.pass == entry.cause.pass && cause.defect == entry.cause.defect) {
      return seen;
    }
  }
  return examine(layer, *entry.program, strict, search);
}

// Ties a stored form to where the entry's program goes wrong on this target.
void tie(Signature& form, const Symptom& seen) {
  Symptom& own = form.symptom;
  own.depth = seen.depth;
  const bool raises_alike =
      own.kind == seen.kind &&
      (own.message.empty() || message_pattern(own.message) == message_pattern(seen.message));
  if (seen.cause.names_a_bug() || raises_alike ||
      (gave_a_result(own.kind) && gave_a_result(seen.kind))) {
    own.cause = seen.cause;
  }
}

// Whether the essentials name all that is special about the program, as they do for a minimal one.
bool describes(const Signature& form, const Program& program) {
  const TraitSet traits = minimizer::possible_essentials(program);
  return traits.has_all(form.essentials) &&
         form.essentials.has_all(traits & traits_tagged(TraitTag::Specific));
}

}  // namespace

bool applies_to(const KnownEntry& entry, const std::string& target) {
  return entry.targets.empty() || std::ranges::any_of(entry.targets, [&](const std::string& each) {
           return each == target || fnmatch(each.c_str(), target.c_str(), 0) == 0;
         });
}

EntryStatus try_entry(const KnownEntry& entry, Target& target, bool strict) {
  const int home = home_layer(entry, target, strict);
  EntryStatus status{.forms = entry.signatures};
  Symptom& seen = status.seen.symptom;
  if (entry.program) {
    status.seen = examine_entry(entry, layer_at(target, home), strict);
    const Verdict& verdict = status.seen.verdict;
    if (verdict.kind == Verdict::Kind::NotOk) {
      fail<InputError>("{}: the entry's program is not ok: {}", entry.place, verdict.message);
    }
    if (verdict.kind != Verdict::Kind::Mismatch && verdict.kind != Verdict::Kind::Pass) {
      return {.kind = EntryStatus::Kind::Untried};
    }
    if (verdict.kind == Verdict::Kind::Pass || !fails_as_recorded(entry, seen) ||
        is_another_bug(entry.cause, seen.cause)) {
      return {.kind = EntryStatus::Kind::Stale};
    }
    seen.depth = home + seen.depth.value_or(0);
  } else if (!entry.targets.empty()) {
    seen.depth = home;
  }
  if (status.forms.empty() && seen.identifies_cause()) {
    status.forms.push_back({.symptom = seen, .skip = false});
  }
  for (Signature& form : status.forms) {
    form.is_known = true;
    tie(form, seen);
    // A milder form needs fewer calls, since nothing has to bring the fault to light.
    if (entry.program && gravity(form.symptom.kind) == gravity(seen.kind) &&
        describes(form, *entry.program)) {
      form.calls = count_calls(*entry.program);
      if (&form == &status.forms.front()) {
        minimizer::find_defect(layer_at(target, seen.depth.value_or(0)), *entry.program, form,
                               strict);
      }
    }
  }
  return status;
}

}  // namespace viewsmith::campaign
