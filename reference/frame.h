#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/ops/plan.h"
#include "reference/hazards.h"
#include "reference/number.h"
#include "reference/tensor.h"

namespace viewsmith::reference {

// The state of one call: its tensors by slot, and what it has done to them.
struct Frame {
  struct Entry {
    TensorPtr tensor;
    Slot root = kNoSlot;  // the argument or new tensor that it is a view of, or itself

    // Kept for roots.
    bool read = false;
    bool written = false;
    bool written_whole = false;
    std::vector<int64_t> scattered;  // offsets, if `keeps_offsets`
  };

  const Operator* op = nullptr;
  std::vector<Entry> entries;
  Slot argument_count = 0;
  bool keeps_offsets = false;
  Doubts doubts;
  std::optional<Hazards> hazards;  // only if arguments share a storage

  Entry& operator[](Slot slot) { return entries[static_cast<size_t>(slot)]; }
  const Entry& operator[](Slot slot) const { return entries[static_cast<size_t>(slot)]; }
  bool is_argument(Slot slot) const { return slot < argument_count; }

  // Gives back a number that decides how the call goes on. Throws Stuck if it is uninitialised.
  Number steering(const Number& number);
};

// Thrown when a call cannot go on, as an uninitialised value would steer it. The frame's doubts
// hold the reason.
struct Stuck : std::exception {};

// Runs a loop on the frame's bytes. Throws EagerError, LimitError and Stuck.
void compute(Frame& frame, const steps::Compute& step);

}  // namespace viewsmith::reference
