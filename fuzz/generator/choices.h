#pragma once

#include <cstdint>
#include <span>

namespace viewsmith {

// Where the generator's decisions come from: a seed, a fuzzer's bytes or a property test.
class Choices {
 public:
  virtual ~Choices() = default;

  // A number in [0, bound). Zero is always the plainest decision.
  virtual uint32_t below(uint32_t bound) = 0;
};

// Stream number `index` of a seed. It is the same with every compiler and standard library.
class SeededChoices final : public Choices {
 public:
  SeededChoices(uint64_t seed, uint64_t index);
  uint32_t below(uint32_t bound) override;

 private:
  uint64_t state_;
};

// Spends as few bytes on a decision as its bound needs, and decides zero once they run out. The
// bytes must outlive it.
class ByteChoices final : public Choices {
 public:
  explicit ByteChoices(std::span<const uint8_t> bytes) : bytes_(bytes) {}
  uint32_t below(uint32_t bound) override;

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace viewsmith
