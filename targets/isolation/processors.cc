#include "targets/isolation/processors.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>

namespace viewsmith {
namespace {

constexpr double kNoQuota = std::numeric_limits<int>::max();

// No limit is written as "max" in v2, and as -1 in v1.
double quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::ceil(quota / period) : kNoQuota;
}

// A container may be told its group's path on the host, and have that group as the mount's root.
double tightest_quota(const std::string& mount, std::string group) {
  double least = quota_in(mount);
  for (; group.starts_with('/'); group.erase(group.rfind('/'))) {
    least = std::min(least, quota_in(mount + group));
  }
  return least;
}

}  // namespace

std::optional<int> processor_quota(const std::string& root) {
  const std::string mounts = root + "/sys/fs/cgroup/";
  double least = kNoQuota;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    std::istringstream fields(line.substr(line.find(':') + 1));  // ID:CONTROLLERS:PATH
    std::string controllers;
    std::string group;
    std::getline(std::getline(fields, controllers, ':'), group);
    if (controllers.empty()) {
      least = std::min(least, tightest_quota(mounts, group));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      least = std::min({least, tightest_quota(mounts + controllers, group),
                        tightest_quota(mounts + "cpu", group)});
    }
  }
  return least < kNoQuota ? std::optional(static_cast<int>(least)) : std::nullopt;
}

int count_processors() {
  cpu_set_t allowed;
  const int count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(count, processor_quota().value_or(count));
}

}  // namespace viewsmith
