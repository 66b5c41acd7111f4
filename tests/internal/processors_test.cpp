// CPU quotas, from the files that each kind of control group has.
#include "runtime/workers/processors.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace sylvite::runtime {
namespace {

constexpr int kMany = 64;

// 0 if there is none.
int quota_with(const std::string& groups, std::map<std::string, std::string> files) {
  const std::filesystem::path root = testing::TempDir() + "sylvite_" + std::to_string(getpid());
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto file = (root / "sys/fs/cgroup" / name).lexically_normal();
    create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }
  const int quota = processors_within(kMany, root) % kMany;
  remove_all(root);
  return quota;
}

TEST(ProcessorQuota, IsRoundedUp) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "1000 100000"}}), 1);
}

TEST(ProcessorQuota, CountsOnlyIfItIsBelowTheAffinityMask) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "9900000 100000"}}), 0);
}

TEST(ProcessorQuota, IsTheTightestOfAGroupAndThoseAboveIt) {
  EXPECT_EQ(quota_with("0::/pods/a:b/own", {{"pods/cpu.max", "800000 100000"},
                                            {"pods/a:b/cpu.max", "150000 50000"},
                                            {"pods/a:b/own/cpu.max", "max 100000"},
                                            {"pods/other/cpu.max", "100000 100000"}}),
            3);
}

TEST(ProcessorQuota, IsFoundInVersionOne) {
  const std::string groups = "5:cpuset:/tight\n4:cpu,cpuacct:/docker/1f\n0::/";
  const auto in = [](const std::string& group, const char* time) {
    return std::map<std::string, std::string>{{group + "/cpu.cfs_quota_us", time},
                                              {group + "/cpu.cfs_period_us", "100000"}};
  };
  EXPECT_EQ(quota_with(groups, in("cpu/docker/1f", "400000")), 4);
  EXPECT_EQ(quota_with(groups, in("cpu", "400000")), 4) << "as the container itself sees it";
  EXPECT_EQ(quota_with(groups, in("cpu/docker/1f", "-1")), 0);
  EXPECT_EQ(quota_with(groups, in("cpu/tight", "100000")), 0);
}

TEST(ProcessorQuota, IsAbsentIfTheFilesAreOrMakeNoSense) {
  EXPECT_EQ(processors_within(kMany, "/absent"), kMany);
  EXPECT_EQ(quota_with("0::/own", {}), 0);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "5 0"}}), 0);
}

}  // namespace
}  // namespace sylvite::runtime
