#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "oracle/alias_sketch.h"

namespace viewsmith {

// A stretch of one storage, a column for each element: what eager and the target left there, and
// which tensor covers which.
struct StorageGrid {
  static constexpr int64_t kMostColumns = 32;
  static constexpr size_t kMostTensors = 12;

  struct Cell {
    enum class Mark : uint8_t {
      Blank,    // outside the row's tensor, or not observed
      Plain,    // a value that is right, or an element that the tensor covers
      Written,  // through the row's tensor
      Wrong,
    };
    Mark mark = Mark::Blank;
    std::string text;  // a value, or the element's index in the row's tensor
  };

  struct Row {
    std::string label;
    std::vector<Cell> cells;
  };

  size_t storage = 0;  // its position in the sketch
  DType dtype = DType::UInt8;
  int64_t length = 0;  // of the storage, in elements
  int64_t first = 0;   // the element in the first column
  int64_t columns = 0;

  // Before and after the call in eager. A row that nothing is known of is left out.
  std::vector<Row> expected;

  // A row for each tensor that came out wrong. A second call's mismatch has places but no values.
  std::vector<Row> actual;

  std::vector<Row> tensors;
  size_t tensors_left_out = 0;
};

// A grid for each of the first two storages with wrong elements, around the first of them. Without
// any, one of the storage that the worst mismatch is about, or else the one with the most tensors.
std::vector<StorageGrid> storage_grids(const RunFacts& run, const AliasSketch& sketch,
                                       std::span<const Mismatch> mismatches);

}  // namespace viewsmith
