# viewsmith_library(FOLDER [USES lib...] [TESTS_USE lib...] [EXCLUDE regex])
#
# Makes the library viewsmith_FOLDER, also named viewsmith::FOLDER, from the sources in and below the
# current folder, and the test program FOLDER_test from those named *_test.cc. EXCLUDE names sources
# that belong to neither.
function(viewsmith_library folder)
  cmake_parse_arguments(ARG "" "EXCLUDE" "USES;TESTS_USE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
  endif()
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")

  if(sources)
    add_library(viewsmith_${folder} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(viewsmith_${folder} INTERFACE)
    set(scope INTERFACE)
  endif()
  add_library(viewsmith::${folder} ALIAS viewsmith_${folder})
  set_target_properties(viewsmith_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_compile_features(viewsmith_${folder} ${scope} cxx_std_20)
  target_include_directories(viewsmith_${folder} ${scope}
                             "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_link_libraries(viewsmith_${folder} ${scope} ${ARG_USES})

  if(VIEWSMITH_TESTS AND tests)
    add_executable(${folder}_test ${tests})
    target_link_libraries(${folder}_test PRIVATE viewsmith_${folder} ${ARG_TESTS_USE} GTest::gmock
                                                 GTest::gtest_main)
    # Optimizing a test's own code takes far longer than running it.
    target_compile_options(${folder}_test PRIVATE -O0)
    # Tests find their testdata/ folders from the repository's root.
    add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endfunction()
