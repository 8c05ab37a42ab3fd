#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace viewsmith::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Palette palette_for(int descriptor) {
  const bool is_forced = !variable("FORCE_COLOR").empty() && variable("FORCE_COLOR") != "0";
  return {variable("NO_COLOR").empty() && (is_forced || is_terminal(descriptor))};
}

}  // namespace

void print(std::string_view message) {
  if (std::fwrite(message.data(), 1, message.size(), stdout) != message.size() ||
      std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_error(std::string_view message) {
  std::fwrite(message.data(), 1, message.size(), stderr);
}

Palette output_palette() { return palette_for(STDOUT_FILENO); }

Palette error_palette() { return palette_for(STDERR_FILENO); }

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && variable("TERM") != "dumb"; }

size_t columns(int descriptor) {
  const std::string_view given = variable("COLUMNS");
  size_t count = 0;
  std::from_chars(given.data(), given.data() + given.size(), count);
  if (winsize size{}; count < 2 && ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    count = size.ws_col;
  }
  return count < 2 ? 80 : count;
}

}  // namespace viewsmith::cli
