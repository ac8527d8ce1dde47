#include "base/cgroups.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/paths.h"

namespace perfgap::cgroups_test {

// A folder that stands for /proc/self, with the hierarchy mounted at "my groups" in it.
class Cgroups : public testing::Test {
protected:
    void mount(const std::string& top, const std::string& type_and_options, const std::string& membership) const {
        dir.write("mountinfo", fmt::format("20 1 8:1 / / rw - ext4 /dev/sda rw\n30 20 0:30 {} {}/my\\040groups rw "
                                           "shared:9 - {}\n",
                                           top, dir.path().string(), type_and_options));
        dir.write("cgroup", membership);
    }
    void set(const std::string& file, const std::string& value) const {
        std::filesystem::create_directories(Path(dir / ("my groups/" + file)).parent_path());
        dir.write("my groups/" + file, value + '\n');
    }

    test::TempDir dir;
};

TEST_F(Cgroups, TheLeastQuotaOfAllLevelsCounts) {
    mount("/", "cgroup2 cgroup2 rw", "0::/pod/app:1/worker\n");
    set("pod/app:1/worker/cpu.max", "max 100000");
    set("sibling/cpu.max", "1000 100000");
    EXPECT_EQ(cpu_quota(dir.path()), std::nullopt);
    set("pod/app:1/cpu.max", "400000 100000");
    EXPECT_EQ(cpu_quota(dir.path()), 4);
    set("pod/cpu.max", "75000 50000");
    EXPECT_EQ(cpu_quota(dir.path()), 1.5);
    set("cpu.max", "50000 100000");
    EXPECT_EQ(cpu_quota(dir.path()), 0.5);
}

TEST_F(Cgroups, VersionOneIsFoundWhereAContainerMountsItsPart) {
    mount("/docker/abc", "cgroup cgroup rw,cpu,cpuacct", "4:cpuset:/other\n3:cpu,cpuacct:/docker/abc/job\n0::/\n");
    set("job/cpu.cfs_quota_us", "-1");
    set("job/cpu.cfs_period_us", "100000");
    EXPECT_EQ(cpu_quota(dir.path()), std::nullopt);
    set("cpu.cfs_quota_us", "250000");
    set("cpu.cfs_period_us", "100000");
    EXPECT_EQ(cpu_quota(dir.path()), 2.5);
    mount("/docker/other", "cgroup cgroup rw,cpu,cpuacct", "3:cpu,cpuacct:/docker/abc/job\n");
    EXPECT_EQ(cpu_quota(dir.path()), std::nullopt);
}

}  // namespace perfgap::cgroups_test
