#include "targets/isolation/processors.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "targets/worker/temporary_folder.h"

namespace viewsmith {
namespace {

class ProcessorQuota : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& contents) const {
    const std::filesystem::path path = root_.path() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << contents << "\n";
  }

  std::optional<int> quota() const { return processor_quota(root_.path()); }

  TemporaryFolder root_;
};

TEST_F(ProcessorQuota, IsTheTightestAboveUsInVersion2) {
  EXPECT_EQ(quota(), std::nullopt);
  write("/proc/self/cgroup", "0::/pod/job");
  write("/sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  write("/sys/fs/cgroup/other/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), std::nullopt);
  write("/sys/fs/cgroup/pod/cpu.max", "250000 100000");
  EXPECT_EQ(quota(), 3);
  write("/sys/fs/cgroup/cpu.max", "10000 100000");
  EXPECT_EQ(quota(), 1);
}

TEST_F(ProcessorQuota, IsAtTheMountsRootInAVersion1Container) {
  write("/proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n0::/");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(quota(), 2);
}

TEST_F(ProcessorQuota, IgnoresWhatItCannotRead) {
  write("/proc/self/cgroup", "nonsense\n\n0::/");
  for (const char* contents : {"", "many", "100000", "100000 0", "1e99 1"}) {
    write("/sys/fs/cgroup/cpu.max", contents);
    EXPECT_EQ(quota(), std::nullopt) << contents;
  }
}

}  // namespace
}  // namespace viewsmith
