#include "targets/worker/deadline.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>

namespace viewsmith {
namespace {

constexpr double kSecondsBetweenLooks = 0.25;

struct GroupActivity {
  double processor_seconds = 0;  // with those of the members' ended children
  bool is_runnable = false;
};

// The fields are those of proc(5), which follow the name in parentheses.
void add_member(GroupActivity& activity, const std::filesystem::path& process) {
  constexpr int kFieldsBeforeTimes = 10;
  constexpr int kTimeFields = 4;
  std::string line;
  std::getline(std::ifstream(process / "stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  char state = 0;
  fields >> state;
  activity.is_runnable = activity.is_runnable || state == 'R';
  int64_t number = 0;
  for (int i = 0; i < kFieldsBeforeTimes + kTimeFields && fields >> number; ++i) {
    if (i >= kFieldsBeforeTimes) {
      activity.processor_seconds +=
          static_cast<double>(number) / static_cast<double>(sysconf(_SC_CLK_TCK));
    }
  }
}

GroupActivity activity_of(pid_t group) {
  GroupActivity activity;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (id > 0 && getpgid(id) == group) {
      add_member(activity, entry->path());
    }
  }
  return activity;
}

}  // namespace

bool Deadline::has_passed(pid_t group) {
  const auto now = std::chrono::steady_clock::now();
  const double elapsed = std::chrono::duration<double>(now - looked_).count();
  if (elapsed >= std::min(kSecondsBetweenLooks, seconds_left_)) {
    const GroupActivity activity = activity_of(group);
    const double computed =
        activity.processor_seconds - processor_seconds_.value_or(activity.processor_seconds);
    seconds_left_ -= activity.is_runnable ? std::clamp(computed, 0.0, elapsed) : elapsed;
    processor_seconds_ = activity.processor_seconds;
    looked_ = now;
  }
  return seconds_left_ <= 0;
}

}  // namespace viewsmith
