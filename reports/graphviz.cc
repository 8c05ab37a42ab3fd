#include "reports/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "core/errors.h"

namespace viewsmith {
namespace {

// It has no name, so nothing is left behind however we end.
using ScratchFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

ScratchFile scratch_file_with(const std::string& contents) {
  ScratchFile file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  }
  return file;
}

void run_dot(std::FILE* input, std::FILE* output) {
  posix_spawn_file_actions_t redirects;
  posix_spawn_file_actions_init(&redirects);
  posix_spawn_file_actions_adddup2(&redirects, fileno(input), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&redirects, fileno(output), STDOUT_FILENO);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> words{program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &redirects, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&redirects);
  if (error != 0) {
    fail<InputError>(
        "SVG needs Graphviz, and `dot` cannot be run: {}. Install it with "
        "`apt-get install graphviz`, or take --format dot",
        std::strerror(error));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    throw std::runtime_error("Graphviz's `dot` failed; --format dot shows what it was given");
  }
}

}  // namespace

std::string dot_to_svg(const std::string& dot) {
  const ScratchFile input = scratch_file_with(dot);
  const ScratchFile output = scratch_file_with("");
  run_dot(input.get(), output.get());
  std::string svg(lseek(fileno(output.get()), 0, SEEK_END), '\0');
  if (pread(fileno(output.get()), svg.data(), svg.size(), 0) != std::ssize(svg)) {
    throw std::system_error(errno, std::generic_category(), "cannot read what `dot` wrote");
  }
  return svg;
}

}  // namespace viewsmith
