# The instrumented builds. Each needs Clang, and holds the libFuzzer targets.
set(VIEWSMITH_INSTRUMENT "" CACHE STRING "Empty, sanitize, guided or coverage")
if(NOT VIEWSMITH_INSTRUMENT)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "A ${VIEWSMITH_INSTRUMENT} build needs Clang 16 or newer: "
                      "set CMAKE_CXX_COMPILER")
endif()

# Tracing comparisons slows a run several times over, and the generator has no magic numbers.
set(guidance -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
if(VIEWSMITH_INSTRUMENT STREQUAL "sanitize")
  set(sanitizers -fsanitize=address,undefined)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS ${guidance})
  add_link_options(${sanitizers})
elseif(VIEWSMITH_INSTRUMENT STREQUAL "guided")
  add_compile_options(${guidance})
elseif(VIEWSMITH_INSTRUMENT STREQUAL "coverage")
  add_compile_options(-fprofile-instr-generate -fcoverage-mapping)
  add_link_options(-fprofile-instr-generate)
else()
  message(FATAL_ERROR "VIEWSMITH_INSTRUMENT must be empty, sanitize, guided or coverage")
endif()
