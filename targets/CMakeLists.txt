viewsmith_library(targets USES viewsmith_functional viewsmith_oracle nlohmann_json::nlohmann_json)
include(torch/package.cmake)
