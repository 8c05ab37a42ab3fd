#pragma once

#include <cstdint>

#include "dispatch/tensor.h"

namespace viewsmith::functional {

// What eager's plan does to each of its slots, without its loops. It points into the plan and the
// tensors.
class PlanSummary {
 public:
  PlanSummary(const Plan& plan, dispatch::TensorSpan tensors);

  // At the end of the call.
  const Layout& layout(Slot slot) const { return *slots_[slot].layout; }
  int64_t storage_bytes(Slot slot) const { return owner(slot).bytes; }

  bool is_view(Slot slot) const { return slots_[slot].is_view; }
  bool is_argument(Slot slot) const { return slot < argument_count_; }
  bool is_on_new_storage(Slot slot) const { return !is_argument(slots_[slot].owner); }

  // Some loop stores into this tensor, or into a view that the plan takes of it.
  bool is_written(Slot slot) const { return owner(slot).written; }

 private:
  struct Entry {
    const Layout* layout = nullptr;
    Slot owner = kNoSlot;  // the argument or new tensor whose storage it is on
    int64_t bytes = 0;
    bool written = false;
    bool is_view = false;
  };

  const Entry& owner(Slot slot) const { return slots_[slots_[slot].owner]; }
  void add_owner(const Layout& layout, int64_t bytes);

  SmallVector<Entry, 8> slots_;
  Slot argument_count_;
};

}  // namespace viewsmith::functional
