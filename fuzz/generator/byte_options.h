#pragma once

#include <cstdint>
#include <numeric>
#include <span>

#include "fuzz/generator/generator.h"

namespace viewsmith {

// One libFuzzer input in 8 may have tensors that reach vector loops and tiles, and one in 256
// threads, which are slow. One in 4 has a `main`. The sum of its bytes decides, so that each
// mutation draws anew: a single byte would be handed down from the seeds, and hardly ever change.
inline GeneratorOptions options_for_bytes(std::span<const uint8_t> bytes,
                                          GeneratorOptions options = {}) {
  const unsigned draw = std::accumulate(bytes.begin(), bytes.end(), 0U) % 256;
  options.gradients = draw >= 160 && draw < 208 ? 80 : 0;
  options.calls = draw >= 192 && draw < 224 ? 100 : 0;
  if (draw >= 224) {
    options.max_elements = draw == 255 ? 70'000 : 3'000;
  }
  return options;
}

}  // namespace viewsmith
