viewsmith_library(core USES Boost::headers EXCLUDE "/block_cache\\.cc$")
# Headers only: core/text.cc compiles the engine, so the binary needs no shared {fmt}.
target_include_directories(viewsmith_core SYSTEM
                           PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

# It replaces operator new, so a program has to ask for it. The sanitizers keep their own.
add_library(viewsmith_block_cache INTERFACE)
if(NOT VIEWSMITH_INSTRUMENT)
  target_sources(viewsmith_block_cache INTERFACE block_cache.cc)
  if(VIEWSMITH_TESTS)
    target_link_libraries(core_test PRIVATE viewsmith_block_cache)
  endif()
endif()
