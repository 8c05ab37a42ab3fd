#include "fuzz/generator/choices.h"

namespace viewsmith {
namespace {

// SplitMix64.
constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

SeededChoices::SeededChoices(uint64_t seed, uint64_t index)
    : state_(mix(mix(seed + kIncrement) + index)) {}

uint32_t SeededChoices::below(uint32_t bound) {
  state_ += kIncrement;
  return static_cast<uint32_t>(((mix(state_) >> 32) * bound) >> 32);
}

uint32_t ByteChoices::below(uint32_t bound) {
  if (bound <= 1) {
    return 0;
  }
  uint32_t bits = 0;
  for (uint32_t reach = bound - 1; reach != 0 && !bytes_.empty(); reach >>= 8) {
    bits = bits << 8 | bytes_.front();
    bytes_ = bytes_.subspan(1);
  }
  return bits % bound;
}

}  // namespace viewsmith
