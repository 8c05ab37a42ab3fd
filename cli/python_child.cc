#include "cli/python_child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "core/spelling.h"
#include "targets/target.h"
#include "targets/torch/package.h"
#include "targets/worker/temporary_folder.h"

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

// The child dies with us, even by SIGKILL, which posix_spawn cannot arrange.
pid_t spawn_in_foreground(std::vector<std::string> command, const sigset_t& mask) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);
  std::array<int, 2> report{};  // of why the child could not be run
  if (pipe2(report.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  }
  const pid_t parent = getpid();
  const pid_t child = fork();
  int error = child < 0 ? errno : 0;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    if (getppid() == parent) {
      execvp(argv[0], argv.data());
    }
    error = errno;
    _exit(write(report[1], &error, sizeof(error)) > 0 ? 127 : 126);
  }
  close(report[1]);
  if (child > 0 && read(report[0], &error, sizeof(error)) > 0) {
    waitpid(child, nullptr, 0);
  }
  close(report[0]);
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
  const TemporaryFolder scratch;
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
