#pragma once

// Marks code that a CPU loop and a GPU kernel can both call. Such code works on plain data, and
// neither throws nor allocates.
#ifdef __CUDACC__
#define VIEWSMITH_HOST_DEVICE __host__ __device__
#else
#define VIEWSMITH_HOST_DEVICE
#endif
