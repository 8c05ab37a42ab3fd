#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "oracle/rewriting/history.h"

namespace viewsmith::rewriting {

// One use of a value, as each of the two runs has it.
struct Use {
  const Held* was = nullptr;
  const Held* is = nullptr;
  const Step* reader = nullptr;  // after the pass; null for what the caller sees
};

// The runs before and after a pass, side by side. A step is *kept* if both have its name for a form
// of one operator, or the same call and result under two names. The others are *gone* or *new*.
class Edits {
 public:
  Edits(const History& before, const History& after);

  const History& before;
  const History& after;

  // The other run's step, for one of either run. Null if it is gone or new.
  const Step* twin(const Step& step) const;

  bool same(const Held& was, const Held& is) const { return same_values(was, is, inexact_); }

  // The storage that held, before the pass, what this one was made for. Nothing if it is new.
  std::optional<StorageId> home(StorageId storage) const;

  // Whether the pass has brought this write to the storage, by making a call in-place or by
  // dropping the copy that it wrote.
  bool moved_in(const Step& write, StorageId storage) const;

  // The last such write before `end`, which is null for the end of the run.
  const Step* last_moved_in(StorageId storage, const Step* end = nullptr) const;

  // On the way to a wrong place, the first use of a wrong value. If the first step with a wrong
  // outcome has none, it is that outcome.
  Use first_wrong_use(Place place) const;

  // The write before which the use would still have been right.
  const Step* spoiler(const Use& use) const;

  // Whether some step of the later run leaves these values.
  bool survives(const Held& was) const;

  // The first of the steps behind `was` whose result the later run has nowhere.
  const Step* first_lost(const Held& was) const;

 private:
  void pair(const Step& old, const Step& step);
  bool is_renamed(const Step& old, const Step& step) const;
  std::optional<Use> wrong_use_in(const Step& step) const;
  std::optional<Use> stale_read_in(const Step& fresh) const;

  std::unordered_map<const Step*, const Step*> twins_;
  bool inexact_;
};

// The last step before `end` that writes a byte of the tensor. `end` may be null.
const Step* last_write(const History& history, const Held& tensor, const Step* end = nullptr);

}  // namespace viewsmith::rewriting
