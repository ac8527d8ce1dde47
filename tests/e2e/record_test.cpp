#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <functional>
#include <future>
#include <sstream>
#include <thread>

#include "e2e/runtimes.h"
#include "os/agent.h"
#include "profile/load.h"
#include "support/shell.h"

namespace perfgap::profile {
namespace {

using test::Outcome;
using test::Shell;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Recorded {
    Outcome outcome;
    Profile profile;

    // What the workload measured itself.
    double truth(const std::string& name) const {
        std::istringstream lines(outcome.out);
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with(name + ' ')) return std::stod(line.substr(name.size()));
        }
        throw std::runtime_error("no " + name + " in: " + outcome.out + outcome.err);
    }

    const Frame* find_frame(const Sample& sample, std::string_view symbol) const {
        for (StackId at = sample.stack; at != StackId::empty; at = profile.node(at).caller) {
            const Frame& frame = profile.frame(profile.node(at).frame);
            if (profile.names[frame.symbol] == symbol) return &frame;
        }
        return nullptr;
    }

    double seconds_where(const std::function<bool(const Sample&)>& wanted) const {
        double sum = 0;
        if (!profile.samples.contains("cpu")) return sum;
        for (const Sample& sample : profile.samples.at("cpu")) sum += wanted(sample) ? sample.weight : 0;
        return sum;
    }

    // Of the samples whose stack holds all the symbols.
    double seconds(const std::vector<std::string>& symbols = {}, std::string_view module = "") const {
        return seconds_where([&](const Sample& sample) {
            return (module.empty() || profile.names[sample.module] == module) &&
                   std::ranges::all_of(symbols, [&](const auto& symbol) { return find_frame(sample, symbol); });
        });
    }

    double counter(const std::string& name) const { return counters_within(profile, {}).at(name); }
};

Recorded run_recording(const Shell& shell, const std::string& script) {
    Outcome outcome = shell.run(script);
    return {std::move(outcome), load_profile(shell / "out.pgr")};
}

Recorded record(const std::string& command) {
    return run_recording(Shell(), "perfgap record --interval 1ms -o out.pgr -- " + command);
}

// The start of a script whose JVMs record to out.pgr.
std::string injected(const Shell& shell, os::AgentSettings settings) {
    settings.recording = shell / "out.pgr";
    os::Environment environment;
    os::inject_agent(settings, environment);
    shell.write("options", environment.at("JAVA_TOOL_OPTIONS"));
    return "export JAVA_TOOL_OPTIONS=$(cat options); ";
}

// As in a container. The filter stays with the thread that it is set on, and that thread's children.
Recorded record_without_perf_events(const std::string& command) {
    const auto run = [&] {
        std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
        const sock_fprog program{filter.size(), filter.data()};
        EXPECT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        EXPECT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
        return record(command);
    };
    return std::async(std::launch::async, run).get();
}

void expect_weights_add_up(const Recorded& run, double tolerance) {
    const double program = run.counter("cpu") - run.counter("profiler_cpu");
    const double sampled = run.seconds_where([&](const Sample& sample) {
        return run.profile.thread(sample.thread).role != ThreadRole::profiler &&
               run.find_frame(sample, "[unsampled]") == nullptr;
    });
    EXPECT_NEAR(sampled, program, tolerance * program);
}

// Each running thread may be ahead of its samples, or behind, by an interval and a tick.
void expect_total_is_the_process_time(const Recorded& run) {
    EXPECT_NEAR(run.seconds(), run.counter("cpu"), 0.05 + 0.05 * run.counter("cpu"));
}

void expect_kernel_time_is_kept(const Recorded& run) {
    EXPECT_NEAR(run.seconds({"Sampled.readZeros"}), run.truth("readZeros"), 0.15);
    EXPECT_NEAR(run.seconds({"Sampled.compute"}), run.truth("compute"), 0.15);
    EXPECT_GT(run.seconds({"Sampled.main", "Sampled.readZeros"}, modules::kernel), 0.6 * run.truth("readZeros"));
    EXPECT_LT(run.seconds({"Sampled.compute"}, modules::kernel), 0.2 * run.truth("compute"));
    expect_weights_add_up(run, 0.15);
}

TEST(Record, ChargesEachKindOfCodeWithItsTimeAndItsWholeStack) {
    // With -Xbatch the program waits for its compilations, however long the compiler waits for a CPU.
    const Recorded run = record("java -Xbatch -XX:CompileCommand=exclude,Sampled::interpret Sampled phases");
    EXPECT_THAT(run.profile.warnings, IsEmpty());
    for (const std::string phase : {"compute", "interpret", "checksum", "dispatch"}) {
        EXPECT_NEAR(run.seconds({"Sampled.main", "Sampled." + phase}), run.truth(phase), 0.08) << phase;
    }
    EXPECT_GT(run.seconds({"Sampled.interpret"}, modules::interpreter), 0.35);
    EXPECT_GT(run.seconds({"Sampled.checksum"}, modules::stubs), 0.3);
    EXPECT_GT(run.seconds({"Sampled.compute"}, modules::compiled), 0.3);
    EXPECT_GT(run.seconds({}, modules::compiler), 0);
    EXPECT_LT(run.seconds({"[unknown Java]"}), 0.05 * run.seconds());
    expect_weights_add_up(run, 0.08);

    const double inlined = run.seconds_where([&](const Sample& sample) {
        const Frame* frame = run.find_frame(sample, "Sampled.mix");
        return frame != nullptr && frame->kind == FrameKind::inlined && frame->tier > 0 && frame->line > 0;
    });
    EXPECT_GT(inlined, 0.1);
    const double in_mapped_code = run.seconds_where([&](const Sample& sample) {
        return std::ranges::any_of(run.profile.code, [&](const CodeRange& code) {
            return sample.address - code.address < code.size && code.tier > 0 &&
                   run.find_frame(sample, run.profile.names[code.symbol]) != nullptr;
        });
    });
    EXPECT_GT(in_mapped_code, 0.9 * run.seconds({}, modules::compiled));
}

// That nearly all time in `symbol` has `callers` too.
void expect_whole_stacks(const Recorded& run, const std::string& symbol, std::vector<std::string> callers) {
    const double seconds = run.seconds({symbol});
    callers.push_back(symbol);
    EXPECT_GT(seconds, 0.1) << symbol << run.outcome.err;
    EXPECT_GT(run.seconds(callers), 0.97 * seconds) << symbol;
}

TEST(Record, WalksThroughCallsFromTheVmAndDeoptimisedFrames) {
    const Recorded run = record("java -Xbatch '-XX:CompileCommand=dontinline,*Guest::visit' Stacks awkward");
    expect_whole_stacks(run, "Stacks$SlowToStart.<clinit>", {"Stacks.main", "JavaCalls::call_helper"});
    expect_whole_stacks(run, "Stacks$Newcomer.visit", {"Stacks.main", "Stacks.invite"});
    expect_whole_stacks(run, "Stacks.callShortMethods", {"Stacks.main"});
    const double below_compiled_caller = run.seconds_where([&](const Sample& sample) {
        const Frame* caller = run.find_frame(sample, "Stacks.invite");
        return run.find_frame(sample, "Stacks$Newcomer.visit") && caller && caller->tier > 0 && caller->line > 0;
    });
    EXPECT_GT(below_compiled_caller, 0.1);
    EXPECT_LT(run.seconds({"[unknown Java]"}), 0.02 * run.seconds());
}

class JdkStacks : public test::OnEachJdk {
protected:
    // With tests/native/disguise.cpp, which must come before the agent.
    Recorded record_disguised(const std::string& option, const std::string& program) const {
        const std::string disguise = (test::build_dir() / "tests/libdisguise.so").string() + option;
        return run_recording(shell, injected(shell, {.interval_seconds = 0.001}) +
                                        fmt::format(R"(JAVA_TOOL_OPTIONS="'-agentpath:{}' $JAVA_TOOL_OPTIONS" {} {})",
                                                    disguise, java, program));
    }

    static void expect_parked_frames(const Recorded& run) {
        expect_whole_stacks(run, "Stacks.afterResuming", {"java.lang.VirtualThread.run", "Stacks.onVirtualThread"});
        EXPECT_THAT(run.profile.warnings, Not(Contains(HasSubstr("callers"))));
    }
};
INSTANTIATE_TEST_SUITE_P(Each, JdkStacks, test::each_jdk(), test::jdk_name);

TEST_P(JdkStacks, HaveTheFramesThatAVirtualThreadLeftOnTheHeap) {
    if (release < 21) GTEST_SKIP() << "needs JDK 21";
    expect_parked_frames(record(java + " Stacks virtual"));
}

TEST_P(JdkStacks, AreReadWhateverTheVersionNumber) {
    if (release < 21) GTEST_SKIP() << "needs JDK 21";
    expect_parked_frames(record_disguised("", "Stacks virtual"));
}

// JDK 20 changed the coding of compiled frames' scopes, so in disguise an older one has a change that no table shows.
TEST_P(JdkStacks, ComeFromTheJvmOnceMostAreLost) {
    if (release >= 20) GTEST_SKIP() << "needs a JDK before 20";
    const Recorded run = record_disguised("", "-Xbatch Sampled phases");
    EXPECT_THAT(run.profile.warnings, Contains(HasSubstr("cannot read this JVM's frames")));
    EXPECT_NEAR(run.seconds({"Sampled.main", "Sampled.dispatch"}), run.truth("dispatch"), 0.08);
}

TEST_P(JdkStacks, ComeFromTheJvmIfATableLacksAFieldAndShowWhereCallersAreLost) {
    const bool is_virtual = release >= 21;
    const Recorded run = record_disguised("=_scopes_pcs_offset", is_virtual ? "Stacks virtual" : "Stacks awkward");
    EXPECT_THAT(run.profile.warnings, Contains(HasSubstr("cannot read this JVM's frames")));
    if (is_virtual) expect_whole_stacks(run, "Stacks.afterResuming", {"[unknown Java]"});
    if (!is_virtual) expect_whole_stacks(run, "Stacks$Newcomer.visit", {"Stacks.main"});
}

// Under JNI checks there is no guard against faults, so the agent does not read frames itself.
TEST(Record, FallsBackOnAsyncGetCallTrace) {
    const Recorded run = record("java -Xcheck:jni Sampled phases");
    EXPECT_THAT(run.profile.warnings, Contains(HasSubstr("AsyncGetCallTrace")));
    for (const std::string phase : {"compute", "checksum", "dispatch"}) {
        EXPECT_NEAR(run.seconds({"Sampled.main", "Sampled." + phase}), run.truth(phase), 0.08) << phase;
    }
}

TEST(Record, KeepsDeepStacksAndMarksThoseItCuts) {
    const Recorded run = record("java -Xss8m Sampled deep");
    EXPECT_GT(run.seconds({"Sampled.shallowEnough", "Sampled.main"}), 0.1);
    EXPECT_GT(run.seconds({"Sampled.tooDeep", "[truncated]"}), 0.1);
    EXPECT_EQ(run.seconds({"Sampled.shallowEnough", "[truncated]"}), 0);
    EXPECT_THAT(run.profile.warnings, IsEmpty());
}

TEST(Record, SamplesThreadsThatLiveShorterThanTheInterval) {
    const Recorded run = run_recording(Shell(), "perfgap record -o out.pgr -- java Sampled threads");
    const double named = run.seconds_where([&](const Sample& sample) {
        return run.profile.names[run.profile.thread(sample.thread).name].starts_with("short-lived worker ");
    });
    // About 120 samples are expected, and a busy scheduler can keep short threads away from the ticks.
    EXPECT_GT(named, 0.25 * run.truth("compute"));
    EXPECT_LT(named, 2 * run.truth("compute"));
}

TEST(Record, CoversAllTimeOfNativeThreadsThatAreShortOrBlockSignals) {
    const std::string habits = "java Habits '" + (test::build_dir() / "tests/libhabits.so").string() + "' ";
    const Recorded brief = record(habits + "short-threads");
    expect_total_is_the_process_time(brief);
    EXPECT_GT(brief.seconds({"(anonymous namespace)::compute", "(anonymous namespace)::spin"}), 0);
    expect_total_is_the_process_time(record_without_perf_events(habits + "spin block spin"));
}

TEST(Record, KeepsKernelTime) { expect_kernel_time_is_kept(record("java Sampled kernel")); }

TEST(Record, KeepsKernelTimeWithoutPerfEvents) {
    expect_kernel_time_is_kept(record_without_perf_events("java Sampled kernel"));
}

TEST(Record, KeepsKernelTimeWithoutPrivileges) {
    if (geteuid() != 0) GTEST_SKIP() << "the other tests already run without privileges";
    expect_kernel_time_is_kept(record("setpriv --bounding-set=-all --inh-caps=-all java Sampled kernel"));
}

TEST(Record, CountsWithoutSampling) {
    const Shell shell;
    const Recorded run = run_recording(shell, injected(shell, {.sampling = os::Sampling::off}) +
                                                  "java -XX:+UseSerialGC -Xmx256m -XX:+PerfDisableSharedMem "
                                                  "-XX:ActiveProcessorCount=3 Sampled allocate");
    EXPECT_THAT(run.profile.samples, IsEmpty());
    EXPECT_THAT(run.profile.code, IsEmpty());
    EXPECT_NEAR(run.counter("allocated"), run.truth("allocated"), 0.005 * run.truth("allocated"));
    EXPECT_NEAR(run.counter("collections"), run.truth("collections"), 1);
    for (const char* name : {"gc_time", "compile_cpu", "compilations"}) EXPECT_GT(run.counter(name), 0) << name;
    EXPECT_LT(run.counter("compile_cpu"), run.counter("cpu"));

    const Process& process = run.profile.processes.at(0);
    EXPECT_TRUE(process.ended_cleanly);
    EXPECT_EQ(process.name, "Sampled");
    EXPECT_THAT(process.runtime.name, HasSubstr("VM"));
    EXPECT_EQ(process.runtime.collector, "Serial");
    EXPECT_EQ(process.runtime.processors, 3);
    EXPECT_EQ(process.runtime.flags.at("MaxHeapSize"), "268435456");
}

TEST(Record, ChargesCollectionsToTheCollector) {
    for (const std::string collector : {"Serial", "G1"}) {
        const Recorded run = record("java -XX:+Use" + collector + "GC -Xmx128m Sampled allocate");
        EXPECT_EQ(run.profile.processes.at(0).runtime.collector, collector);
        EXPECT_GT(run.seconds({}, modules::gc), 0.1 * run.seconds()) << collector;
    }
}

TEST(Record, ShowsTheSameFlagsInEveryModeAndLaunch) {
    const Shell shell;
    const Recorded off = run_recording(shell, injected(shell, {.sampling = os::Sampling::off}) + "java Sampled 0");
    EXPECT_GT(off.profile.processes.at(0).runtime.flags.size(), 300);
    EXPECT_EQ(off.profile.processes.at(0).runtime, record("java Sampled 0").profile.processes.at(0).runtime);
}

TEST(Record, HoldsNoSecretsAndIsPrivate) {
    const Shell shell;
    const Outcome outcome = shell.run(
        "TOKEN=hunter2 JAVA_TOOL_OPTIONS=-Dkey=hunter2 perfgap record -o out.pgr -- java -Dpassword=hunter2 "
        "'-XX:OnError=echo hunter2' -XX:HeapDumpPath=hunter2 Sampled 0 hunter2 && stat -c %a out.pgr");
    EXPECT_EQ(outcome.out, "600\n");
    EXPECT_THAT(read_file(shell / "out.pgr"), testing::AllOf(HasSubstr("Sampled"), Not(HasSubstr("hunter2"))));
}

TEST(Record, AddsNothingToTheProgramsOutputEvenUnderJniChecks) {
    EXPECT_EQ(record("java -Xcheck:jni Sampled spin 0").outcome.out, "ready\n");
}

TEST(Record, FollowsScriptsAndPassesOnTheExitCode) {
    const Shell shell;
    const Outcome outcome = shell.run(
        "mkdir 'a b,c=d' && perfgap record -o 'a b,c=d/it'\\''s \"%41\"' -- "
        "sh -c 'cd /; java Sampled spin 0 & java Sampled spin 0; wait; java Sampled 7'");
    EXPECT_EQ(outcome.exit_code, 7);
    EXPECT_THAT(outcome.err, HasSubstr("Recorded 3 JVMs"));
    EXPECT_THAT(load_profile(shell / "a b,c=d/it's \"%41\"").warnings, IsEmpty());
}

TEST(Record, WorksWhereverItIsInstalled) {
    for (const std::string folder : {"my tools", "v=1"}) {
        const Shell shell;
        const Outcome outcome =
            shell.run("to='" + folder + "'; from=$(dirname \"$(command -v perfgap)\")/..; mkdir -p \"$to/bin\"; " +
                      R"(cp "$from/bin/perfgap" "$to/bin"; cp -r "$from/lib" "$to"; XDG_CACHE_HOME=$PWD/cache )" +
                      R"("$to/bin/perfgap" record -o outer.pgr -- perfgap record -o inner.pgr -- java Sampled 0; )" +
                      R"(XDG_CACHE_HOME=$PWD/cache "$to/bin/perfgap" record -o own.pgr -- java Sampled 0)");
        EXPECT_EQ(load_profile(shell / "own.pgr").processes.size(), 1) << outcome.err;
        EXPECT_EQ(load_profile(shell / "inner.pgr").processes.size(), 1) << outcome.err;
        EXPECT_THAT(load_profile(shell / "outer.pgr").processes, IsEmpty());
    }
}

constexpr const char* wait_until_ready = "for i in $(seq 600); do grep -qs ready log && break; sleep 0.1; done; ";

TEST(Record, IsReadableAfterAKill) {
    const Shell shell;
    const Recorded run = run_recording(shell, injected(shell, {}) + "java Sampled spin 60 >log & " + wait_until_ready +
                                                  "sleep 1; kill -KILL $!; wait");
    EXPECT_FALSE(run.profile.processes.at(0).ended_cleanly);
    EXPECT_THAT(run.profile.warnings, Contains(HasSubstr("killed")));
    EXPECT_GT(run.seconds({"Sampled.compute"}), 0.1);
}

TEST(Record, FinishesTheFileWhenInterrupted) {
    const Recorded run =
        run_recording(Shell(), std::string("set -m; perfgap record -o out.pgr -- env --default-signal=INT java Sampled "
                                           "spin 60 >log & ") +
                                   wait_until_ready + "kill -INT -- -$!; wait $!");
    EXPECT_EQ(run.outcome.exit_code, 130);
    EXPECT_THAT(run.outcome.err, HasSubstr("Recorded 1 JVM"));
    EXPECT_TRUE(run.profile.processes.at(0).ended_cleanly);
}

TEST(Record, SamplesOnlyOnceSwitchedOn) {
    const Shell shell;
    const std::string script = injected(shell, {.sampling = os::Sampling::paused}) + "java Sampled spin 1.5 >log";
    auto finished = std::async(std::launch::async, [&] { return run_recording(shell, script); });
    shell.run(wait_until_ready);
    const int64_t switched = std::chrono::steady_clock::now().time_since_epoch().count();
    os::set_sampling(shell / "out.pgr", true);
    const Recorded run = finished.get();
    EXPECT_EQ(run.seconds_where([&](const Sample& sample) { return sample.time < switched; }), 0);
    EXPECT_GT(run.seconds({"Sampled.main", "Sampled.compute"}), 0.3);
}

TEST(Record, SurvivesClassUnloading) {
    const Recorded run = record("java -XX:+UseSerialGC -Xmx32m Sampled unload");
    EXPECT_EQ(run.outcome.exit_code, 0) << run.outcome.err;
    EXPECT_GT(run.seconds({"Sampled.runAndUnload"}), 0.3);
}

TEST(Record, SurvivesChurnAtTheHighestRate) {
    const Recorded run = run_recording(Shell(),
                                       "perfgap record --interval 100us -o out.pgr -- timeout -s KILL 200 java "
                                       "-XX:ReservedCodeCacheSize=5m Sampled churn");
    EXPECT_EQ(run.outcome.exit_code, 0) << run.outcome.out << run.outcome.err;
    EXPECT_GT(run.seconds({"Sampled.churn"}), 0);
}

TEST(Record, LeavesTheReportOfACrashWhole) {
    const Outcome outcome =
        Shell().run(std::string("ulimit -c 0; perfgap record --interval 100us -o out.pgr -- sh -c 'echo $$ >pid; exec "
                                "java -XX:ErrorFile=crash Sampled spin 60' >log & ") +
                    wait_until_ready + "kill -SEGV $(cat pid); wait; cat crash");
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("END."), Not(HasSubstr("SIGTRAP (0x5)"))));
}

TEST(Record, LeavesTheProgramRunningWhenItCannotWrite) {
    const Shell shell;
    const std::string setup = injected(shell, {});
    const Recorded full = run_recording(shell, setup + "ulimit -f 4; java -XX:-UsePerfData Sampled spin 0.3");
    EXPECT_EQ(full.outcome.exit_code, 0);
    EXPECT_THAT(full.outcome.err, HasSubstr("File too large; the program goes on"));
    EXPECT_THAT(full.profile.warnings, Contains(HasSubstr("torn")));

    for (const std::string damage :
         {"echo text >out.pgr", "rm out.pgr", "JAVA_TOOL_OPTIONS=${JAVA_TOOL_OPTIONS%=*}="}) {
        const Outcome outcome = shell.run(setup + damage + "; java Sampled 5");
        EXPECT_EQ(outcome.exit_code, 5) << damage;
        EXPECT_THAT(outcome.err, HasSubstr("perfgap: ")) << damage;
    }
}

TEST(Record, ExplainsWrongUsage) {
    const Shell shell;
    const auto expect = [&](const std::string& arguments, int exit_code, const std::string& message) {
        const Outcome outcome = shell.run("perfgap record " + arguments);
        EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    };
    expect("-o out.pgr -- true", 0, "no JVM was recorded");
    expect("-o out.pgr -- no-such-program", 1, "cannot run no-such-program");
    expect("-o missing/out.pgr -- true", 1, "missing/out.pgr");
    expect("-o . -- true", 1, "not a regular file");
    expect("-e cpu,disk -o out.pgr -- true", 2, "'disk'");
    expect("--alloc-interval 2g -o out.pgr -- true", 2, "allocation interval");
    expect("--pid 1 -o out.pgr -- true", 2, "not both");
    expect("--interval 1us -o out.pgr -- true", 2, "interval");
    expect("-- true", 2, "-o FILE");
    expect("-o out.pgr", 2, "name the command");
}

}  // namespace
}  // namespace perfgap::profile
