#include "targets/worker/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/errors.h"
#include "targets/target.h"

namespace viewsmith {
namespace {

constexpr int kChannelDescriptor = 3;
constexpr size_t kOutputKept = 4000;
constexpr size_t kMaxLineBytes = size_t{1} << 30;

// The child's own children may keep the channel open after its death, so we also look this often.
constexpr int kPollMilliseconds = 100;

// Nothing in a killed process can clean up after it, so a shell waits beside each child. It reads
// the child's group, and then a line if we stopped the child ourselves or end-of-file if we died.
// A link named viewsmith-* in the scratch folder leads to a folder of that name, which goes too.
constexpr const char* kGuardScript =
    R"sh(read -r group && { read -r _ || kill -s KILL -- "-$group"; }
for link in "$1"/viewsmith-*; do
  folder=$(readlink -- "$link") && [ "${folder##*/}" = "${link##*/}" ] && rm -rf -- "$folder"
done
rm -rf -- "$1")sh";

// Our end and the child's.
std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail<TargetError>("cannot open a socket for the worker: {}", std::strerror(errno));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// A pipe, because shells reopen /dev/stderr and cannot do so with a socket.
std::pair<Descriptor, Descriptor> make_output_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail<TargetError>("cannot open a pipe for the worker: {}", std::strerror(errno));
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

// A copy that is none of those a child gets, so that setting up one cannot overwrite it. Before
// 2.29, glibc would also leave close-on-exec set on one that is in its place already.
Descriptor copy_out_of_the_way(int number) {
  Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, kChannelDescriptor + 1));
  if (number >= 0 && copy.number() < 0) {
    fail<TargetError>("cannot copy a descriptor for the worker: {}", std::strerror(errno));
  }
  return copy;
}

// Starts the leader of a new group. `descriptors` become its 0, 1, 2 and 3; -1 is /dev/null.
pid_t spawn(std::vector<std::string> command, const std::array<int, 4>& descriptors) {
  std::array<Descriptor, 4> copies;
  std::ranges::transform(descriptors, copies.begin(), copy_out_of_the_way);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number <= kChannelDescriptor; ++number) {
    if (descriptors[number] < 0) {
      posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, copies[number].number(), number);
    }
  }
  // One by one, as addclosefrom_np needs glibc 2.34. One that is closed by then does no harm.
  for (const int number : open_descriptors()) {
    if (number > kChannelDescriptor) {
      posix_spawn_file_actions_addclose(&actions, number);
    }
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) {
    words.push_back(word.data());
  }
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail<TargetError>("cannot start the worker: {}: {}", command[0], std::strerror(error));
  }
  return child;
}

pid_t wait_for(pid_t which, int& status) {
  pid_t ended = 0;
  do {
    ended = waitpid(which, &status, 0);
  } while (ended < 0 && errno == EINTR);
  return ended;
}

// Returns once all of the group are gone, with the leader's status.
int kill_group(pid_t leader) {
  // The leader's orphans become ours for this moment, so that we can wait for them.
  int was_reaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &was_reaper);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  kill(-leader, SIGKILL);
  int leader_status = 0;
  int status = 0;
  wait_for(leader, leader_status);
  while (wait_for(-leader, status) > 0) {
  }
  prctl(PR_SET_CHILD_SUBREAPER, was_reaper);
  return leader_status;
}

// Appends what is ready to be read. False at end-of-file.
bool read_some(const Descriptor& from, std::string& to) {
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): written before it is read
  const ssize_t count = read(from.number(), buffer.data(), buffer.size());
  if (count > 0) {
    to.append(buffer.data(), static_cast<size_t>(count));
  }
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

Process::Process(const Command& command) : owner_(getpid()) {
  start_guard();
  try {
    start(command);
  } catch (...) {
    stop();
    throw;
  }
}

Process::~Process() {
  if (is_ours()) {
    stop();
  }
}

void Process::start_guard() {
  auto [ours, theirs] = make_socket_pair();
  guard_ = spawn({"/bin/sh", "-c", kGuardScript, "viewsmith-guard", scratch_.path()},
                 {theirs.number(), -1, -1, -1});
  lifeline_ = std::move(ours);
}

void Process::start(const Command& command) {
  auto [channel, their_channel] = make_socket_pair();
  auto [output, their_output] = make_output_pipe();
  child_ = spawn(command(scratch_.path()),
                 {-1, their_output.number(), their_output.number(), their_channel.number()});
  tell_guard(text("{}\n", child_));
  fcntl(channel.number(), F_SETFL, O_NONBLOCK);
  channel_ = std::move(channel);
  output_ = std::move(output);
}

void Process::tell_guard(std::string_view lines) {
  send(lifeline_.number(), lines.data(), lines.size(), MSG_NOSIGNAL);
}

Process::Result Process::exchange(std::string_view request, std::string& line, Deadline& deadline) {
  while (!request.empty() || !take_line(line)) {
    const auto wanted = static_cast<int16_t>(request.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 2> watched{{{channel_.number(), wanted, 0}, {output_.number(), POLLIN, 0}}};
    // Asked first: whatever the child sent before it ended is then sure to be seen below.
    const bool ended = has_ended();
    poll(watched.data(), watched.size(), ended ? 0 : kPollMilliseconds);
    if (watched[1].revents != 0) {
      read_output();
    }
    if ((watched[0].revents & POLLOUT) != 0) {
      const ssize_t sent = send(channel_.number(), request.data(), request.size(), MSG_NOSIGNAL);
      request.remove_prefix(sent > 0 ? static_cast<size_t>(sent) : 0);
    }
    const bool readable = (watched[0].revents & ~POLLOUT) != 0;
    if (readable && !read_some(channel_, received_)) {
      channel_ = Descriptor();  // and wait on, for the child's last words and its status
    } else if (!readable && ended) {
      return Result::Ended;
    }
    if (received_.size() > kMaxLineBytes) {
      fail<TargetError>("the worker's answer is longer than {} bytes", kMaxLineBytes);
    }
    if (deadline.has_passed(child_)) {
      return take_line(line) ? Result::Answered : Result::TimedOut;
    }
  }
  return Result::Answered;
}

bool Process::has_spoken() {
  read_some(channel_, received_);
  return received_.find_first_not_of(" \r\n") != std::string::npos;
}

bool Process::take_line(std::string& line) {
  const size_t end = received_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = received_.size();
    return false;
  }
  line.assign(received_, 0, end);
  received_.erase(0, end + 1);
  searched_ = 0;
  return true;
}

void Process::read_output() {
  if (!read_some(output_, printed_)) {
    output_ = Descriptor();
  }
  if (printed_.size() > kOutputKept) {
    // Cut between lines where there are any, and so not within a character.
    const size_t excess = printed_.size() - kOutputKept;
    const size_t newline = printed_.find('\n', excess);
    printed_.erase(0, newline < printed_.size() - 1 ? newline + 1 : excess);
  }
}

std::string Process::take_output() {
  read_output();
  printed_.erase(printed_.find_last_not_of(" \n") + 1);
  return std::exchange(printed_, {});
}

bool Process::has_ended() const {
  siginfo_t info{};
  // WNOWAIT keeps the child's number, which is the group's, from being used again.
  return waitid(P_PID, static_cast<id_t>(child_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

std::string Process::stop() {
  const int status = child_ != 0 ? kill_group(std::exchange(child_, 0)) : 0;
  if (guard_ != 0) {
    tell_guard("\n\n");
    int guard_status = 0;
    wait_for(std::exchange(guard_, 0), guard_status);
  }
  // A shell reports its command's signal as 128 more.
  was_killed_ =
      WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 128 + SIGKILL;
  if (WIFSIGNALED(status)) {
    return text("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  }
  return text("exited with status {}", WEXITSTATUS(status));
}

bool Process::is_ours() const { return owner_ == getpid(); }

}  // namespace viewsmith
