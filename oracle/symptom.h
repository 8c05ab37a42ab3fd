#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "oracle/cause.h"
#include "oracle/verdict.h"

namespace viewsmith {

// The way in which a program fails.
struct Symptom {
  MismatchKind kind = MismatchKind::Value;  // the worst
  std::string message;                      // for an exception, its message_stem()
  Cause cause;                              // only `frame`, until the failure has been examined

  // The layer in which it first shows: 0 for the target's own, 1 for the next below, and so on.
  // Bugs of different layers are different bugs, however alike their programs.
  std::optional<int> depth;

  bool operator==(const Symptom& other) const {
    return kind == other.kind && message == other.message;
  }

  // Whether it tells its bug from all others, so that no essentials are needed: by the pass and its
  // defect, or by where an exception comes from and what it says.
  bool identifies_cause() const;
  bool has_same_cause(const Symptom& other) const;

  // False if the two are known to come from other layers or frames.
  bool may_share_layer_and_frame(const Symptom& other) const;

  // Or from other passes.
  bool may_share_place(const Symptom& other) const;
};

// Of the worst mismatch. The depth is left open.
Symptom symptom_of(const Mismatch& worst);
Symptom symptom_of(const Verdict& verdict);

// The first line of a message, without what changes as a program shrinks: numbers, lists, dtypes.
std::string message_stem(std::string_view message);

// The first words of a stem, without the operators and graph nodes that it names.
std::string message_pattern(std::string_view stem);

// A crash or a hang.
bool is_fatal(MismatchKind kind);

// Neither fatal nor an exception.
bool gave_a_result(MismatchKind kind);

// Wrong data, wherever it shows: a shape, value, input or storage mismatch.
bool is_wrong_data(MismatchKind kind);

// Orders kinds from the worst, with all wrong data alike.
MismatchKind gravity(MismatchKind kind);

// Whether a cause that shows as the first kind may also show as the second. It never accounts for a
// worse one, so that a known layout bug cannot hide a wrong value.
bool may_also_show_as(MismatchKind cause, MismatchKind seen);

}  // namespace viewsmith
