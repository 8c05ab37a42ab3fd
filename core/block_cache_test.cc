#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace viewsmith {
namespace {

// The lengths reach past the largest cached block, and the small ones overfill their shelves.
TEST(BlockCache, LiveBlocksAreAlignedAndNeverOverlap) {
  std::mt19937 random(1);
  std::vector<std::vector<uint8_t>> blocks(3000);
  for (int round = 0; round < 4; ++round) {
    for (size_t i = 0; i < blocks.size(); ++i) {
      const size_t length = 1 + random() % (i % 16 == 0 ? 9000 : 40);
      blocks[i] = std::vector<uint8_t>(length, static_cast<uint8_t>(i));
      ASSERT_EQ(reinterpret_cast<uintptr_t>(blocks[i].data()) % alignof(std::max_align_t), 0U);
    }
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(std::ranges::count(blocks[i], static_cast<uint8_t>(i)), std::ssize(blocks[i]));
    }
    std::for_each(blocks.begin() + 500, blocks.end(), [](auto& block) {
      block.clear();
      block.shrink_to_fit();
    });
  }
}

}  // namespace
}  // namespace viewsmith
