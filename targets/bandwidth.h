#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace viewsmith {

struct Bandwidth {
  std::string name;
  double gigabytes_per_second = 0;  // read and written
};

// Times the CUDA kernels for dense and transposed copy_ and add_, on float32 squares of this side.
// Throws TargetError if there is no GPU, or if a result is wrong.
std::vector<Bandwidth> measure_bandwidth(int64_t side, int calls, bool emulated);

}  // namespace viewsmith
