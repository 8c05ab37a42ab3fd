#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/observation.h"

namespace viewsmith {

// The bytes [begin, end) of a storage.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};

// For the element at a row-major position: its index, and where it lies in the storage.
Dims element_index(const Dims& size, int64_t position);
ByteRange element_bytes(const Layout& layout, int64_t position);

// "[0,1]", or nothing for the index of a 0-d tensor.
std::string index_text(const Dims& index);

// As people read it: "12.0", "nan", and the shortest digits that tell a float32 from its
// neighbours.
std::string show_element(DType dtype, const Scalar& value);

// Two for each byte.
std::string hex_digits(const Bytes& bytes);

// The dtype in which each of `observation.storages` is best read: that of the first tensor on it,
// or else that of the argument which had it, or uint8 if that cannot be told.
std::vector<DType> storage_dtypes(const Observation& observation);

}  // namespace viewsmith
