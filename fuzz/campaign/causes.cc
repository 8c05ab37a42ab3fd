#include "fuzz/campaign/causes.h"

#include <algorithm>
#include <cctype>
#include <tuple>
#include <utility>

#include "fuzz/minimizer/essentials.h"

namespace viewsmith::campaign {
namespace {

using minimizer::has_all;
using minimizer::has_specific;

constexpr size_t kMaxIdLength = 64;

bool is_fatal(MismatchKind kind) { return kind <= MismatchKind::Hang; }

// Whether `special` is `general`, perhaps with more that the minimizer could not remove. Nearly all
// programs have common traits, so these alone say nothing about a failure that needs specific ones.
bool is_case_of(const Signature& special, const Signature& general) {
  if (!general.symptom.message.empty() && general.symptom == special.symptom) {
    return true;
  }
  if (!may_also_show_as(general.symptom.kind, special.symptom.kind) ||
      !has_all(special.essentials, general.essentials)) {
    return false;
  }
  if (has_specific(general.essentials)) {
    return true;
  }
  const bool is_alike =
      general.symptom == special.symptom ||
      (is_wrong_data(general.symptom.kind) && is_wrong_data(special.symptom.kind));
  return general.symptom.message.empty() && !has_specific(special.essentials) &&
         (is_alike || general.essentials == special.essentials);
}

std::string slug(const std::string& words) {
  std::string joined;
  for (const char letter : words) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
      joined += letter;
    } else if (!joined.empty() && joined.back() != '-') {
      joined += '-';
    }
  }
  if (joined.size() > kMaxIdLength) {
    joined.resize(std::min(joined.rfind('-', kMaxIdLength), kMaxIdLength));
  }
  return joined.ends_with('-') ? joined.substr(0, joined.size() - 1) : joined;
}

}  // namespace

size_t Causes::resolve(size_t cause) const {
  while (joined_into_[cause] != cause) {
    cause = joined_into_[cause];
  }
  return cause;
}

size_t Causes::add(Finding finding) {
  finding.id = free_id(finding.id);
  findings_.push_back(std::move(finding));
  return joined_into_.emplace_back(joined_into_.size());
}

void Causes::add_form(size_t cause, Signature signature) {
  const bool is_covered = std::ranges::any_of(forms_, [&](const Form& form) {
    return resolve(form.cause) == resolve(cause) &&
           may_explain(form.signature, signature.symptom) &&
           (signature.symptom.message.empty() || form.signature.symptom == signature.symptom) &&
           has_all(signature.essentials, form.signature.essentials);
  });
  if (!is_covered) {
    forms_.push_back({std::move(signature), cause});
  }
}

std::optional<size_t> Causes::find(const Signature& signature) const {
  const Form* closest = nullptr;
  for (const Form& form : forms_) {
    if (is_case_of(signature, form.signature) &&
        (closest == nullptr ||
         form.signature.essentials.size() > closest->signature.essentials.size())) {
      closest = &form;
    }
  }
  return closest == nullptr ? std::nullopt : std::optional(resolve(closest->cause));
}

std::vector<size_t> Causes::special_cases_of(const Signature& signature) const {
  std::vector<size_t> found;
  for (size_t cause = 0; cause < findings_.size(); ++cause) {
    const Finding& finding = findings_[cause];
    if (joined_into_[cause] == cause && finding.minimized && !finding.known &&
        is_case_of(finding.signature(), signature)) {
      found.push_back(cause);
    }
  }
  return found;
}

void Causes::join(size_t from, size_t into) {
  from = resolve(from);
  into = resolve(into);
  if (from != into) {
    findings_[into].count += findings_[from].count;
    joined_into_[from] = into;
  }
}

void Causes::note_program(const minimizer::TraitNames& traits) {
  for (Form& form : forms_) {
    form.programs += has_all(traits, form.signature.essentials) ? 1 : 0;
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

std::string Causes::free_id(const std::string& wanted) const {
  const std::string start = slug(wanted).empty() ? "known" : slug(wanted);
  std::string id = start;
  for (int number = 2; std::ranges::count(findings_, id, &Finding::id) > 0; ++number) {
    id = text("{}-{}", start, number);
  }
  return id;
}

std::vector<Finding> Causes::findings() const {
  std::vector<Finding> seen;
  for (size_t cause = 0; cause < findings_.size(); ++cause) {
    if (joined_into_[cause] != cause || findings_[cause].count == 0) {
      continue;
    }
    Finding& finding = seen.emplace_back(findings_[cause]);
    for (const Form& form : forms_) {
      if (resolve(form.cause) != cause) {
        continue;
      }
      if (form.signature.symptom == finding.signature().symptom &&
          form.signature.essentials == finding.signature().essentials) {
        finding.signatures.front() = form.signature;
      } else {
        finding.signatures.push_back(form.signature);
      }
    }
  }
  std::ranges::sort(seen, {}, [](const Finding& finding) {
    return std::tuple(finding.known, finding.signature().symptom.kind, finding.id);
  });
  return seen;
}

bool may_explain(const Signature& signature, const Symptom& symptom) {
  // A new message is news, unless a worse form of the cause accounts for it.
  if (!signature.symptom.message.empty() || !has_specific(signature.essentials)) {
    return signature.symptom.kind == symptom.kind &&
           (signature.symptom.message.empty() || signature.symptom == symptom);
  }
  return may_also_show_as(signature.symptom.kind, symptom.kind);
}

std::string name_of(const Signature& signature) {
  const bool is_broad = !has_specific(signature.essentials);
  std::string name(kind_name(signature.symptom.kind));
  for (const std::string& essential : signature.essentials) {
    // "write through unfold" says "unfold" and "write" too.
    const bool is_implied =
        std::ranges::any_of(signature.essentials, [&](const std::string& other) {
          return other.starts_with(essential + " ") || other.ends_with(" " + essential) ||
                 other.ends_with(" " + essential + "()");
        });
    if (!is_implied && (is_broad || minimizer::is_specific(essential))) {
      name += " " + essential;
    }
  }
  return slug(signature.essentials.empty() ? name + " " + signature.symptom.message : name);
}

}  // namespace viewsmith::campaign
