#include "cli/python_child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "core/spelling.h"
#include "targets/target.h"
#include "targets/torch/package.h"
#include "targets/worker/process.h"

namespace viewsmith::cli {
namespace {

// Holds the signals back until wait_for() asks for them.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}) {
      sigaddset(&held_, number);
    }
    std::signal(SIGCHLD, SIG_DFL);  // if it came ignored, no status would be kept
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  const sigset_t& before() const { return before_; }

  int wait_for(pid_t child) const {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      siginfo_t sent{};
      const int number = sigwaitinfo(&held_, &sent);
      // What the terminal sends has reached the child too.
      if (number > 0 && number != SIGCHLD && sent.si_code != SI_KERNEL) {
        kill(child, number);
      }
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

class ChildsFolder {
 public:
  ChildsFolder() : path_(make_scratch_folder()) {}
  ~ChildsFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ChildsFolder(const ChildsFolder&) = delete;
  ChildsFolder& operator=(const ChildsFolder&) = delete;

  // The child may change its working directory.
  std::string path() const { return std::filesystem::absolute(path_).string(); }

 private:
  std::string path_;
};

pid_t spawn_in_foreground(std::vector<std::string> command, const sigset_t& mask) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &mask);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], nullptr, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    fail<TargetError>("cannot run {}: {}; name an interpreter that has PyTorch with --python",
                      quote(command[0]), std::strerror(error));
  }
  return child;
}

}  // namespace

int run_python(const std::string& python, std::string_view module,
               const std::vector<std::string>& words,
               const std::function<void(const std::string& folder)>& afterwards) {
  const HeldSignals signals;
  const ChildsFolder scratch;
  const std::string folder = pytorch::unpack_package(scratch.path(), module);
  setenv("VIEWSMITH_BINARY", std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
  std::vector<std::string> command{python, folder};
  command.insert(command.end(), words.begin(), words.end());
  const int status = signals.wait_for(spawn_in_foreground(std::move(command), signals.before()));
  if (afterwards) {
    afterwards(folder);
  }
  return status;
}

}  // namespace viewsmith::cli
