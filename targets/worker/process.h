#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "targets/worker/deadline.h"
#include "targets/worker/temporary_folder.h"

namespace viewsmith {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_ = -1;
};

// A child in a process group of its own, with a socket on its descriptor 3 and a scratch folder.
// The whole group and the folder go when this object does, or when our process dies in any way.
class Process {
 public:
  // Gives the command line, and may first put files into the scratch folder.
  using Command = std::function<std::vector<std::string>(const std::string& scratch)>;

  enum class Result : uint8_t { Answered, Ended, TimedOut };

  // Throws TargetError if the command cannot be run.
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Sends `request`, which may be empty, and waits for one line.
  Result exchange(std::string_view request, std::string& line, Deadline& deadline);

  // Whether the child has sent something that exchange() has not yet given out.
  bool has_spoken();

  // The end of what the child has written to stdout and stderr since the last call.
  std::string take_output();

  // Ends the group, and says how the child had ended: "exited with status 1".
  std::string stop();

  // After stop(): whether the child ended by SIGKILL.
  bool was_killed() const { return was_killed_; }

  // False in a fork of the process that made this object, which must leave the child alone.
  bool is_ours() const;

 private:
  void start(const Command& command);
  void start_guard();
  void tell_guard(std::string_view lines);
  bool has_ended() const;
  void read_output();
  bool take_line(std::string& line);

  pid_t owner_;
  pid_t child_ = 0;
  pid_t guard_ = 0;
  bool was_killed_ = false;
  TemporaryFolder scratch_;
  Descriptor channel_;
  Descriptor output_;
  Descriptor lifeline_;
  std::string received_;
  size_t searched_ = 0;  // so much of `received_` holds no newline
  std::string printed_;
};

}  // namespace viewsmith
