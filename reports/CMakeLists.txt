viewsmith_library(reports USES viewsmith_oracle nlohmann_json::nlohmann_json)
