#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ops/argument.h"

namespace viewsmith::reference {

class Storage;

// One element's bytes, reached through an argument of the call.
struct Access {
  Slot argument = kNoSlot;
  const Storage* storage = nullptr;
  int64_t first_byte = 0;
  int64_t width = 0;
};

// Follows a call whose arguments share a storage, and finds a byte whose fate depends on the order
// in which eager goes about it. Its cost is that of the accesses, however long the storage.
class Hazards {
 public:
  // With `sequential`, each step is meant to see what the earlier ones wrote.
  explicit Hazards(bool sequential) : sequential_(sequential) {}

  // With `elementwise`, the value stored next may come from the bytes that it replaces.
  void begin_step(Slot argument, const Storage* destination, bool elementwise);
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
  const Storage* destination_ = nullptr;
  bool elementwise_ = false;
  std::vector<Block> reads_since_write_;
  ByteSet read_;
  ByteSet written_;

  // Of the earlier steps.
  std::unordered_map<const Storage*, ByteSet> written_in_;
  std::unordered_map<Slot, ByteSet> written_through_;
};

}  // namespace viewsmith::reference
