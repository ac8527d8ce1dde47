#include <gmock/gmock.h>

#include <iterator>
#include <numeric>
#include <sstream>

#include "e2e/runtimes.h"
#include "profile/load.h"

namespace perfgap::waits_test {
namespace {

using profile::StackId;
using profile::Wait;
using profile::WaitKind;
using testing::HasSubstr;

class RecordedWaits {
protected:
    RecordedWaits(const test::Shell& shell, std::string java) : shell_(shell), java_(std::move(java)) {}

    void record(const std::string& arguments, const std::string& events = "wall") {
        const test::Outcome outcome =
            shell_.run(fmt::format("perfgap record -e {} -o out.pgr -- {} {}", events, java_, arguments));
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
        std::istringstream lines(outcome.out);
        for (std::string step; lines >> step;) lines >> step_seconds[step];
        recorded = profile::load_profile(shell_ / "out.pgr");
        EXPECT_THAT(recorded.warnings, testing::IsEmpty());
    }

    std::string text_of(StackId stack) const {
        std::string text;
        for (; stack != StackId::empty; stack = recorded.node(stack).caller)
            text += recorded.names[recorded.frame(recorded.node(stack).frame).symbol] + ' ';
        return text;
    }
    std::vector<Wait> waits_under(const std::string& method) const {
        std::vector<Wait> found;
        std::ranges::copy_if(recorded.waits, std::back_inserter(found),
                             [&](const Wait& wait) { return text_of(wait.stack).find(method) != std::string::npos; });
        return found;
    }
    Wait longest_under(const std::string& method) const {
        const std::vector<Wait> found = waits_under(method);
        EXPECT_FALSE(found.empty()) << method;
        return found.empty() ? Wait() : std::ranges::max(found, {}, &Wait::seconds);
    }
    std::string name_of(std::optional<profile::ThreadId> thread) const {
        return thread ? recorded.names[recorded.thread(*thread).name] : "nobody";
    }

    // A thread shows as waiting a moment before it has blocked.
    Wait expect_wait(const std::string& step, WaitKind kind, const std::string& thread) {
        const Wait wait = longest_under("Waits.lambda$" + step + '$');
        EXPECT_EQ(wait.kind, kind) << step;
        EXPECT_EQ(name_of(wait.thread), thread) << step;
        EXPECT_EQ(wait.odds_weight, 1) << step;
        EXPECT_FALSE(wait.unfinished) << step;
        EXPECT_THAT(wait.seconds(), testing::AllOf(testing::Gt(0.03), testing::Lt(step_seconds[step]))) << step;
        return wait;
    }
    void expect_waker(const Wait& wait, const std::string& thread, const std::string& method) const {
        EXPECT_EQ(name_of(wait.waker), thread) << text_of(wait.stack);
        EXPECT_THAT(text_of(wait.waker_stack), HasSubstr(method)) << text_of(wait.stack);
    }
    void expect_deadlock() const {
        std::set<profile::ThreadId> stuck;
        for (const Wait& wait : waits_under("Waits.enter Waits.cross")) {
            EXPECT_TRUE(wait.unfinished && wait.kind == WaitKind::lock);
            stuck.insert(wait.thread);
        }
        EXPECT_EQ(stuck.size(), 2);
    }

    profile::Profile recorded;
    std::map<std::string, double> step_seconds;

private:
    const test::Shell& shell_;
    const std::string java_;
};

class Waits : public test::OnEachJdk, protected RecordedWaits {
protected:
    Waits() : RecordedWaits(shell, java) {}
};
INSTANTIATE_TEST_SUITE_P(Each, Waits, test::each_jdk(), test::jdk_name);

TEST_P(Waits, HaveTheirKindsClassesAndWakers) {
    record("Waits platform nap latch lock monitor notified socket accept select child deadlock", "lock,wall");
    EXPECT_FALSE(expect_wait("nap", WaitKind::sleep, "waiter").waker);
    for (const char* step : {"socket", "accept", "select", "child"}) expect_wait(step, WaitKind::io, "waiter");
    const Wait latch = expect_wait("latch", WaitKind::queue, "waiter"),
               lock = expect_wait("lock", WaitKind::lock, "waiter"),
               monitor = expect_wait("monitor", WaitKind::lock, "waiter");
    expect_waker(latch, "main", "Waits.release Waits.latch");
    expect_waker(lock, "main", "Waits.release Waits.lock");
    expect_waker(monitor, "main", "Waits.hold Waits.monitor");
    expect_waker(expect_wait("notified", WaitKind::queue, "waiter"), "main", "Waits.enter");
    EXPECT_EQ(recorded.names[latch.type], "java.util.concurrent.CountDownLatch$Sync");
    EXPECT_EQ(recorded.names[lock.type], "java.util.concurrent.locks.ReentrantLock$NonfairSync");
    EXPECT_EQ(recorded.names[monitor.type], "Waits$Gate");
    expect_deadlock();

    const auto start = std::ranges::find(recorded.thread_starts, latch.thread, &profile::ThreadStart::thread);
    ASSERT_NE(start, recorded.thread_starts.end());
    EXPECT_EQ(name_of(start->starter), "main");
    EXPECT_THAT(text_of(start->starter_stack), HasSubstr("Waits.start Waits.latch"));
}

TEST_P(Waits, KnowTheHolderOfAMonitorInCompiledCode) {
    for (const std::string tier : {"-XX:-TieredCompilation", "-XX:TieredStopAtLevel=1"}) {
        record(tier +
               " -Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Waits::hold Waits platform monitor");
        expect_waker(expect_wait("monitor", WaitKind::lock, "waiter"), "main", "Waits.hold Waits.monitor");
    }
}

TEST_P(Waits, ShareTheirThreadWithCpuSamplesAndLeadToTheThreadThatIsJoined) {
    for (const std::string kind : {"platform", "virtual"}) {
        if (kind == "virtual" && release < 21) continue;
        record("Waits " + kind + " spin", "wall --interval 1ms");
        const Wait sleep = longest_under("Waits.lambda$spin$");
        EXPECT_EQ(longest_under("Thread.join Waits.spin").waker, sleep.thread) << kind;
        EXPECT_GT(std::ranges::count(recorded.samples.at("cpu"), sleep.thread, &profile::Sample::thread), 0) << kind;
        EXPECT_GT(profile::counters_within(recorded, {}).at("run_queue"), 0);
    }
}

TEST_P(Waits, LeaveOutReadsThatDidNotBlock) {
    record("Waits platform cached");
    // The allocator or a page fault may block one now and then.
    EXPECT_LT(waits_under("RandomAccessFile.readFully Waits.cached").size(), 20);
}

TEST_P(Waits, IncludeThoseOfANativeLibrary) {
    record(fmt::format("--enable-native-access=ALL-UNNAMED Habits {}/tests/libhabits.so idle",
                       test::build_dir().string()));
    std::set<WaitKind> kinds;
    for (const Wait& wait : waits_under("Habits.run")) {
        if (wait.seconds() > 0.03) kinds.insert(wait.kind);
    }
    EXPECT_THAT(kinds, testing::IsSupersetOf({WaitKind::sleep, WaitKind::io, WaitKind::queue}));
}

TEST_P(Waits, ShowADeadlockInAJvmThatIsKilled) {
    shell.run(fmt::format(R"(
        perfgap record -e wall -o out.pgr -- sh -c 'echo $$ >pid; exec {} Waits platform deadlock hang' >log &
        for i in $(seq 100); do sleep 0.5; perfgap top out.pgr --limit 0 | grep -q Waits.hang && break; done
        kill -9 $(cat pid); wait)",
                          java));
    recorded = profile::load_profile(shell / "out.pgr");
    expect_deadlock();
}

TEST_P(Waits, OfVirtualThreadsAreEachTheirOwn) {
    if (release < 24) GTEST_SKIP() << "needs JDK 24";
    record("Waits virtual nap latch lock monitor notified socket accept child deadlock", "lock,wall");
    const std::map<std::string, WaitKind> kinds{{"nap", WaitKind::sleep},      {"latch", WaitKind::queue},
                                                {"lock", WaitKind::lock},      {"monitor", WaitKind::lock},
                                                {"notified", WaitKind::queue}, {"socket", WaitKind::io},
                                                {"accept", WaitKind::io},      {"child", WaitKind::io}};
    std::set<profile::ThreadId> threads;
    for (const auto& [step, kind] : kinds) threads.insert(expect_wait(step, kind, "(virtual threads)").thread);
    EXPECT_EQ(threads.size(), kinds.size());
    EXPECT_EQ(name_of(longest_under("Waits.lambda$lock$").waker), "main");
    EXPECT_EQ(recorded.names[longest_under("Waits.lambda$monitor$").type], "Waits$Gate");
    expect_deadlock();
}

TEST_P(Waits, OfACrowdOfVirtualThreadsAreThinnedWithoutBias) {
    if (release < 21) GTEST_SKIP() << "needs JDK 21";
    record("Waits virtual crowd");
    double threads = 0, taken = 0;
    for (const Wait& wait : waits_under("CountDownLatch.await Waits.lambda$crowd$")) {
        threads += wait.odds_weight;
        ++taken;
    }
    EXPECT_NEAR(threads, 20'000, 1'500);  // over five standard errors
    EXPECT_LT(taken, 8'000);
}

TEST_P(Waits, OfIdleThreadsAreLeftOutUnlessAskedFor) {
    record("Bystanders");
    const auto methods_in = [&](const std::string& options) {
        return shell.run("perfgap top out.pgr --by own --limit 0 --format json " + options).json();
    };
    const auto seconds_of = [](const nlohmann::json& top, const std::string& method) {
        for (const auto& row : top["tables"]["rows"]) {
            if (row["name"] == "Bystanders." + method) return row["self_seconds"].get<double>();
        }
        return 0.0;
    };
    const nlohmann::json shown = methods_in(""), all = methods_in("--idle");
    for (const char* held : {"heldByPool", "heldBySleep", "heldByExecutor", "heldByWorkers", "heldInOwnThread"}) {
        EXPECT_GT(seconds_of(shown, held), 0.5) << held;
        EXPECT_EQ(seconds_of(shown, held), seconds_of(all, held)) << held;
    }
    // What is left of these is the time in which they ran, or waited for a class.
    for (const char* idle : {"idleWorker", "idleTimer", "idleAcceptor", "idleSelector", "idleForever"})
        EXPECT_LT(seconds_of(shown, idle), seconds_of(all, idle) / 2) << idle;
    EXPECT_NEAR(shown["summary"]["seconds"].get<double>() + shown["summary"]["idle_seconds"].get<double>(),
                all["summary"]["seconds"].get<double>(), 0.01);
    EXPECT_THAT(shell.run("perfgap top out.pgr --by thread").out,
                testing::AllOf(testing::Not(HasSubstr("Timer-0")), HasSubstr("Idle threads are left out: ")));
    EXPECT_THAT(shell.run("cp out.pgr b.pgr; perfgap diff out.pgr b.pgr").out, HasSubstr("in B; --idle shows them"));
}

TEST_P(Waits, ComeWithEachPauseThatTheJvmLogs) {
    const std::map<std::string, std::string> usual_causes{{"G1", "G1 Evacuation Pause"},
                                                          {"Parallel", "Allocation Failure"},
                                                          {"Serial", "Allocation Failure"},
                                                          {"Z", "System.gc()"}};
    for (const auto& [collector, usual_cause] : usual_causes) {
        SCOPED_TRACE(collector);
        record("-Xmx64m -XX:+Use" + collector +
                   "GC -Xlog:safepoint:file=log::filecount=0 Waits platform litter collect dump",
               "cpu");
        std::map<std::string, profile::Pause> by_cause;
        double paused = 0;
        for (const profile::Pause& pause : recorded.pauses) {
            by_cause[recorded.names[pause.cause]] = pause;
            paused += pause.seconds();
        }
        EXPECT_TRUE(by_cause[usual_cause].is_collection);
        EXPECT_EQ(name_of(by_cause["System.gc()"].thread), "main");
        EXPECT_THAT(text_of(by_cause["System.gc()"].stack), HasSubstr("System.gc Waits.collect"));
        EXPECT_TRUE(by_cause.contains("ThreadDump") || by_cause.contains("safepoint"));

        // Some may come after the recording's end.
        const size_t count = recorded.pauses.size();
        std::istringstream log(shell.run(fmt::format(R"(grep -oP 'Total: \K\d+' log | head -{}; echo 0)", count)).out);
        const std::vector<double> logged(std::istream_iterator<double>(log), {});
        ASSERT_EQ(logged.size(), count + 1);
        EXPECT_LE(paused, std::reduce(logged.begin(), logged.end()) / 1e9 * 1.0001);
        EXPECT_GT(paused, 0);
        EXPECT_LE(std::stoul(shell.run("grep -c Total: log").out), count + 4);
    }
}

TEST_P(Waits, PausesAreAlsoInALaunchThatIsOnlyTimed) {
    for (const std::string flag : {"-XX:+UsePerfData", "-XX:-UsePerfData"}) {
        test::run_with_idle_agents(shell, java + ' ' + flag + " Waits platform collect");
        recorded = profile::load_processes(shell / "idle.pgr");
        const auto pause =
            std::ranges::find(recorded.pauses, recorded.names.intern("System.gc()"), &profile::Pause::cause);
        ASSERT_NE(pause, recorded.pauses.end()) << flag;
        EXPECT_GE(recorded.processes.at(0).counters.back().totals.at("gc_pause_max"), pause->seconds());
    }
}

class OpenJ9Waits : public testing::Test, protected RecordedWaits {
protected:
    OpenJ9Waits() : RecordedWaits(shell, "$PERFGAP_OPENJ9_HOME/bin/java -Xshareclasses:none") {}
    void SetUp() override {
        if (test::paths_in("PERFGAP_OPENJ9_HOME").empty()) GTEST_SKIP() << "PERFGAP_OPENJ9_HOME names no OpenJ9";
    }

    const test::Shell shell;
};

TEST_F(OpenJ9Waits, HaveTheirKindsAndWakers) {
    record("Waits platform nap latch lock monitor notified socket accept select child collect deadlock");
    EXPECT_FALSE(expect_wait("nap", WaitKind::sleep, "waiter").waker);
    for (const char* step : {"socket", "accept", "select", "child"}) expect_wait(step, WaitKind::io, "waiter");
    expect_waker(expect_wait("latch", WaitKind::queue, "waiter"), "main", "Waits.release Waits.latch");
    expect_waker(expect_wait("lock", WaitKind::lock, "waiter"), "main", "Waits.release Waits.lock");
    expect_waker(expect_wait("notified", WaitKind::queue, "waiter"), "main", "Waits.enter");
    const Wait monitor = expect_wait("monitor", WaitKind::lock, "waiter");
    expect_waker(monitor, "main", "Waits.hold Waits.monitor");
    EXPECT_EQ(recorded.names[monitor.type], "Waits$Gate");
    expect_deadlock();
    const auto asked = std::ranges::find(recorded.pauses, recorded.names.intern("System.gc()"), &profile::Pause::cause);
    ASSERT_NE(asked, recorded.pauses.end());
    EXPECT_THAT(text_of(asked->stack), HasSubstr("System.gc Waits.collect"));
}

TEST_F(OpenJ9Waits, KnowTheHolderOfAMonitorInCompiledCode) {
    for (const std::string level : {"cold", "hot"}) {
        record("'-Xjit:{Waits.hold*}(count=0,optLevel=" + level + ")' Waits platform monitor");
        expect_waker(expect_wait("monitor", WaitKind::lock, "waiter"), "main", "Waits.hold Waits.monitor");
    }
}

TEST(AttachByName, FindsOneJvmAndListsSeveral) {
    const test::Shell shell;
    const test::Outcome outcome = shell.run(R"(
        jar --create --file shop$$.jar --main-class Waits -C $CLASSPATH Waits.class -C $CLASSPATH 'Waits$Action.class' \
            -C $CLASSPATH 'Waits$Gate.class'
        start() { java -jar shop$$.jar platform hang >$1 & jvms+=" $!"; until grep -qs ready $1; do sleep 0.1; done; }
        trap 'kill $jvms' EXIT
        start first
        perfgap record --pid shop$$ --duration 1s -e wall -o out.pgr && perfgap top out.pgr --limit 0
        perfgap record --pid absent$$ -o none.pgr
        start second
        perfgap record --pid shop$$.jar -o none.pgr)");
    EXPECT_THAT(outcome.out, HasSubstr("Waits.hang"));
    EXPECT_THAT(outcome.err, testing::ContainsRegex("no JVM has 'absent[0-9]+' as its main class or jar.*shop"));
    EXPECT_THAT(outcome.err, HasSubstr("2 JVMs run 'shop"));
}

}  // namespace
}  // namespace perfgap::waits_test
