find_package(benchmark REQUIRED)

# A benchmark that defines no main() gets the library's.
foreach(name call kernels loop minimizer scaling)
  add_executable(${name}_bench ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE viewsmith_fuzz benchmark::benchmark_main)
endforeach()
