viewsmith_library(reports USES viewsmith_oracle nlohmann_json::nlohmann_json)
# toml++ is used header-only, and optimizing it takes far longer than it could ever save.
set_source_files_properties(known_reader.cc PROPERTIES COMPILE_OPTIONS -O0)
