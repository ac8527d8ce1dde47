#include "os/counters/counters.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <thread>

#include "base/error.h"
#include "os/processes/process_tree.h"
#include "os/waiting.h"
#include "recording/kernel.h"

namespace perfgap::os {
namespace {

using testing::HasSubstr;

std::string x86_cpuinfo(std::string_view vendor, int family, int model) {
    return fmt::format("processor\t: 0\nvendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: X\n", vendor,
                       family, model);
}

CpuFamily intel_model(int model) { return cpu_family(x86_cpuinfo("GenuineIntel", 6, model)); }
CpuFamily amd_model(int family, int model) { return cpu_family(x86_cpuinfo("AuthenticAMD", family, model)); }
CpuFamily arm_part(const std::string& part) {
    return cpu_family("CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: " + part + '\n');
}

void touch_new_pages(size_t count) {
    const size_t page = getpagesize();
    auto* memory =
        static_cast<char*>(mmap(nullptr, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; ++i) memory[i * page] = 1;
    munmap(memory, count * page);
}

TEST(KernelSamples, NeedAKernelThatDefersItsSignalAndCannotHangOnIt) {
    for (const char* release :
         {"6.12.24", "6.12.38+deb13-amd64", "6.12.101", "6.15.0-rc2", "6.17.0-5-generic", "7.0.1"}) {
        EXPECT_TRUE(recording::can_sample_kernel(release)) << release;
    }
    for (const char* release : {"3.10.0-1160.el7.x86_64", "5.15.0-91-generic", "6.2.0", "6.8.0-45-generic",
                                "6.12.0-55.el10", "6.12.9", "6.12.23", "6.13.0", "6.14.2"}) {
        EXPECT_FALSE(recording::can_sample_kernel(release)) << release;
    }
}

TEST(PerfEvents, FindsGenericNamesRawCodesAndModifiers) {
    EXPECT_EQ(find_perf_event("page-faults").config, PERF_COUNT_SW_PAGE_FAULTS);
    EXPECT_EQ(find_perf_event("iTLB-load-misses").type, PERF_TYPE_HW_CACHE);
    EXPECT_EQ(find_perf_event("Instructions").config, PERF_COUNT_HW_INSTRUCTIONS);
    const PerfEvent raw = find_perf_event("r11C:u");
    EXPECT_EQ(std::tuple(raw.name, raw.type, raw.config, raw.in_user, raw.in_kernel),
              std::tuple("r11C:u", PERF_TYPE_RAW, 0x11c, true, false));
    EXPECT_TRUE(find_perf_event("cycles:k").needs_kernel());
    for (const char* wrong : {"", "r", "cylces", "context-switches:u", "r12345678123456789", "../..:x"}) {
        EXPECT_THROW(find_perf_event(wrong), UsageError) << wrong;
    }
}

TEST(PerfEvents, TellsCpuFamiliesApart) {
    EXPECT_EQ(amd_model(23, 0x01).name, "AMD Zen");
    EXPECT_EQ(amd_model(23, 0x31).name, "AMD Zen 2");
    EXPECT_EQ(amd_model(25, 0x01).name, "AMD Zen 3");
    EXPECT_EQ(amd_model(25, 0x11).name, "AMD Zen 4");
    EXPECT_EQ(amd_model(26, 0x02).memory_stalls, 0xa2d6);
    EXPECT_EQ(arm_part("0xd40").memory_stalls, 0x4005);
    EXPECT_EQ(arm_part("0xd0c").dtlb_misses, 0x34);
    for (const CpuFamily& unknown : {intel_model(0x97), amd_model(21, 1), arm_part("0xd03"), cpu_family("")}) {
        EXPECT_EQ(unknown.name, "");
        EXPECT_EQ(preset_event("itlb-misses", unknown).value().config, find_perf_event("iTLB-load-misses").config);
        EXPECT_FALSE(preset_event("memory-stalls", unknown));
    }
    EXPECT_FALSE(preset_event("memory-stalls", amd_model(25, 0x01)));
    EXPECT_FALSE(preset_event("memory-stalls", arm_part("0xd0c")));
}

#ifdef __x86_64__
// In a new process, because libpfm4 reads the variable once.
TEST(PerfEvents, PresetsAgreeWithLibpfm) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto count_differences = [] {
        setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
        int differences = 0;
        const auto check = [&](uint64_t ours, const std::string& name) {
            if (find_perf_event(name).config != ours) differences += std::fprintf(stderr, "%s\n", name.c_str());
        };
        for (const auto& [model, table, stalls] : {std::tuple(0x4f, "bdw_ep::", "CYCLE_ACTIVITY:STALLS_LDM_PENDING"),
                                                   {0x55, "skx::", "CYCLE_ACTIVITY:STALLS_MEM_ANY"},
                                                   {0x6a, "icx::", "CYCLE_ACTIVITY:STALLS_MEM_ANY"},
                                                   {0x8f, "spr::", "EXE_ACTIVITY:BOUND_ON_LOADS"}}) {
            const std::string prefix = table;
            check(intel_model(model).memory_stalls, prefix + stalls);
            check(intel_model(model).llc_misses, prefix + "LONGEST_LAT_CACHE:MISS");
            check(intel_model(model).dtlb_misses, prefix + "DTLB_LOAD_MISSES:WALK_COMPLETED");
            check(intel_model(model).itlb_misses, prefix + "ITLB_MISSES:WALK_COMPLETED");
        }
        check(amd_model(25, 0x11).llc_misses,
              "amd64_fam19h_zen4::DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR");
        return differences;
    };
    EXPECT_EXIT(_exit(count_differences() == 0 ? 0 : 1), testing::ExitedWithCode(0), "");
}
#endif

TEST(EventCounts, AreScaledByTheTimeThatTheyHadACounter) {
    const EventCount first{.raw = 100, .enabled = 1000, .running = 1000}, second{400, 4000, 2000};
    EXPECT_EQ(first.scaled(), 100);
    EXPECT_EQ(second.scaled(), 800);
    EXPECT_EQ((second - first).scaled(), 900);
    EXPECT_EQ((EventCount{0, 1000, 0}).scaled(), std::nullopt);
    EXPECT_EQ(EventCount().scaled(), 0);
}

class Counting : public testing::Test {
protected:
    void SetUp() override {
        if (const std::string why = why_unavailable(faults[0]); !why.empty()) GTEST_SKIP() << why;
    }
    const std::vector<PerfEvent> faults{find_perf_event("page-faults")};
};

TEST_F(Counting, SeesOldAndNewThreadsOfARunningProcess) {
    std::latch counting(1);
    std::thread old([&] {
        counting.wait();
        touch_new_pages(3000);
    });
    const auto counters = EventCounters::of_process(getpid(), faults);
    counting.count_down();
    old.join();
    std::thread([] { touch_new_pages(5000); }).join();
    // A sanitizer's shadow memory adds an eighth.
    EXPECT_THAT(counters.read()[0].scaled().value(), testing::AllOf(testing::Ge(8000), testing::Lt(11'000)));
}

TEST_F(Counting, SeesAllProcessesOfACommand) {
    const auto count = [&](const std::string& command) {
        ProcessTree tree({.command = command, .environment = inherited_environment()});
        const auto counters = EventCounters::of_commands(tree.supervisor(), faults);
        EXPECT_EQ(counters.read()[0].raw, 0);
        tree.start();
        wait_until([&] { return tree.state().ended; });
        return counters.read()[0].scaled().value();
    };
    const double shell = count(":"), one = count("env true; :") - shell;
    EXPECT_NEAR(count("for i in 1 2 3 4 5 6 7 8 9 10; do env true & done") - shell, 10 * one, 3 * one);
}

TEST_F(Counting, SaysWhyAnEventIsUnavailable) {
    const PerfEvent unknown{.name = "future", .type = PERF_TYPE_SOFTWARE, .config = 9999};
    EXPECT_EQ(why_unavailable(unknown), "this kernel does not offer it");
    EXPECT_THAT([&] { EventCounters::of_process(getpid(), {unknown}); },
                testing::ThrowsMessage<Error>(HasSubstr("cannot count future")));
    EXPECT_THROW(EventCounters::of_process(1 << 23, faults), Error);
}

}  // namespace
}  // namespace perfgap::os
