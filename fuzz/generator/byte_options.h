#pragma once

#include <cstdint>
#include <span>

#include "fuzz/generator/generator.h"

namespace viewsmith {

// A libFuzzer input's last byte may ask for tensors that reach vector loops, tiles and threads. Few
// do, since they are slow.
inline GeneratorOptions options_for_bytes(std::span<const uint8_t> bytes,
                                          GeneratorOptions options = {}) {
  const int last = bytes.empty() ? 0 : bytes.back();
  if (last >= 248 && last < 255) {
    options.max_elements = last == 248 ? 70'000 : 3'000;
  }
  return options;
}

}  // namespace viewsmith
