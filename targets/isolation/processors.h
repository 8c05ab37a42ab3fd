#pragma once

#include <optional>
#include <string>

namespace viewsmith {

// The processors that this process can keep busy: those that it may run on, within its quota.
int count_processors();

// The tightest CPU quota of our control group and those above it, v1 or v2, in processors and
// rounded up. `root` stands before /proc and /sys.
std::optional<int> processor_quota(const std::string& root = "");

}  // namespace viewsmith
