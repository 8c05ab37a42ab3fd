#include "kernels/cpu/transpose.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/cast.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/vectors.h"

namespace viewsmith::kernels::cpu {
namespace {

constexpr int64_t kTileSide = 64;

// A tile's rows are too short and too far apart for the processor to see the next one coming.
constexpr int64_t kRowsAhead = 8;

[[gnu::always_inline]] inline void prefetch(const std::byte* row, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += kCacheLine) {
    __builtin_prefetch(row + offset);
  }
}

// Turns the square whose rows are one 16-byte vector each. Every processor has those.
template <class Bits, size_t... kLane>
void turn_square(OutRow to, InRow from, std::index_sequence<kLane...> /*lanes*/) {
  using Vector [[gnu::vector_size(16)]] = Bits;
  constexpr size_t kSide = sizeof...(kLane);
  struct Rows {
    Vector at[kSide];
  };
  Rows rows{{load<Vector>(from.at(kLane))...}};
  // Interleaving the upper half of the rows with the lower, log2(kSide) times, transposes.
#pragma GCC unroll 4
  for (size_t width = 1; width < kSide; width *= 2) {
    const Rows old = rows;
#pragma GCC unroll 8
    for (size_t row = 0; row < kSide / 2; ++row) {
      const Vector a = old.at[row];
      const Vector b = old.at[row + (kSide / 2)];
      rows.at[2 * row] = __builtin_shufflevector(a, b, ((kLane / 2) + (kLane % 2 * kSide))...);
      rows.at[(2 * row) + 1] =
          __builtin_shufflevector(a, b, (((kSide + kLane) / 2) + (kLane % 2 * kSide))...);
    }
  }
  (store(to.at(kLane), rows.at[kLane]), ...);
}

// Row y of `to` gets element y of each of the `width` rows of `from`.
template <class Bits>
void turn_tile(OutRow to, InRow from, int64_t width, int64_t height) {
  constexpr int64_t kBytes = sizeof(Bits);
  constexpr int64_t kSide = 16 / kBytes;
  for (int64_t left = 0; left < width; left += kSide) {
    const int64_t right = std::min(left + kSide, width);
    for (int64_t x = left + kRowsAhead; x < std::min(right + kRowsAhead, width); ++x) {
      prefetch(from.at(x), height * kBytes);
    }
    int64_t y = 0;
    for (; right - left == kSide && y + kSide <= height; y += kSide) {
      turn_square<Bits>({to.at(y) + (left * kBytes), to.step},
                        {from.at(left) + (y * kBytes), from.step},
                        std::make_index_sequence<kSide>());
    }
    for (; y < height; ++y) {
      for (int64_t x = left; x < right; ++x) {
        store(to.at(y) + (x * kBytes), load<Bits>(from.at(x) + (y * kBytes)));
      }
    }
  }
}

// Rows of a tensor often lie a power of two apart, and then fight over a few sets of the cache. So
// a tile is turned in a buffer of its own, and each tensor is only ever walked along its rows.
template <class Bits>
void transpose_tiles(const TransposePlan& plan, CastRow cast, std::byte* to, const std::byte* from,
                     Range tiles) {
  constexpr int64_t kPitch = (kTileSide * sizeof(Bits)) + kCacheLine;
  alignas(kCacheLine) std::array<std::byte, kTileSide * kPitch> buffer;
  const int64_t tiles_across = divide_up(plan.across.size, kTileSide);
  const int64_t tiles_down = divide_up(plan.down.size, kTileSide);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const int64_t left = tile % tiles_across * kTileSide;
    const int64_t top = tile / tiles_across % tiles_down * kTileSide;
    const int64_t width = std::min(kTileSide, plan.across.size - left);
    const int64_t height = std::min(kTileSide, plan.down.size - top);
    Offsets<2> at = plan.batch.offsets_at(tile / tiles_across / tiles_down);
    advance(at, plan.across.step, left);
    advance(at, plan.down.step, top);
    turn_tile<Bits>({buffer.data(), kPitch}, {from + at[1], plan.across.step[1]}, width, height);
    const OutRow rows{to + at[0], plan.down.step[0]};
    for (int64_t y = 0; y < height; ++y) {
      if (y + kRowsAhead < height) {
        prefetch(rows.at(y + kRowsAhead), width * plan.across.step[0]);
      }
      cast({rows.at(y), plan.across.step[0]}, {&buffer[y * kPitch], sizeof(Bits)}, width);
    }
  }
}

}  // namespace

void transpose(const TransposePlan& plan, CastRow cast, std::byte* to, const std::byte* from) {
  const int64_t tiles = plan.batch.count() * divide_up(plan.across.size, kTileSide) *
                        divide_up(plan.down.size, kTileSide);
  const int64_t area = std::min(kTileSide, plan.across.size) * std::min(kTileSide, plan.down.size);
  in_parallel(tiles, area, [&](Range range) {
    with_bits(plan.down.step[1],
              [&]<class Bits>(Bits) { transpose_tiles<Bits>(plan, cast, to, from, range); });
  });
}

}  // namespace viewsmith::kernels::cpu
