#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ops/loops.h"

namespace viewsmith::reference {

// One element's bytes, reached through an argument of the call.
struct Access {
  Slot argument = kNoSlot;
  const void* storage = nullptr;  // only compared
  int64_t first_byte = 0;
  int64_t width = 0;
};

// Whether each element that the loop stores may come from the bytes that it replaces.
inline bool may_read_what_it_replaces(const loops::Loop& loop) {
  return std::holds_alternative<loops::Copy>(loop) ||
         std::holds_alternative<loops::Pointwise>(loop) ||
         std::holds_alternative<loops::Cumsum>(loop) ||
         std::holds_alternative<loops::Triangle>(loop);
}

// Follows a call whose arguments share a storage, and finds a byte whose fate depends on the order
// in which eager goes about it. Its cost is that of the accesses, however long the storage.
class Hazards {
 public:
  // With `sequential`, each step is meant to see what the earlier ones wrote.
  explicit Hazards(bool sequential) : sequential_(sequential) {}

  // With `elementwise`, the value stored next may come from the bytes that it replaces.
  void begin_step(Slot argument, const void* destination, bool elementwise);
  void read(const Access& access);
  void write(const Access& access);
  void end_step();

  // The first hazard so far, or empty.
  const std::string& found() const { return found_; }

 private:
  // An element is aligned to its width, so it lies within one block of 64 bytes.
  struct Block {
    int64_t number = 0;
    uint64_t bytes = 0;
  };
  using ByteSet = std::unordered_map<int64_t, uint64_t>;

  static Block block_of(const Access& access);
  static Block common(const ByteSet& set, Block block);

  Block written_through_others(const Access& access);
  void settle_reads(Block replaced);
  void report(Block block, const char* what, const char* why);

  bool sequential_;
  std::string found_;

  // Of the current step, in its destination's storage.
  Slot argument_ = kNoSlot;
  const void* destination_ = nullptr;
  bool elementwise_ = false;
  std::vector<Block> reads_since_write_;
  ByteSet read_;
  ByteSet written_;

  // Of the earlier steps.
  std::unordered_map<const void*, ByteSet> written_in_;
  std::unordered_map<Slot, ByteSet> written_through_;
};

}  // namespace viewsmith::reference
