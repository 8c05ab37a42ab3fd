#include "fuzz/campaign/triage.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "fuzz/campaign/naming.h"
#include "fuzz/minimizer/essentials.h"

namespace viewsmith::campaign {
namespace {

using minimizer::is_broad;

// Failures take turns over the essentials, so that one which is not essential after all shows up.
std::optional<Program> make_probe(const Failure& failure, const Signature& signature) {
  const std::vector<Trait> traits = essentials_to_take(signature).sorted();
  const size_t tries = signature.is_known ? traits.size() : std::min<size_t>(traits.size(), 1);
  std::optional<Program> probe;
  for (size_t i = 0; i < tries && !probe; ++i) {
    probe =
        minimizer::take_away(failure.program, traits[(failure.index + i) % traits.size()], true);
  }
  return probe;
}

void set_program(Failure& failure, Program program, Examined seen) {
  failure.program = std::move(program);
  failure.verdict = std::move(seen.verdict);
  failure.symptom = std::move(seen.symptom);
  failure.traits = minimizer::possible_essentials(failure.program);
}

}  // namespace

std::string Triage::add_known(const KnownEntry& entry, const EntryStatus& status) {
  const Examined& seen = status.seen;
  const Signature first = status.forms.empty() ? Signature{seen.symptom} : status.forms.front();
  const size_t cause =
      causes_.add({.id = entry.id.empty() ? name_of(first) : entry.id,
                   .signatures = {first},
                   .known = true,
                   .link = entry.link,
                   .program = entry.program.value_or(Program()),
                   .verdict = seen.verdict,
                   .minimized = !status.forms.empty(),
                   .diagnosis = {.layer = seen.symptom.cause.layer, .versions = entry.versions}});
  for (const Signature& form : status.forms) {
    causes_.add_form(cause, form);
  }
  if (status.forms.empty() && entry.program) {
    Failure& failure = failures_.emplace_back(Failure{.known_cause = cause, .is_audited = true});
    set_program(failure, *entry.program, seen);
  }
  return causes_[cause].id;
}

void Triage::add_earlier(Finding finding) {
  const bool is_flaky = finding.diagnosis.flaky;
  if (!finding.minimized && !is_flaky && !finding.known) {
    return;  // its programs are among the unsorted ones, which get another turn
  }
  const size_t cause = causes_.adopt(std::move(finding), false);
  const Finding& kept = causes_[cause];
  if (!kept.minimized && is_flaky) {
    unminimized_.push_back(cause);
  }
  if (!kept.known && kept.diagnosis.versions.empty() && kept.diagnosis.reproducer.empty()) {
    undiagnosed_.push_back(cause);
  }
}

void Triage::add(Failure failure) {
  Failure& added = failures_.emplace_back(std::move(failure));
  set_program(added, added.original, {added.verdict, added.symptom});
  classify(added);
}

void Triage::classify(Failure& failure) {
  failure.state = Failure::State::Unexplained;
  if (const std::optional<size_t> twin =
          failure.from_pack ? causes_.find_pack_failure(failure.symptom) : std::nullopt) {
    settle(failure, *twin);
    return;
  }
  if (failure.is_audited) {
    return;
  }
  const std::vector<Form>& forms = causes_.forms();
  const auto has_essentials = [&](size_t form) {
    return failure.traits.has_all(forms[form].signature.essentials);
  };
  std::optional<size_t> same_cause;
  for (size_t i = 0; i < forms.size(); ++i) {
    if (is_same_cause(forms[i].signature, failure.symptom) && (!same_cause || has_essentials(i))) {
      same_cause = i;
    }
  }
  if (same_cause) {
    failure.next_form = *same_cause;
    blame(failure, has_essentials(*same_cause));
    return;
  }
  for (size_t& i = failure.next_form; i < forms.size(); ++i) {
    const Signature& signature = forms[i].signature;
    if (!has_essentials(i) || !may_explain(signature, failure.symptom)) {
      continue;
    }
    if (std::optional<Program> probe = make_probe(failure, signature)) {
      failure.probe = std::move(*probe);
      failure.state = Failure::State::Suspect;
      return;
    }
    if (!signature.is_known || signature.essentials.empty()) {
      blame(failure, true);
      return;
    }
  }
}

// Counts the failure toward the form that it has come to, unless it is picked for an audit.
void Triage::blame(Failure& failure, bool has_essentials) {
  causes_.note_failure(failure.next_form, has_essentials);
  const Form& form = causes_.forms()[failure.next_form];
  if (is_due_for_audit(failure, form, has_essentials)) {
    failure.is_audited = true;
    failure.state = Failure::State::Unexplained;
    return;
  }
  const size_t cause = form.cause;
  // A known entry accepts only the messages that it lists.
  if (is_same_cause(form.signature, failure.symptom) && !failure.symptom.cause.names_a_bug() &&
      !(form.signature.symptom == failure.symptom)) {
    causes_.add_form(cause, {.symptom = failure.symptom, .skip = false});
  }
  settle(failure, cause);
}

// Taking a common trait away stops other bugs too, so some of the failures that a broad form seems
// to explain are minimized all the same. So are some that only their message explains, to learn
// which programs to keep out of packs, and one that shows a bug to be graver than was known.
bool Triage::is_due_for_audit(const Failure& failure, const Form& form, bool has_essentials) {
  if (failure.symptom.cause.names_a_bug()) {
    const Finding& finding = causes_[form.cause];
    const auto is_its_audit = [&](const Failure& other) {
      return other.is_audited && other.state == Failure::State::Unexplained &&
             other.symptom.has_same_cause(failure.symptom);
    };
    return !finding.known &&
           gravity(failure.symptom.kind) < gravity(finding.signature().symptom.kind) &&
           std::ranges::none_of(failures_, is_its_audit);
  }
  const auto is_due = [&](int64_t count) {
    const auto number = static_cast<uint64_t>(count);
    return target_is_slow_ ? number >= 4 && std::has_single_bit(number)
                           : std::has_single_bit(number) || (number % 32 == 0 && number <= 1024);
  };
  if (!has_essentials) {
    return target_is_slow_ && is_due(form.misses);
  }
  if (is_loose(form.signature) && std::has_single_bit(static_cast<uint64_t>(form.failures))) {
    return true;
  }
  return form.signature.symptom.message.empty() &&
         form.signature.symptom.kind > MismatchKind::Hang && is_broad(form.signature.essentials) &&
         is_due(form.failures);
}

void Triage::take_probe(Failure& failure, Examined seen) {
  if (seen.verdict.kind == Verdict::Kind::Mismatch) {
    set_program(failure, std::move(failure.probe), std::move(seen));
  } else if (is_cured(failure.probe, seen.verdict) ||
             !causes_.forms()[failure.next_form].signature.is_known) {
    blame(failure, true);
    return;
  }
  ++failure.next_form;
  classify(failure);
}

void Triage::settle(Failure& failure, size_t cause) {
  failure.state = Failure::State::Settled;
  Finding& finding = causes_.edit(cause);
  // A kill can come after a finding is written, and before the summary that counts its program.
  const bool is_counted = finding.count > 0 && finding.index == failure.index;
  if (failure.known_cause || is_counted) {
    return;
  }
  if (finding.count++ > 0) {
    if (target_is_slow_ && finding.repeats.size() < Finding::kMostRepeats) {
      finding.repeats.push_back(failure.program);
    }
    return;
  }
  finding.seed = failure.seed;
  finding.original = failure.original;
  finding.index = failure.index;
  finding.seconds = failure.seconds;
  if (finding.verdict.kind != Verdict::Kind::Mismatch) {
    // A known entry that has no program.
    finding.program = failure.program;
    finding.verdict = failure.verdict;
  }
}

void Triage::take_reduction(Failure& failure, std::optional<Reduction> reduction) {
  if (!reduction) {
    keep_unminimized(failure, true);
    failure.stays_on_disk = true;
    return;
  }
  if (!reduction->finished) {
    set_program(failure, std::move(reduction->program),
                {std::move(reduction->verdict), failure.symptom});
    failure.is_out_of_time = true;
    return;
  }
  for (Signature* signature : {&reduction->signature, &reduction->first_form}) {
    signature->skip = signature->symptom.kind <= MismatchKind::Hang ||
                      (!target_is_slow_ && !is_broad(signature->essentials));
  }
  std::vector<size_t> joins = causes_.special_cases_of(reduction->signature);
  const size_t cause = cause_of(failure, *reduction, joins);
  causes_.add_form(cause, reduction->signature);
  causes_.add_form(cause, reduction->first_form);
  if (std::optional<Signature> alias = inner_alias_form(*reduction);
      alias && !causes_[cause].known) {
    causes_.add_form(cause, std::move(*alias));
  }
  settle(failure, cause);
  for (const size_t other : joins) {
    causes_.join(other, cause);
  }
  for (Failure& other : failures_) {
    if (other.state == Failure::State::Unexplained && !other.in_flight) {
      classify(other);
    }
  }
}

// A graver form of a cause is added as a cause, for the milder one to join.
size_t Triage::cause_of(const Failure& failure, Reduction& reduction, std::vector<size_t>& joins) {
  if (failure.known_cause) {
    causes_.set_signature(*failure.known_cause, reduction.signature);
    Finding& known = causes_.edit(*failure.known_cause);
    known.program = std::move(reduction.program);
    known.verdict = std::move(reduction.verdict);
    known.minimized = true;
    return *failure.known_cause;
  }
  if (failure.is_audited) {
    const Form& form = causes_.forms()[failure.next_form];
    if (is_loose(form.signature) && bears_out(reduction, form.signature)) {
      return causes_.resolve(form.cause);
    }
  }
  std::optional<size_t> cause = causes_.find(reduction.signature, reduction.inner_kinds);
  if (!cause && failure.from_pack) {
    cause = causes_.find_pack_failure(reduction.signature.symptom);
  }
  if (!cause) {
    cause = causes_.find(reduction.first_form, reduction.inner_kinds);
  }
  if (!cause && reduction.origin) {
    cause = causes_.find(*reduction.origin, {});
  }
  const auto is_as_grave = [&](const Finding& finding) {
    return gravity(finding.signature().symptom.kind) <= gravity(reduction.signature.symptom.kind);
  };
  if (cause && (causes_[*cause].known || is_as_grave(causes_[*cause]))) {
    return *cause;
  }
  const MismatchKind kind = reduction.signature.symptom.kind;
  const size_t added =
      causes_.add({.id = failure.from_pack && !reduction.signature.symptom.identifies_cause()
                             ? text("{} in a pack", kind_name(kind))
                             : name_of(reduction.signature),
                   .signatures = {reduction.signature},
                   .program = std::move(reduction.program),
                   .verdict = std::move(reduction.verdict),
                   .minimized = true,
                   .from_pack = failure.from_pack,
                   .inner_kinds = reduction.inner_kinds});
  undiagnosed_.push_back(added);
  if (cause && (reduction.signature.symptom.cause.names_a_bug() ||
                name_of(reduction.signature) == causes_[*cause].id)) {
    causes_.swap_ids(added, causes_.resolve(*cause));  // the name is the same, and is to stay
  }
  if (reduction.origin) {
    causes_.add_form(added, *reduction.origin);
  }
  joins.push_back(cause.value_or(added));
  return added;
}

void Triage::keep_unminimized(Failure& failure, bool flaky) {
  if (failure.known_cause) {
    settle(failure, *failure.known_cause);
    return;
  }
  const bool has_name = failure.symptom.identifies_cause() && !flaky;
  Finding own{.id = has_name ? name_of({failure.symptom})
                             : text("{} {}", kind_name(failure.symptom.kind),
                                    flaky ? "flaky" : "unminimized"),
              .signatures = {{failure.symptom}},
              .program = failure.program,
              .verdict = failure.verdict,
              .from_pack = failure.from_pack,
              .diagnosis = {.flaky = flaky}};
  for (const size_t cause : unminimized_) {
    Finding& finding = causes_.edit(cause);
    if (stand_together(finding, own)) {
      if (!flaky && !(has_name && finding.signature().symptom == failure.symptom)) {
        finding.others.push_back(failure.program);
      }
      settle(failure, cause);
      return;
    }
  }
  const size_t cause = causes_.add(std::move(own));
  unminimized_.push_back(cause);
  undiagnosed_.push_back(cause);
  settle(failure, cause);
}

bool Triage::may_be_a_repeat(const Failure& failure) const {
  const Symptom& symptom = failure.symptom;
  if (symptom.identifies_cause()) {
    return std::ranges::any_of(failures_, [&](const Failure& other) {
      return other.in_flight && other.symptom.has_same_cause(symptom);
    });
  }
  return std::ranges::any_of(causes_.forms(), [&](const Form& form) {
    const Symptom& other = form.signature.symptom;
    return other.may_share_layer_and_frame(symptom) && may_also_show_as(other.kind, symptom.kind);
  });
}

void Triage::give_up() {
  // The smallest of a symptom stands for the others.
  failures_.sort([](const Failure& a, const Failure& b) {
    return a.program.forward().body.size() < b.program.forward().body.size();
  });
  for (Failure& failure : failures_) {
    const bool may_be_known = failure.state == Failure::State::Suspect &&
                              causes_.forms()[failure.next_form].signature.is_known;
    if (failure.state == Failure::State::Settled || failure.in_flight || may_be_known) {
      continue;
    }
    if (!failure.known_cause && (failure.state == Failure::State::Suspect || failure.is_audited)) {
      // Without its probe, a suspect may yet be another bug.
      failure.stays_on_disk = failure.state == Failure::State::Suspect;
      settle(failure, causes_.forms()[failure.next_form].cause);
    } else if (!failure.known_cause && may_be_a_repeat(failure)) {
      failure.is_out_of_time = true;
    } else {
      if (!failure.known_cause) {
        given_up_.push_back(failure.index);
      }
      if (failure.from_pack) {
        packs_given_up_.push_back({failure.index, failure.original});
      }
      failure.stays_on_disk = true;
      keep_unminimized(failure, false);
    }
  }
}

std::vector<uint64_t> Triage::unsorted() const {
  std::vector<uint64_t> indices = given_up_;
  for (const Failure& failure : failures_) {
    if (failure.state != Failure::State::Settled && !failure.known_cause) {
      indices.push_back(failure.index);
    }
  }
  std::ranges::sort(indices);
  return indices;
}

std::vector<FailingPack> Triage::unsorted_packs() const {
  std::vector<FailingPack> packs = packs_given_up_;
  for (const Failure& failure : failures_) {
    if (failure.state != Failure::State::Settled && failure.from_pack) {
      packs.push_back({failure.index, failure.original});
    }
  }
  return packs;
}

}  // namespace viewsmith::campaign
