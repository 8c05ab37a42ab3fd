# A benchmark that defines no main() gets the library's.
foreach(name call kernels loop minimizer scaling)
  add_executable(${name}_bench ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE viewsmith_fuzz benchmark::benchmark_main)
  # scaling_bench counts allocations with an operator new of its own.
  if(NOT name STREQUAL "scaling")
    target_link_libraries(${name}_bench PRIVATE viewsmith_block_cache)
  endif()
endforeach()
if(VIEWSMITH_INSTRUMENT)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()
