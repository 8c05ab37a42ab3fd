#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "kernels/cell.h"

// Rows of elements, and their conversion. This is the only code that is compiled for each pair of
// dtypes: loops convert their operands a chunk at a time, and are compiled for one type each.
namespace viewsmith::kernels::cpu {

// Elements `step` bytes apart.
template <class Byte>
struct BasicRow {
  Byte* data;
  int64_t step;

  Byte* at(int64_t index) const { return data + (index * step); }
};
using InRow = BasicRow<const std::byte>;
using OutRow = BasicRow<std::byte>;

using CastRow = void (*)(OutRow destination, InRow source, int64_t count);

// Between equal dtypes the function moves bits.
CastRow find_cast(DType to, DType from);

// The most elements that are converted at once. A loop's chunks together stay in the first cache.
inline constexpr int64_t kChunkLength = 256;
using Chunk = std::array<std::byte, kChunkLength * sizeof(Cell)>;

// Calls `visit(start, count)` for the chunks of a line.
template <class Visit>
void for_each_chunk(int64_t length, Visit visit) {
  for (int64_t start = 0; start < length; start += kChunkLength) {
    visit(start, std::min(kChunkLength, length - start));
  }
}

// Converts chunks to one dtype by way of another, as from int32 to float16 and on to its wide type.
class Converter {
 public:
  Converter() {}  // NOLINT(modernize-use-equals-default): that could clear the chunks
  Converter(DType from, DType via, DType to) { route(from, via, to); }

  void route(DType from, DType via, DType to);

  // If not, rows of any length may be passed.
  bool converts() const { return first_.cast != nullptr || second_.cast != nullptr; }

  // The converted elements, valid until the next call. With nothing to convert, `source` itself.
  InRow read(InRow source, int64_t count) { return second_.run(first_.run(source, count), count); }

  // Converts the elements into `destination`.
  void write(OutRow destination, InRow source, int64_t count);

 private:
  struct Stage {
    CastRow cast = nullptr;
    int64_t step = 0;
    Chunk chunk;

    void route(DType from, DType to);
    InRow run(InRow source, int64_t count);
  };

  Stage first_;
  Stage second_;
  DType to_ = DType::Bool;
};

inline InRow Converter::Stage::run(InRow source, int64_t count) {
  if (cast == nullptr) {
    return source;
  }
  const bool repeats = source.step == 0;
  cast({chunk.data(), step}, source, repeats ? 1 : count);
  return {chunk.data(), repeats ? 0 : step};
}

}  // namespace viewsmith::kernels::cpu
