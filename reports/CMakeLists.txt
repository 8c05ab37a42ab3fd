viewsmith_library(reports USES viewsmith_oracle nlohmann_json::nlohmann_json)
# toml++ is used header-only, and optimizing it takes far longer than it could ever save.
set_source_files_properties(known_reader.cc PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(viewsmith_reports SYSTEM PRIVATE "${VIEWSMITH_TOML_HEADERS}")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/style.css)
file(READ html/style.css style_sheet)
configure_file(html/style.cc.in html_style.cc @ONLY)
target_sources(viewsmith_reports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/html_style.cc")
