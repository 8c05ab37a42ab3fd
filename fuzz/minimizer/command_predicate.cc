#include "fuzz/minimizer/command_predicate.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <list>
#include <system_error>

#include "core/program/printer.h"
#include "reports/files.h"
#include "targets/isolation/forked_server.h"
#include "targets/worker/process.h"

namespace viewsmith {
namespace {

constexpr std::streamoff kOutputShown = 2000;
constexpr useconds_t kPollMicroseconds = 1000;

// Nothing in a killed process can end its commands, so this waits beside each. The command's shell
// names its group first, and the pipe closes if we die.
constexpr const char* kGuardLine = R"(read -r group && { read -r _; kill -s KILL -- "-$group"; })";
constexpr const char* kTellGuard = "echo $$ >&3; exec 3>&-; ";

// Starts a shell in a new process group. `pipe_end` becomes its descriptor `number`.
pid_t spawn_shell(std::string line, const std::string& output_path, const Descriptor& pipe_end,
                  int number) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output_path.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // Before 2.29, glibc would close one that has its number already.
  const Descriptor copy(fcntl(pipe_end.number(), F_DUPFD_CLOEXEC, 4));
  int error = posix_spawn_file_actions_adddup2(&files, copy.number(), number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words{shell.data(), flag.data(), line.data(), nullptr};
  pid_t pid = 0;
  if (error == 0) {
    error = posix_spawn(&pid, shell.c_str(), &files, &attributes, words.data(), environ);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start /bin/sh");
  }
  return pid;
}

// A shell in a process group of its own, which ends with this object or this process.
class ShellRun {
 public:
  ShellRun(const std::string& line, std::string output_path)
      : output_path_(std::move(output_path)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    }
    lifeline_ = Descriptor(ends[1]);
    guard_ = spawn_shell(kGuardLine, "/dev/null", Descriptor(ends[0]), STDIN_FILENO);
    pid_ = spawn_shell(kTellGuard + line, output_path_, lifeline_, 3);
  }

  ~ShellRun() {
    kill(-pid_, SIGKILL);
    kill(guard_, SIGKILL);
    waitpid(guard_, nullptr, 0);
    waitpid(pid_, nullptr, 0);
  }
  ShellRun(const ShellRun&) = delete;
  ShellRun& operator=(const ShellRun&) = delete;

  // As a shell gives it. The process is not reaped, so its group's number stays ours.
  std::optional<int> exit_status() const {
    siginfo_t ending{};
    waitid(P_PID, static_cast<id_t>(pid_), &ending, WEXITED | WNOHANG | WNOWAIT);
    if (ending.si_pid == 0) {
      return std::nullopt;
    }
    return ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
  }

  std::string end_of_output() const {
    std::ifstream file(output_path_, std::ios::binary | std::ios::ate);
    file.seekg(std::max<std::streamoff>(file.tellg() - kOutputShown, 0));
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  pid_t pid_ = 0;
  pid_t guard_ = 0;
  Descriptor lifeline_;
  std::string output_path_;
};

}  // namespace

std::vector<std::optional<Sighting>> CommandPredicate::test(std::span<const Candidate> candidates) {
  std::list<ShellRun> runs;
  for (const Candidate& candidate : candidates) {
    const std::string folder = text("{}/{}", folder_.path(), runs.size());
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    const std::string path = folder + "/" + options_.file_name;
    write_whole_file(path, print_program(candidate.program));
    runs.emplace_back(options_.command + " " + shell_command({path}), folder + ".log");
  }
  const double deadline = monotonic_seconds() + options_.timeout_seconds;
  std::vector<std::optional<Sighting>> sightings(candidates.size());
  auto sighting = sightings.begin();
  for (const ShellRun& run : runs) {
    while (!run.exit_status() && monotonic_seconds() < deadline &&
           !(options_.is_interrupted && options_.is_interrupted())) {
      usleep(kPollMicroseconds);
    }
    const std::optional<int> status = run.exit_status();
    if (status == 0) {
      sighting->emplace();
    } else {
      last_refusal_ = status ? text("exited with status {}", *status)
                             : text("did not end within {} s", options_.timeout_seconds);
      last_refusal_ += "\n" + run.end_of_output();
    }
    ++sighting;
  }
  return sightings;
}

}  // namespace viewsmith
