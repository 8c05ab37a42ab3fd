#include "kernels/cpu/transpose.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cast.h"
#include "kernels/cpu/threads.h"

namespace viewsmith::kernels::cpu {
namespace {

constexpr int64_t kTileSide = 64;

// Rows of a tensor often lie a power of two apart, and then fight over a few sets of the cache. So
// a tile is turned in a buffer of its own, and each tensor is only ever walked along its rows.
template <class Bits>
void transpose_tiles(const TransposePlan& plan, CastRow cast, std::byte* to, const std::byte* from,
                     Range tiles) {
  constexpr int64_t kPitch = (kTileSide * sizeof(Bits)) + 16;
  std::array<std::byte, kTileSide * kPitch> buffer;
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
    for (int64_t x = 0; x < width; ++x) {
      const std::byte* column = from + at[1] + (x * plan.across.step[1]);
      std::byte* turned = &buffer[x * sizeof(Bits)];
#pragma GCC unroll 8
      for (int64_t y = 0; y < height; ++y) {
        store(turned + (y * kPitch), load<Bits>(column + (y * sizeof(Bits))));
      }
    }
    for (int64_t y = 0; y < height; ++y) {
      cast({to + at[0] + (y * plan.down.step[0]), plan.across.step[0]},
           {&buffer[y * kPitch], sizeof(Bits)}, width);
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
