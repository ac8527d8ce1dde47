// A recorded program behaves as it does alone, whatever its native libraries do with signals, stacks and threads.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::host_test {
namespace {

using nlohmann::json;
using test::find_row;
using test::Outcome;
using testing::HasSubstr;

// Commands see the libraries of tests/native as $habits and $tripwire.
class HostShell : public test::Shell {
public:
    Outcome succeed(const std::string& script) const {
        const Outcome outcome =
            run(fmt::format("set -e; habits='{0}/tests/libhabits.so' tripwire='{0}/tests/libtripwire.so' "
                            "programs='{1}/tests/ruby'\n{2}",
                            test::build_dir().string(), test::source_dir().string(), script));
        EXPECT_EQ(outcome.exit_code, 0) << script << '\n' << outcome.out << outcome.err;
        return outcome;
    }

    json top(const std::string& options = "") const {
        return succeed("perfgap top --format json --limit 0 out.pgr " + options).json();
    }

    // Runs the steps while a JVM waits for lines on descriptor 3, as $jvm, and then waits for its end.
    void with_running_jvm(const std::string& arguments, const std::string& steps) const {
        succeed("mkfifo input; java " + arguments + R"sh( <input >log 2>&1 & jvm=$!
            trap 'kill -KILL $jvm 2>/dev/null || true; cat log' EXIT; exec 3>input
            await() { for i in $(seq 1200); do "$@" && return; kill -0 $jvm; sleep 0.05; done; false; }
            is_ready() { [[ $(grep -cs ready log) == $1 ]]; }
            has_begun() { perfgap top "$1" 2>/dev/null | grep -q "$2"; }
            await is_ready 1
            )sh" +
                steps + "\nwait $jvm");
    }
};

// With the program that runs the habits.
class Host : public testing::TestWithParam<std::string> {
protected:
    Outcome record(const std::string& steps, const std::string& before = "",
                   const std::string& interval = "1ms") const {
        const Outcome outcome =
            shell.succeed("perfgap record --interval " + interval + " -o out.pgr -- timeout -s KILL 100 env " + before +
                          ' ' + GetParam() + " \"$habits\" " + steps);
        EXPECT_EQ(outcome.out, "done\n");
        return outcome;
    }

    HostShell shell;
};

INSTANTIATE_TEST_SUITE_P(Each, Host, testing::Values("java Habits", "ruby \"$programs/habits.rb\""),
                         [](const auto& program) { return program.param.substr(0, 4); });

double cpu_of(const json& report, const std::string& name) {
    return find_row(report, "rows", "name", name)["self_seconds"];
}

TEST_P(Host, KeepsTheHandlersThatItInstallsAndResets) {
    record("spin handlers reset once vfork handlers");
    EXPECT_GT(cpu_of(shell.top("--by module"), "libhabits.so"), 0);
}

TEST_P(Host, KeepsTheHandlersThatItHadBefore) { record("spin handlers", "LD_PRELOAD=\"$habits\""); }

TEST_P(Host, GetsItsHandlerBackAfterASystemCallOfItsOwn) { record("system-call handlers"); }

TEST_P(Host, FindsNothingPendingAfterBlockingSignalsAndThatTimeIsARow) {
    const Outcome outcome = record("spin block handlers spin");
    EXPECT_THAT(outcome.err, HasSubstr("while they blocked SIGURG or SIGTRAP"));
    EXPECT_GT(cpu_of(shell.top(), "[unsampled]"), 0.2);
}

TEST_P(Host, SurvivesOnSmallStacks) { record("spin small-thread coroutine"); }

TEST_P(Host, BecomesAnotherProgram) { record("spin exec", "", "100us"); }

TEST_P(Host, NeverAllocatesLocksOrEntersTheLoaderInAHandler) {
    record("spin libraries spin", "MALLOC_ARENA_MAX=1 LD_PRELOAD=\"$tripwire\"", "100us");
    EXPECT_GT(cpu_of(shell.top("--by module"), "libc.so.6"), 0);
}

TEST(HostJvm, KeepsHandlersThatItInstallsBetweenAndDuringRecordings) {
    HostShell().with_running_jvm("Habits \"$habits\" wait handlers wait handlers reset handlers wait", R"(
        perfgap record --pid $jvm --duration 0.3s --interval 1ms -o first.pgr
        echo >&3; await is_ready 2
        perfgap record --pid $jvm --duration 10m --interval 1ms -o second.pgr & recorder=$!
        await has_begun second.pgr Habits.spin; sleep 0.3
        echo >&3; await is_ready 3
        kill -TERM $recorder; wait $recorder || true
        perfgap top second.pgr --by module | grep libhabits.so
        echo >&3)");
}

// As when perfgap is upgraded, or must hand its agent into a container.
TEST(HostJvm, IsRecordedByOneCopyOfTheAgentAfterAnother) {
    HostShell().with_running_jvm("Habits \"$habits\" handlers wait handlers block reset handlers", R"sh(
        mkdir -p copy/bin; from=$(dirname "$(command -v perfgap)")/..; cp "$from/bin/perfgap" copy/bin; cp -r "$from/lib" copy
        for program in perfgap copy/bin/perfgap perfgap; do
            $program record --pid $jvm --duration 0.7s --interval 1ms -o out.pgr
            perfgap top out.pgr --limit 0 | grep Habits.spin
        done
        echo >&3)sh");
}

void expect_whole_and_present_names(const HostShell& shell) {
    const json threads = shell.top("--by thread");
    for (const char* name : {"http-nio-8080-exec-1", "a name from another thread"}) EXPECT_GT(cpu_of(threads, name), 0);
    const auto samples = [&](const std::string& thread, const std::string& method) {
        const json report = shell.top("--thread " + thread);
        return std::ranges::count_if(report["tables"]["rows"], [&](const json& row) { return row["name"] == method; });
    };
    EXPECT_EQ(samples("reading", "Renamed.read"), 1);
    EXPECT_EQ(samples("reading", "Renamed.write"), 0);
    EXPECT_EQ(samples("writing", "Renamed.write"), 1);
    EXPECT_EQ(samples("writing", "Renamed.read"), 0);
    EXPECT_EQ(samples("'soon replaced'", "Habits.spin"), 0);
}

TEST(HostJvm, ShowsWholeAndPresentNamesOfThreads) {
    const HostShell shell;
    shell.succeed("echo | perfgap record --interval 1ms -o out.pgr -- java Renamed");
    expect_whole_and_present_names(shell);
}

TEST(HostJvm, ShowsThemForThreadsThatStartedBeforeTheAgent) {
    const HostShell shell;
    shell.with_running_jvm("Renamed", R"(
        perfgap record --pid $jvm --duration 10m --interval 1ms -o out.pgr & recorder=$!
        await has_begun out.pgr perfgap
        echo >&3; wait $recorder)");
    expect_whole_and_present_names(shell);
}

TEST(HostJvm, KeepsHalfOfItsPendingSignals) {
    const Outcome outcome = HostShell().succeed(R"(
        mkfifo input; ulimit -i 8
        perfgap record -o out.pgr -- sh -c 'echo $$ >pid; exec java Habits none spin wait' <input >log & exec 3>input
        for i in $(seq 1200); do grep -qs ready log && break; sleep 0.05; done
        grep -cs ^ID /proc/$(cat pid)/timers || true; echo >&3; wait $!)");
    EXPECT_LE(std::atoi(outcome.out.c_str()), 4);
    EXPECT_THAT(outcome.err, HasSubstr("ulimit -i"));
}

TEST(HostRuby, RecoversFromRunningOutOfMemory) {
    const HostShell shell;
    shell.write("exhaust.rb", R"(
        kept = Array.new(10_000)
        begin
          kept.each_index { |i| kept[i] = 'x' * 100_000 }
        rescue NoMemoryError
          kept.fill(nil, 0, 20)
          GC.start
        end
        File.open('/dev/zero') { |zeros| buffer = +''; 200_000.times { zeros.sysread(4096, buffer) } })");
    shell.succeed("perfgap record --interval 1ms -o out.pgr -- sh -c 'ulimit -v 200000; ruby exhaust.rb'");
}

TEST(HostRuby, FitsUnderALimitOfAddressSpaceThatLeavesLittleRoom) {
    const HostShell shell;
    shell.write("fill.rb",
                R"(Array.new(200) { 'x' * 1_000_000 }; puts File.read('/proc/self/status')[/VmPeak:\s*(\d+)/, 1])");
    shell.succeed(R"sh(limit=$(($(ruby fill.rb) + 30000))
        perfgap record -e cpu,alloc -o out.pgr -- sh -c "ulimit -v $limit; ruby fill.rb")sh");
    EXPECT_GT(shell.top()["summary"]["samples"], 0);
}

}  // namespace
}  // namespace perfgap::host_test
