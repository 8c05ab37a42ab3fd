viewsmith_library(fuzz USES viewsmith_targets viewsmith_reports
                       EXCLUDE "/fuzz/(libfuzzer|rapidcheck)/[^/]*$")

if(VIEWSMITH_INSTRUMENT)
  add_subdirectory(libfuzzer)
endif()
if(VIEWSMITH_TESTS)
  add_subdirectory(rapidcheck)
endif()
