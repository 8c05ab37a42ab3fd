#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace viewsmith::cli {

void print(std::string_view message) {
  if (std::fwrite(message.data(), 1, message.size(), stdout) != message.size() ||
      std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_error(std::string_view message) {
  std::fwrite(message.data(), 1, message.size(), stderr);
}

}  // namespace viewsmith::cli
