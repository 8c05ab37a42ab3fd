viewsmith_library(cli USES viewsmith_fuzz CLI11::CLI11)
