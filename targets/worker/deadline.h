#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

namespace viewsmith {

// The time that a process group has for one answer. Waiting for a processor does not count, so a
// busy machine makes no hangs; computing and sleeping do.
class Deadline {
 public:
  explicit Deadline(double seconds) : seconds_left_(seconds) {}

  // To be asked often. It looks at the group a few times a second.
  bool has_passed(pid_t group);

 private:
  double seconds_left_;
  std::chrono::steady_clock::time_point looked_ = std::chrono::steady_clock::now();
  std::optional<double> processor_seconds_;  // the group's, at the last look
};

}  // namespace viewsmith
