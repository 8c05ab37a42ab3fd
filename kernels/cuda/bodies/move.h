#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/bodies/block.h"
#include "kernels/cuda/bodies/memory.h"
#include "kernels/loop_plan.h"

// The kernels that only place elements.
namespace viewsmith::kernels::cuda {

// Copies elements or whole Packs unchanged. Without a source, it fills.
template <class Bits>
struct MoveKernel {
  int64_t count;
  std::byte* to;
  const std::byte* from;
  Bits constant;
  LoopPlan<2> loops;

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    const Offsets<2> at = loops.offsets_at(i);
    write(to + at[0], from == nullptr ? constant : read<Bits>(from + at[1]));
  }
};

// T is the destination's wide type.
template <class T>
struct CastKernel {
  int64_t count;
  std::byte* to;
  const std::byte* from;
  DType to_dtype;
  DType from_dtype;
  LoopPlan<2> loops;

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    const Offsets<2> at = loops.offsets_at(i);
    write_as(to + at[0], to_dtype, read_as<T>(from + at[1], from_dtype));
  }
};

// A warp reads along the source's rows and writes along the destination's, so both are coalesced.
template <class Bits>
struct TransposeKernel {
  static constexpr int kSide = kWarpThreads;

  // The extra column spreads each column over all banks.
  using Shared = std::array<std::array<Bits, kSide + 1>, kSide>;

  int64_t count;
  std::byte* to;
  const std::byte* from;
  TransposePlan plan;

  template <class Block>
  VIEWSMITH_HOST_DEVICE void tile(Block& block, Shared& turned, int64_t i) const {
    const int64_t tiles_across = divide_up(plan.across.size, kSide);
    const int64_t tiles_down = divide_up(plan.down.size, kSide);
    const int64_t left = i % tiles_across * kSide;
    const int64_t top = i / tiles_across % tiles_down * kSide;
    Offsets<2> corner = plan.batch.offsets_at(i / tiles_across / tiles_down);
    advance(corner, plan.across.step, left);
    advance(corner, plan.down.step, top);
    const auto visit = [&](int x, int y, int tensor, auto action) {
      if (left + x < plan.across.size && top + y < plan.down.size) {
        action(turned[y][x],
               corner[tensor] + (x * plan.across.step[tensor]) + (y * plan.down.step[tensor]));
      }
    };
    block.phase([&](int thread) {
      for (int pass = 0; pass < kSide; pass += kBlockThreads / kSide) {
        visit(pass + (thread / kSide), thread % kSide, 1,
              [&](Bits& kept, int64_t at) { kept = read<Bits>(from + at); });
      }
    });
    block.phase([&](int thread) {
      for (int pass = 0; pass < kSide; pass += kBlockThreads / kSide) {
        visit(thread % kSide, pass + (thread / kSide), 0,
              [&](Bits kept, int64_t at) { write(to + at, kept); });
      }
    });
  }
};

struct TriangleKernel {
  int64_t count;
  std::byte* to;
  const std::byte* from;
  DType to_dtype;
  DType from_dtype;
  bool upper;
  int64_t diagonal;
  LoopPlan<3> loops;  // the destination, the source, and column minus row

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    const Offsets<3> at = loops.offsets_at(i);
    const bool keeps = upper ? at[2] >= diagonal : at[2] <= diagonal;
    if (!keeps) {
      write_as(to + at[0], to_dtype, false);
    } else if (to_dtype == from_dtype) {
      move_bits(to + at[0], from + at[1], to_dtype);
    } else {
      with_type(to_dtype, [&]<class To>(To) {
        write(to + at[0], cast<To>(read_as<Wide<To>>(from + at[1], from_dtype)));
      });
    }
  }
};

// T is int64_t or double.
template <class T>
struct ArangeKernel {
  int64_t count;
  std::byte* to;
  DType dtype;
  T start;
  T step;
  LoopPlan<1> loops;

  VIEWSMITH_HOST_DEVICE void element(int64_t i) const {
    write_as(to + loops.offsets_at(i)[0], dtype, add(start, multiply(cast<T>(i), step)));
  }
};

}  // namespace viewsmith::kernels::cuda
