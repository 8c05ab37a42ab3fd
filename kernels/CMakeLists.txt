viewsmith_library(kernels USES viewsmith_core)
