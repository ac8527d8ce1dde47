// The ledger of resident memory, against what the kernel and the JVM's Native Memory Tracking say.

#include "profile/views/memory_ledger.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "e2e/runtimes.h"
#include "profile/load.h"

namespace perfgap::memory_ledger_test {
namespace {

using enum profile::MemoryPart;
using profile::MemoryBytes;
using testing::HasSubstr;

constexpr double mib = 1 << 20;

auto near(double expected, double share) { return testing::DoubleNear(expected, share * expected); }

MemoryBytes last_reading(const Path& recording) {
    const auto ledger = profile::memory_ledger(profile::load_processes(recording));
    return ledger.empty() ? MemoryBytes() : ledger.back().bytes;
}

// ZGC of JDK 17 maps each page three times, which only the proportional size allows for.
double kernels_figure(const std::string& smaps) {
    double bytes = 0, resident = 0, proportional = 0;
    std::string name;
    const RE2 mapping(R"((?m)^[0-9a-f]+-[0-9a-f]+ (.*)\n(?:.*\n)*?Rss: +(\d+) kB\nPss: +(\d+) kB)");
    for (re2::StringPiece rest(smaps); RE2::FindAndConsume(&rest, mapping, &name, &resident, &proportional);)
        bytes += 1024 * (name.find("java_heap") != std::string::npos ? proportional : resident);
    return bytes;
}

double tracked(const std::string& summary, const std::string& category, const std::string& line = "mmap") {
    double kib = 0;
    EXPECT_TRUE(RE2::PartialMatch(
        summary, fmt::format(R"((?s)- +{} \(.*?\({}(?:: reserved=\d+KB, committed)?=(\d+)KB)", category, line), &kib))
        << category << " in " << summary;
    return 1024 * kib;
}

class JvmLedger : public test::OnEachJdk {
protected:
    void check_against_the_jvm(const std::string& collector) const {
        // Tracking counts what is committed, which is resident only if it is touched.
        const test::Outcome outcome = test::run_with_idle_agents(
            shell, fmt::format("{} -XX:+Use{}GC -Xms192m -Xmx192m -XX:+AlwaysPreTouch -XX:NativeMemoryTracking=summary "
                               "Holdings heap direct threads classes mapped report",
                               java, collector));
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
        const MemoryBytes bytes = last_reading(shell / "idle.pgr");
        const std::string summary = read_file(shell / "tracked");
        EXPECT_THAT(bytes.total(), near(kernels_figure(read_file(shell / "smaps")), 0.03));
        EXPECT_THAT(bytes[heap] + bytes[free_heap], near(tracked(summary, "Java Heap"), 0.05));
        EXPECT_THAT(bytes[heap], near(std::stod(read_file(shell / "used")), 0.05));
        EXPECT_THAT(bytes[classes], near(tracked(summary, "Class") + tracked(summary, "Metaspace"), 0.05));
        EXPECT_THAT(bytes[code], near(tracked(summary, "Code"), 0.05));
        EXPECT_THAT(bytes[direct], near(tracked(summary, "Other", "malloc"), 0.05));
        // It counts the four guard pages of each stack, and in some other releases whole stacks. JDK 26 and later
        // count less than the frames alone take.
        const double stacks = tracked(summary, "Thread", "stack") - 200 * 4 * getpagesize();
        EXPECT_LT(bytes[threads], release < 26 ? 1.05 * stacks : 200 * mib / 4);
        EXPECT_GT(bytes[threads], release == 17 || release == 25 ? 0.95 * stacks : 200 * 3000 * 16);
        EXPECT_GT(bytes[mapped], 32 * mib);
    }

    MemoryBytes growth_by(const std::string& kinds) const {
        const auto reading = [&](const std::string& arguments) {
            test::run_with_idle_agents(shell, java + " -XX:+UseSerialGC Holdings " + arguments);
            return last_reading(shell / "idle.pgr");
        };
        const MemoryBytes before = reading("none");
        MemoryBytes growth = reading(kinds);
        for (const auto part : recording::all_memory_parts) growth[part] -= before[part];
        return growth;
    }
};
INSTANTIATE_TEST_SUITE_P(Each, JvmLedger, test::each_jdk(), test::jdk_name);

TEST_P(JvmLedger, AgreesWithTheKernelAndTheJvmUnderG1) { check_against_the_jvm("G1"); }
TEST_P(JvmLedger, AgreesWithTheKernelAndTheJvmUnderSerial) { check_against_the_jvm("Serial"); }
TEST_P(JvmLedger, AgreesWithTheKernelAndTheJvmUnderZgc) { check_against_the_jvm("Z"); }

TEST_P(JvmLedger, CountsALibrarysMemoryAsMallocAndAMappedFileAsMapped) {
    const MemoryBytes growth = growth_by("zlib mapped");
    EXPECT_GT(growth[malloc], 32 * mib);
    EXPECT_THAT(growth[mapped], near(32 * mib, 0.1));
    for (const auto part : {classes, threads, direct, runtime}) EXPECT_LT(growth[part], 2 * mib);
}

// The JVM reserves 64 MiB at a time for them.
TEST_P(JvmLedger, FollowsClassesIntoLaterReservations) {
    test::run_with_idle_agents(shell, java + " -XX:NativeMemoryTracking=summary Holdings more-classes report");
    const std::string summary = read_file(shell / "tracked");
    ASSERT_GT(tracked(summary, "Metaspace"), 70 * mib);
    EXPECT_THAT(last_reading(shell / "idle.pgr")[classes],
                near(tracked(summary, "Class") + tracked(summary, "Metaspace"), 0.05));
}

TEST_P(JvmLedger, TellsBuffersFromTheRuntimesOwnInAJvmThatWasRunning) {
    const test::Outcome outcome = shell.run(fmt::format(R"(set -e
        mkfifo in out; {} -XX:+UseG1GC -Xmx256m Holdings direct wait <in >out &
        exec 3>in; read -r <out
        perfgap record --pid $! --duration 300ms -o late.pgr >&2; exec 3>&-; wait
        perfgap memory late.pgr --format json)",
                                                        java));
    const auto bytes = [report = outcome.json()](const char* name) {
        return test::find_row(report, "memory", "name", name).at("last").get<double>();
    };
    EXPECT_THAT(bytes("direct"), near(48 * mib, 0.01));
    EXPECT_LT(bytes("runtime"), 20 * mib);
    EXPECT_GT(bytes("runtime"), 0);
}

class RubyLedger : public testing::TestWithParam<std::string> {
protected:
    const test::Shell shell;
};
INSTANTIATE_TEST_SUITE_P(Each, RubyLedger, test::each_ruby(), test::ruby_name);

TEST_P(RubyLedger, TellsObjectsFromTheirContents) {
    shell.write("hold.rb", R"(
        $objects = Array.new(500_000) { Object.new }
        $text = 'x' * (32 << 20)
        File.write('smaps', File.read('/proc/self/smaps')))");
    test::run_with_idle_agents(shell, GetParam() + " hold.rb");
    const MemoryBytes bytes = last_reading(shell / "idle.pgr");
    EXPECT_THAT(bytes.total(), near(kernels_figure(read_file(shell / "smaps")), 0.03));
    EXPECT_THAT(bytes[heap], near(500'000 * 40 + mib, 0.1));
    EXPECT_THAT(bytes[malloc], testing::AllOf(testing::Gt(36 * mib), testing::Lt(50 * mib)));
}

// Each worker stays until its ledger has been written with all that it holds.
TEST_P(RubyLedger, CountsThePagesThatWorkersShareOnce) {
    shell.write("workers.rb", R"(
        def data = Array.new(64) { 'x' * (1 << 20) }
        def await_a_reading = 3.times { size = File.size('idle.pgr'); sleep 0.2 while File.size('idle.pgr') == size }
        shared = data
        ready, done = IO.pipe, IO.pipe
        pids = Array.new(3) { fork { own = data; await_a_reading; ready[1].puts; done[0].sysread(1); own.size } }
        3.times { ready[0].gets }
        await_a_reading
        puts [$$, *pids].sum { |pid| File.read("/proc/#{pid}/smaps_rollup")[/^Pss: +(\d+)/, 1].to_i }
        done[1].write('...')
        Process.waitall
        shared.size)");
    const test::Outcome outcome = test::run_with_idle_agents(shell, GetParam() + " workers.rb");
    const auto ledger = profile::memory_ledger(profile::load_processes(shell / "idle.pgr"));
    ASSERT_FALSE(ledger.empty()) << outcome.err;
    EXPECT_THAT(profile::peak_of(ledger).bytes.total(), near(1024 * std::stod(outcome.out), 0.03));
    EXPECT_THAT(shell.run("perfgap memory idle.pgr").out, HasSubstr(": malloc 2"));
}

}  // namespace
}  // namespace perfgap::memory_ledger_test
