# This folder also builds alone, against an installed viewsmith:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(viewsmith_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(viewsmith 0.1 REQUIRED COMPONENTS rapidcheck)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

add_executable(own_target_test own_target_test.cc)
target_link_libraries(own_target_test PRIVATE viewsmith::rapidcheck GTest::gtest_main)
target_compile_options(own_target_test PRIVATE -O0)
add_test(NAME own_target COMMAND own_target_test)
set_tests_properties(own_target PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")

foreach(name functionalize_and_trace logging_mode read_only_subclass)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE viewsmith::functional)
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
