#pragma once

#include <optional>
#include <vector>

#include "fuzz/minimizer/reduction.h"

// When a failure is a form of a signature. A mistake here splits or joins two findings, but for a
// known signature it turns a job green, so those are held to more.
namespace viewsmith::campaign {

// Whether a failure with this symptom may be the signature's, if it has the essentials.
bool may_explain(const Signature& signature, const Symptom& symptom);

// The same bug of a pass, or the same message from the same frame. That needs no essentials.
bool is_same_cause(const Signature& signature, const Symptom& symptom);

// A known signature with so few essentials that other bugs will have them too. Only minimizing a
// failure tells: one that needs fewer calls than the entry's program is another bug.
bool is_loose(const Signature& signature);

// For a failure that a probe has put down to a loose signature: whether minimizing bears that out.
bool bears_out(const Reduction& reduction, const Signature& loose);

// The form in which a wrong value's cause shows with no write, if that is a wrong alias. It is
// noted while the finding is new, since a loose entry would take so short a failure for another
// bug.
std::optional<Signature> inner_alias_form(const Reduction& reduction);

// Those whose absence should cure a failure.
TraitSet essentials_to_take(const Signature& signature);

// Whether a probe shows that a failure is gone. One that was not run shows nothing.
bool is_cured(const Program& probe, const Verdict& verdict);

// Whether `special` is `general`, perhaps with more that the minimizer could not remove. A worse
// symptom is a case of a milder one only if that shows inside its program.
bool is_case_of(const Signature& special, const std::vector<MismatchKind>& inner_kinds,
                const Signature& general);

// Whether a minimized failure is a form of the signature's cause.
bool is_form_of(const Reduction& reduction, const Signature& signature);

}  // namespace viewsmith::campaign
