#include "reference/hazards.h"

#include <bit>

#include "core/text.h"

namespace viewsmith::reference {
namespace {

constexpr int64_t kBlockBytes = 64;
constexpr const char* kOverwritten = "the same call overwrites";

}  // namespace

void Hazards::begin_step(Slot argument, const void* destination, bool elementwise) {
  argument_ = argument;
  destination_ = destination;
  elementwise_ = elementwise;
}

void Hazards::read(const Access& access) {
  report(written_through_others(access), "reads", kOverwritten);
  if (access.storage != destination_) {
    return;
  }
  const Block block = block_of(access);
  report(common(written_, block), "reads", kOverwritten);
  if (elementwise_) {
    reads_since_write_.push_back(block);
  } else {
    read_[block.number] |= block.bytes;
  }
}

void Hazards::write(const Access& access) {
  report(written_through_others(access), "writes", "it also writes through another argument");
  const Block block = block_of(access);
  settle_reads(block);
  report(common(read_, block), "reads", kOverwritten);
  written_[block.number] |= block.bytes;
}

void Hazards::end_step() {
  if (!sequential_) {
    for (const auto& [number, bytes] : written_) {
      written_in_[destination_][number] |= bytes;
      written_through_[argument_][number] |= bytes;
    }
  }
  read_ = ByteSet();
  written_ = ByteSet();
  reads_since_write_.clear();
  destination_ = nullptr;
}

Hazards::Block Hazards::block_of(const Access& access) {
  return {access.first_byte / kBlockBytes, ((uint64_t{1} << access.width) - 1)
                                               << (access.first_byte % kBlockBytes)};
}

Hazards::Block Hazards::common(const ByteSet& set, Block block) {
  const auto found = set.find(block.number);
  return {block.number, found == set.end() ? 0 : found->second & block.bytes};
}

Hazards::Block Hazards::written_through_others(const Access& access) {
  const auto earlier = written_in_.find(access.storage);
  if (earlier == written_in_.end()) {
    return {};
  }
  Block block = common(earlier->second, block_of(access));
  block.bytes &= ~common(written_through_[access.argument], block).bytes;
  return block;
}

void Hazards::settle_reads(Block replaced) {
  for (const Block& block : reads_since_write_) {
    const uint64_t elsewhere =
        block.bytes & ~(block.number == replaced.number ? replaced.bytes : 0);
    if (elsewhere != 0) {
      read_[block.number] |= elsewhere;
    }
  }
  reads_since_write_.clear();
}

void Hazards::report(Block block, const char* what, const char* why) {
  if (block.bytes != 0 && found_.empty()) {
    found_ = text("{} byte {} of a storage, which {}", what,
                  block.number * kBlockBytes + std::countr_zero(block.bytes), why);
  }
}

}  // namespace viewsmith::reference
