viewsmith_library(cli USES viewsmith_fuzz CLI11::CLI11 nlohmann_json::nlohmann_json EXCLUDE "/main\\.cc$")
# Optimizing CLI11 takes far longer than it could ever save.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS
                                                       VIEWSMITH_VERSION="${PROJECT_VERSION}")

add_executable(viewsmith main.cc)
target_link_libraries(viewsmith PRIVATE viewsmith_cli viewsmith_block_cache)
set_target_properties(viewsmith PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
