viewsmith_library(core USES Boost::headers)
# Headers only: core/text.cc compiles the engine, so the binary needs no shared {fmt}.
target_include_directories(viewsmith_core SYSTEM
                           PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
