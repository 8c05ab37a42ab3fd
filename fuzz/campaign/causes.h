#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/forms.h"
#include "fuzz/campaign/place_index.h"

namespace viewsmith::campaign {

// A signature, the root cause that it is a form of, and how well it has predicted failures.
struct Form {
  Signature signature;
  size_t cause = 0;
  int64_t programs = 0;  // that had its essentials
  int64_t failures = 0;  // of those, that failed by it
  int64_t misses = 0;    // failures with its message, but without its essentials
};

// Whether two findings are one, with no regard to essentials: by their cause, or, if neither has
// one or was minimized, by their symptom.
bool stand_together(const Finding& one, const Finding& other);

// The root causes of a campaign, and the forms in which each has shown. Forms are only ever added,
// so a failure can keep its place in their list. When two causes prove to be one, their forms join.
class Causes {
 public:
  explicit Causes(bool target_is_slow) : target_is_slow_(target_is_slow) {}

  const std::vector<Form>& forms() const { return forms_; }

  // Follows joins. A finding with a count of 0 is only known so far, and has not been seen.
  size_t resolve(size_t cause) const;
  const Finding& operator[](size_t cause) const { return findings_[resolve(cause)]; }

  // Its id and its first symptom must stay as they are; the next two change those.
  Finding& edit(size_t cause) { return findings_[resolve(cause)]; }
  void swap_ids(size_t one, size_t other);
  void set_signature(size_t cause, Signature signature);

  // A cause that has no form yet.
  size_t add(Finding finding);
  void add_form(size_t cause, Signature signature);

  // The cause that a minimized failure is a form of.
  std::optional<size_t> find(const Signature& signature,
                             const std::vector<MismatchKind>& inner_kinds) const;

  // A new cause that was seen only in packs, with this symptom. What such a program holds says
  // little, since its size may be all that matters.
  std::optional<size_t> find_pack_failure(const Symptom& symptom) const;

  // The causes that are only special cases of this signature.
  std::vector<size_t> special_cases_of(const Signature& signature) const;
  // The one with the worse symptom, or else the shorter program, stands for both.
  void join(size_t from, size_t into);

  // Takes in a finding of another campaign, or of this one before it was stopped, and gives its
  // cause. Only this campaign's own entries can make it known, unless `keeps_known`.
  size_t adopt(Finding finding, bool keeps_known);

  // These decide which forms are worth steering away from.
  void note_program(const TraitSet& traits);
  void note_failure(size_t form, bool had_essentials);
  std::vector<Signature> avoided() const;

  // Of the known entries whose cause names a bug.
  std::vector<Symptom> known_bugs() const;

  // Of all forms, known or found, whose symptom is enough to tell their cause.
  std::vector<Symptom> identified() const;

  // A name for a folder, which no other cause has.
  std::string free_id(const std::string& wanted) const;

  // Those that have been seen, with their forms, new and worst first.
  std::vector<Finding> findings() const;

 private:
  std::optional<size_t> find_twin(const Finding& finding) const;

  bool target_is_slow_;
  std::vector<Form> forms_;
  std::vector<Finding> findings_;
  std::vector<size_t> joined_into_;  // by cause; itself if it stands alone

  // With these, merging thousands of findings takes linear time.
  PlaceIndex form_index_;
  PlaceIndex cause_index_;
  std::map<std::string, size_t> holders_;  // the cause that each id was given to
};

}  // namespace viewsmith::campaign
