#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "core/ops/call.h"
#include "core/ops/grad_mode.h"
#include "core/ops/loops.h"

namespace viewsmith {

// What a result rule may know of a tensor. The two identities are only compared.
struct TensorFacts {
  const Layout* layout = nullptr;
  const void* object = nullptr;
  const void* storage = nullptr;
  int64_t storage_bytes = 0;
  bool is_view = false;  // a tracked View step made the object; this never changes
  Inference inference = Inference::Normal;
};

// The one way in which a result's size depends on values: indexing by a mask.
class MaskCounter {
 public:
  virtual ~MaskCounter() = default;
  virtual int64_t count_nonzero(Slot argument) const = 0;

  // The value of a one-element tensor, if it is known. It only ever decides an error: masked_fill,
  // index_fill and index_put refuse a value that their destination's dtype cannot hold.
  virtual std::optional<Scalar> item(Slot /*argument*/) const { return std::nullopt; }
};

namespace steps {

// These three make a tensor, which takes the next free slot after the call's own.

// On a new storage of uninitialised bytes.
struct Allocate {
  Layout layout;
  int64_t bytes = 0;
};

// On the storage of `base`.
struct View {
  Slot base = kNoSlot;
  Layout layout;
  bool tracked = false;  // PyTorch counts it as a view, and so refuses to detach_ it
};

// With the layout of `source`, on a copy of its whole storage.
struct CloneStorage {
  Slot source = kNoSlot;
};

// Gives the object a new layout, and grows its storage to `storage_bytes` if it is shorter.
struct Restride {
  Slot target = kNoSlot;
  Layout layout;
  int64_t storage_bytes = 0;
};

// Gives the object the storage and layout of `source`.
struct Rebind {
  Slot target = kNoSlot;
  Slot source = kNoSlot;
};

struct Compute {
  Slot destination = kNoSlot;
  loops::Loop loop;
};

}  // namespace steps

using Step = std::variant<steps::Allocate, steps::View, steps::CloneStorage, steps::Restride,
                          steps::Rebind, steps::Compute>;

// What eager does for one call: which tensors it makes or changes, with which layouts, and which
// loops fill them. Every element that a step names lies inside its storage.
struct Plan {
  SmallVector<Step, 3> steps;

  // One for each returned tensor, lists flattened. An argument's slot means that very object.
  SmallVector<Slot, 2> results;
};

// Applies the operator's result rule. Throws EagerError for all that eager refuses without looking
// at values, overlap included, and LimitError.
Plan plan_call(const Call& call, std::span<const TensorFacts> tensors, const MaskCounter& masks);

// The same, in the place of an earlier plan.
void plan_call(const Call& call, std::span<const TensorFacts> tensors, const MaskCounter& masks,
               Plan& plan);

// The plan of a simple view is one tracked View step. This gives its layout, with the same errors.
Layout plan_view(const Call& call, const Layout& self, int64_t storage_bytes);

}  // namespace viewsmith
