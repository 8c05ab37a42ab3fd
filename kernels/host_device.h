#pragma once

// Marks code that a CPU loop and a GPU kernel can both call. Such code works on plain data, and
// neither throws nor allocates.
#ifdef __CUDACC__
#define VIEWSMITH_HOST_DEVICE __host__ __device__
#else
#define VIEWSMITH_HOST_DEVICE
#endif

// What nvcc should do with the loop or the function below. The host's compiler needs no telling.
#ifdef __CUDA_ARCH__
#define VIEWSMITH_ROLLED _Pragma("unroll 1")
#define VIEWSMITH_UNROLLED _Pragma("unroll")
#define VIEWSMITH_OUTLINED __noinline__
#else
#define VIEWSMITH_ROLLED
#define VIEWSMITH_UNROLLED
#define VIEWSMITH_OUTLINED
#endif
