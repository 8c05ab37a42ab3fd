# Finds what the build needs, and names all that is missing at once, with the command that installs it.

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
  message(FATAL_ERROR "viewsmith needs g++ 12, Clang 16 or newer, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. On Debian or Ubuntu:\n"
                      "  sudo apt-get install g++-12 && export CXX=g++-12")
endif()

# viewsmith_require(FOUND NAME DEBIAN_PACKAGE CONDA_PACKAGE), where FOUND is a condition.
macro(viewsmith_require found name debian conda)
  if(NOT (${found}))
    list(APPEND missing_names "${name}")
    string(APPEND missing_debian " ${debian}")
    string(APPEND missing_conda " ${conda}")
  endif()
endmacro()

find_package(Boost 1.74 QUIET)
viewsmith_require(Boost_FOUND "Boost 1.74" libboost-graph-dev libboost-devel)
find_package(fmt QUIET)
viewsmith_require(fmt_FOUND "{fmt}" libfmt-dev fmt)
find_package(CLI11 QUIET)
viewsmith_require(CLI11_FOUND CLI11 libcli11-dev cli11)
find_package(nlohmann_json QUIET)
viewsmith_require(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev nlohmann_json)
# Its CMake package would link a shared library, and we use only its headers.
find_path(VIEWSMITH_TOML_HEADERS toml++/toml.h)
viewsmith_require(VIEWSMITH_TOML_HEADERS toml++ libtomlplusplus-dev tomlplusplus)

if(VIEWSMITH_TESTS)
  find_package(GTest QUIET)
  viewsmith_require("TARGET;GTest::gmock" GoogleTest "libgtest-dev libgmock-dev" "gtest gmock")
  find_package(rapidcheck QUIET)
  viewsmith_require(rapidcheck_FOUND RapidCheck librapidcheck-dev rapidcheck)
  find_package(benchmark QUIET)
  viewsmith_require(benchmark_FOUND "Google Benchmark" libbenchmark-dev benchmark)
endif()

if(missing_names)
  list(JOIN missing_names ", " missing_names)
  message(FATAL_ERROR "To build viewsmith, first install ${missing_names}.\n"
                      "On Debian or Ubuntu:\n  sudo apt-get install${missing_debian}\n"
                      "With conda:\n  conda install -c conda-forge${missing_conda}")
endif()
