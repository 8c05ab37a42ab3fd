find_package(benchmark REQUIRED)

add_executable(minimizer_bench minimizer_bench.cc)
target_link_libraries(minimizer_bench PRIVATE viewsmith_fuzz benchmark::benchmark)

add_executable(kernels_bench kernels_bench.cc)
target_link_libraries(kernels_bench PRIVATE viewsmith_dispatch benchmark::benchmark)
