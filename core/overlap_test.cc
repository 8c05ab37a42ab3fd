#include "core/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <vector>

namespace viewsmith {
namespace {

constexpr int kLayoutTrials = 3000;

Layout random_layout(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<int64_t>(random() % bound); };
  Layout layout{kDTypes[below(kDTypes.size())], {}, {}, below(6)};
  for (int64_t rank = below(4); rank > 0; --rank) {
    layout.size.push_back(below(20) == 0 ? 0 : 1 + below(3));
    layout.stride.push_back(below(8));
  }
  return layout;
}

// In row-major order.
std::vector<int64_t> element_offsets(const Layout& layout) {
  std::vector<int64_t> offsets;
  for (int64_t position = 0; position < layout.numel(); ++position) {
    int64_t offset = layout.offset;
    for (int64_t dim = layout.rank() - 1, rest = position; dim >= 0; rest /= layout.size[dim--]) {
      offset += rest % layout.size[dim] * layout.stride[dim];
    }
    offsets.push_back(offset);
  }
  return offsets;
}

std::set<int64_t> touched_bytes(const Layout& layout) {
  std::set<int64_t> bytes;
  for (const int64_t offset : element_offsets(layout)) {
    for (int64_t byte = 0; byte < item_size(layout.dtype); ++byte) {
      bytes.insert(offset * item_size(layout.dtype) + byte);
    }
  }
  return bytes;
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(1);
  for (int trial = 0; trial < kLayoutTrials; ++trial) {
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    const std::set<int64_t> in_a = touched_bytes(a);
    const std::set<int64_t> in_b = touched_bytes(b);
    SCOPED_TRACE(to_string(a) + " and " + to_string(b));

    const bool repeats = std::ssize(in_a) < a.numel() * item_size(a.dtype);
    const bool has_gaps = !in_a.empty() && *in_a.rbegin() - *in_a.begin() >= std::ssize(in_a);
    ASSERT_EQ(overlaps_itself(a), repeats);
    ASSERT_EQ(is_dense(a), !repeats && !has_gaps);
    ASSERT_EQ(required_bytes(a), in_a.empty() ? 0 : *in_a.rbegin() + 1);
    ASSERT_EQ(share_bytes(a, b),
              std::any_of(in_a.begin(), in_a.end(), [&](int64_t at) { return in_b.contains(at); }));
  }
}

TEST(Overlap, DoesNotWalkHugeOrdinaryLayouts) {
  constexpr int64_t kHuge = int64_t{1} << 25;
  const Layout windows{DType::Int8, {kHuge, kHuge}, {1, 1}, 0};
  EXPECT_TRUE(overlaps_itself(windows));
  EXPECT_FALSE(overlaps_itself({DType::Int8, {kHuge, kHuge}, {2, 4 * kHuge}, 0}));
  EXPECT_TRUE(share_bytes(windows, {DType::Int8, {kHuge, 2}, {0, 2}, 5}));
}

TEST(ViewStrides, KeepEveryElementInItsPlace) {
  std::mt19937 random(2);
  int viewable = 0;
  for (int trial = 0; trial < kLayoutTrials; ++trial) {
    const Layout layout = random_layout(random);
    const Dims size = random_layout(random).size;
    if (const std::optional<Dims> stride = view_strides(layout, size)) {
      ++viewable;
      ASSERT_EQ(element_offsets({layout.dtype, size, *stride, layout.offset}),
                element_offsets(layout));
    }
  }
  EXPECT_GT(viewable, kLayoutTrials / 10);
}

}  // namespace
}  // namespace viewsmith
