#include <gmock/gmock.h>

#include <csignal>
#include <random>

#include "e2e/runtimes.h"
#include "experiment/running/runner.h"
#include "profile/load.h"

namespace perfgap::test {
namespace {

using experiment::Metrics;
using experiment::Suspects;

// Experiments of one block, in which the suspects are given.
class FollowUps {
public:
    experiment::Experiment run(const std::string& a, const std::string& b, const Suspects& suspects) {
        plan.variants = {{.command = a, .directory = folder.path()}, {.command = b, .directory = folder.path()}};
        experiment::complete(plan);
        experiment::Store store(folder / fmt::format("runs-{}", ++runs_), experiment::manifest_for(plan));
        const experiment::Observer observer{.warn = [this](const std::string& text) { warnings.push_back(text); }};
        const os::InterruptScope interrupts;
        experiment::run_experiment(plan, store, observer, [&](experiment::Manifest&) {
            folder.write("following-up", "");
            return std::map<std::string, Suspects>{{"", suspects}};
        });
        std::filesystem::remove(folder / "following-up");
        return experiment::load_runs({store.directory()}, warnings);
    }

    // In the one launch of the command that counts.
    Metrics calls(const std::string& command, const std::vector<std::string>& methods) {
        const auto taken = run(command, "true", {.counted = methods}).follow_ups;
        EXPECT_THAT(warnings, testing::IsEmpty());
        return taken.at(0).calls;
    }

    // The command must give these counts, and none for the other methods.
    void expect_calls(const std::string& command, const Metrics& expected, std::vector<std::string> others) {
        for (const auto& [method, count] : expected) others.push_back(method);
        EXPECT_EQ(calls(command, others), expected);
    }

    Shell folder;
    experiment::Plan plan{.env = {{"CLASSPATH", build_dir() / "tests/classes"}}, .stopping = {.runs = 1}, .discard = 0};
    std::vector<std::string> warnings;

private:
    int runs_ = 0;
};

class JvmFollowUp : public OnEachJdk, protected FollowUps {};
INSTANTIATE_TEST_SUITE_P(On, JvmFollowUp, each_jdk(), jdk_name);

TEST_P(JvmFollowUp, CountsEachKindOfMethodWithoutChangingTheProgram) {
    expect_calls(java + " -Xcheck:jni -Xverify:all Counted >>printed 2>&1",
                 {{"Counted.<init>", 2000},
                  {"Counted.get", 1000},
                  {"Counted.loopsToItsStart", 1000},
                  {"Counted.switches", 1000},
                  {"Counted.lineOfThrow", 1000},
                  {"Counted.shared", 2'000'000},
                  {"Counted.é𝑥", 1},
                  {"Counted.main", 1},
                  {"Counted.unused", 0},
                  {"Counted.absent", 0},
                  {"never.Loaded.method", 0},
                  {"Counted$Plugin.run", 3},
                  {"java.util.ArrayDeque.removeLastOccurrence", 1000},
                  {"java.sql.Date.toLocalDate", 1000}},
                 {"Counted.outside", "Counted.finalize", "Counted$Caged.run", "java.lang.Math.sqrt",
                  "java.util.function.Supplier.get", "Counted$$Lambda.getAsInt", "malloc"});
    const std::string printed = read_file(folder / "printed"), alone = shell.run(java + " Counted").out;
    EXPECT_EQ(printed, alone + alone + alone);
}

TEST(OpenJ9FollowUp, CountsCallsAndLeavesNoCounterInTheSharedClassCache) {
    const std::vector<std::string> homes = paths_in("PERFGAP_OPENJ9_HOME");
    if (homes.empty()) GTEST_SKIP() << "PERFGAP_OPENJ9_HOME names no OpenJ9";
    FollowUps follow_ups;
    const std::string command = homes[0] + "/bin/java -Xshareclasses:cacheDir=cache -Xscmx32m Counted";
    follow_ups.expect_calls(command + " >>printed 2>&1",
                            {{"Counted.<init>", 2000},
                             {"Counted.loopsToItsStart", 1000},
                             {"Counted.switches", 1000},
                             {"Counted.shared", 2'000'000},
                             {"Counted.unused", 0},
                             {"Counted$Plugin.run", 3},
                             {"java.util.ArrayDeque.removeLastOccurrence", 1000}},
                            {"Counted.outside", "Counted$Caged.run"});
    const Outcome afterwards = follow_ups.folder.run(command);
    EXPECT_EQ(afterwards.exit_code, 0) << afterwards.err;
    EXPECT_EQ(read_file(follow_ups.folder / "printed"), afterwards.out + afterwards.out + afterwards.out);
}

TEST_P(JvmFollowUp, CountsOverProcessesAndFromAnArchiveButWritesNoCounterToOne) {
    ASSERT_EQ(folder
                  .run("jar cf app.jar -C \"$CLASSPATH\" . && " + java +
                       " -XX:ArchiveClassesAtExit=app.jsa -cp app.jar Linker app.jar")
                  .exit_code,
              0);
    const std::string from_archive = java + " -Xshare:on -XX:SharedArchiveFile=app.jsa -cp app.jar Linker app.jar";
    expect_calls(from_archive + " && " + from_archive, {{"Linker.main", 2}}, {});
    expect_calls(from_archive + " && " + java + " -XX:ArchiveClassesAtExit=new.jsa -cp app.jar Linker app.jar", {},
                 {"Linker.main"});
}

TEST_P(JvmFollowUp, LeavesAMethodAloneThatHasNoRoom) {
    // Each statement takes three bytes, and the return one.
    const auto method = [](const char* name, int bytes) {
        std::string body;
        for (int i = 0; i < bytes / 3; ++i) body += "i++;";
        return fmt::format("static void {}(int i) {{ {} }}", name, body);
    };
    folder.write("Huge.java", "class Huge { public static void main(String[] all) { full(0); fits(0); }" +
                                  method("full", 65530) + method("fits", 65527) + "}");
    ASSERT_EQ(folder.run("javac Huge.java").exit_code, 0);
    expect_calls(java + " -cp . Huge", {{"Huge.fits", 1}}, {"Huge.full"});
}

TEST_P(JvmFollowUp, RewritesTheClassesOfARealJarSoThatTheyPassVerification) {
    const std::string link = java + " -cp /usr/share/java/h2.jar:\"$CLASSPATH\" Linker /usr/share/java/h2.jar";
    const Outcome plain = shell.run(link + " methods");
    const std::string listed = read_file(shell / "methods");
    std::vector<std::string_view> methods = split_lines(listed);
    ASSERT_GT(methods.size(), 5000);
    std::ranges::shuffle(methods, std::mt19937(release));
    for (size_t first = 0; first < 3 * recording::most_counted; first += recording::most_counted) {
        const auto some = std::span(methods).subspan(first, recording::most_counted);
        const Outcome counted = run_with_idle_agents(shell, link, {.counted = {some.begin(), some.end()}});
        EXPECT_EQ(counted.out + counted.err, plain.out);
        const profile::Counters counters = profile::counters_within(profile::load_processes(shell / "idle.pgr"), {});
        const auto is_count = [](const auto& counter) { return counter.first.starts_with(recording::calls_prefix); };
        EXPECT_GT(std::ranges::count_if(counters, is_count), 150);
    }
}

TEST_P(JvmFollowUp, KeepsOnlyTheSuspectsOutOfLineAndPrintsNothingOfIt) {
    const std::vector<std::string> isolated{
        "Counted.shared", "Counted.<init>", "Counted.é𝑥", "Counted.*", "a b.c\nhelp", "A.b,c",
        "A::b.c",         "'\"$x\\#.{%s}",  "A.<b>",      "A.print",   "A.b(I)V",     std::string(300, 'a') + ".b"};
    shell.run("jar cf app.jar -C \"$CLASSPATH\" .");
    for (const std::string options :
         {" -XX:CompileCommand=dontinline,Own.choice", " -XX:ArchiveClassesAtExit=new.jsa -cp app.jar"}) {
        const std::string command = java + options + " -Xlog:disable -Xbatch ";
        const Outcome quiet = run_with_idle_agents(shell, command + "Counted", {.isolated = isolated});
        EXPECT_EQ(quiet.out + quiet.err, shell.run(command + "Counted").out);
        const std::string inlining =
            run_with_idle_agents(shell, command + "-XX:+UnlockDiagnosticVMOptions -XX:+PrintInlining Counted",
                                 {.isolated = isolated})
                .out;
        std::set<std::string> refused;
        for (const std::string_view line : split_lines(inlining)) {
            const size_t name = line.find("Counted::");
            if (name != line.npos && line.ends_with("disallowed by CompileCommand"))
                refused.emplace(line.substr(name, line.find(' ', name) - name));
        }
        refused.erase("Counted::<init>");  // it may not be called often enough
        EXPECT_THAT(refused, testing::ElementsAre("Counted::shared"));
    }
}

TEST(FollowUp, CountsAServersCallsForEachRequestOfTheMeasuredLoad) {
    FollowUps follow_ups;
    follow_ups.plan.side_by_side = true;
    follow_ups.plan.load = {.command = "ab -n 200 -c 2 http://127.0.0.1:{port}/work",
                            .phases = {{.seconds = 1}, {.seconds = 1, .measured = true}}};
    const std::string server = "java TinyServer {port} 1000";
    const auto taken = follow_ups.run(server, server, {{"TinyServer.scramble"}, {"TinyServer.scramble"}, 1}).follow_ups;
    ASSERT_EQ(taken.size(), 4) << testing::PrintToString(follow_ups.warnings);
    EXPECT_EQ(taken[0].profiled.value().operations, 200);
    // Without the warm-up, which would make it 2. An agent that waits for a CPU reads its counters late.
    EXPECT_NEAR(taken[3].calls.at("TinyServer.scramble"), 1, 0.4);
}

TEST(FollowUp, ThatFailsHangsOrIsInterruptedLeavesTheExperimentWhole) {
    for (const std::string& mishap :
         {std::string("exit 3"), std::string("sleep 60"), fmt::format("kill -INT {}; sleep 60", getpid())}) {
        FollowUps follow_ups;
        follow_ups.plan.timeout = mishap == "sleep 60" ? 5 : 100;
        const std::string command =
            fmt::format("ruby --disable-gems -e 1; if [ -e following-up ]; then {}; fi", mishap);
        const experiment::Experiment stored = follow_ups.run(command, command, {.counted = {"Kernel#puts"}});
        EXPECT_THAT(follow_ups.warnings, testing::ElementsAre(testing::HasSubstr("follow-up launches are left out")));
        EXPECT_EQ(stored.launches.size(), 4);
        EXPECT_TRUE(stored.follow_ups.empty() && stored.failed_sides.empty() && stored.shortfalls.empty());
    }
}

class RubyFollowUp : public testing::TestWithParam<std::string>, protected FollowUps {};
INSTANTIATE_TEST_SUITE_P(On, RubyFollowUp, each_ruby(), ruby_name);

TEST_P(RubyFollowUp, CountsEachKindOfMethodInThreadsAndForkedWorkers) {
    const std::string command = fmt::format("{} {}/tests/ruby/calls.rb", GetParam(), source_dir().string());
    expect_calls(command,
                 {{"Object#work", 3},
                  {"Shop::Item.build", 3000},
                  {"Shop::Item#weigh", 9000},
                  {"Shop::Crate#weigh", 3000},
                  {"Shop::Priced#price", 3000},
                  {"Shop::Item#<<", 6000},
                  {"Shop::Item#made", 3000},
                  {"Shop.open", 3000},
                  {"#<Module>#hidden", 3000},
                  {"String#swapcase", 3000},
                  {"Math.cbrt", 3000},
                  {"Shop::Item#unused", 0}},
                 {"<main> (calls.rb)", "block in <class:Item> (calls.rb)", "[GC]", "rb_ary_push", "libc.so.6"});
    expect_calls(command + " ractor", {}, {"Object#work"});
}

}  // namespace
}  // namespace perfgap::test
