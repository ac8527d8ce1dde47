#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "profile/load.h"
#include "profile/series.h"
#include "support/shell.h"

namespace perfgap::continuous_test {
namespace {

using nlohmann::json;
using test::Outcome;
using test::Shell;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> files_in(const Path& folder) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.path().extension() == ".pgr") files.push_back(entry.path());
    }
    std::ranges::sort(files);
    return files;
}

std::vector<uint32_t> ages_at(const profile::Profile& recorded, std::string_view method) {
    std::vector<uint32_t> ages;
    for (const profile::Sample& sample : recorded.samples.at("live")) {
        if (sample.stack == profile::StackId::empty) continue;
        if (recorded.names[recorded.frame(recorded.node(sample.stack).frame).symbol] == method) {
            ages.push_back(sample.age);
        }
    }
    return ages;
}

TEST(Continuous, EachFileIsWholeAndTogetherTheyAreOneRecording) {
    const Shell shell;
    const Outcome outcome = shell.run(
        "perfgap record -e cpu,alloc,live --alloc-interval 64k --rotate 0.7s -o app.pgr -- "
        "java -XX:+UseSerialGC -Xmx256m Steady 25");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    const std::vector<std::string> files = files_in(shell.path());
    ASSERT_GE(files.size(), 3);

    const profile::Profile all = profile::load_profiles(files);
    EXPECT_THAT(all.warnings, IsEmpty());
    ASSERT_EQ(all.processes.size(), 1);
    const size_t kept = ages_at(all, "Steady.keepOnce").size();
    EXPECT_NEAR(kept, 155, 70);
    double collections = 0;
    uint32_t last_age = 0;
    for (const std::string& file : files) {
        const profile::Profile one = profile::load_profile(file);
        EXPECT_THAT(one.warnings, IsEmpty());
        collections += profile::counters_within(one, {})["collections"];
        if (collections < 3) continue;  // the JVM was still starting
        EXPECT_EQ(one.processes.at(0).name, "Steady");
        EXPECT_EQ(one.processes.at(0).runtime, all.processes[0].runtime);
        EXPECT_TRUE(std::ranges::any_of(one.code, [&](auto& code) { return one.names[code.symbol] == "Interpreter"; }));
        const std::vector<uint32_t> ages = ages_at(one, "Steady.keepOnce");
        ASSERT_EQ(ages.size(), kept) << file;
        EXPECT_GE(ages[0], std::exchange(last_age, ages[0]));
    }
    EXPECT_GE(last_age, 25);
    EXPECT_EQ(collections, profile::counters_within(all, {})["collections"]);

    const auto view = [&](const std::string& command) {
        return shell.run("perfgap " + command + " --format json").json();
    };
    // With 16,000 samples, a gap of one chunk in each file would show.
    const json allocated = view("top -e alloc app-*.pgr")["summary"];
    EXPECT_NEAR(allocated["bytes"].get<double>() / allocated["jvm_allocated_bytes"].get<double>(), 1, 0.06);
    EXPECT_EQ(view("leaks $(ls -r app-*.pgr)")["tables"]["sites"].at(0)["name"], "Steady.leak");
    EXPECT_EQ(view("callers app-*.pgr Steady.spin")["tables"]["callers"].at(0)["name"], "Steady.main");
    EXPECT_THAT(shell.run("perfgap diff app-*[12].pgr --vs app-*.pgr").err, HasSubstr("one launch on a side"));
    EXPECT_THAT(shell.run("perfgap top app-*0[13].pgr").err, HasSubstr("not among those given"));
}

TEST(Continuous, SeveralJvmsStayWithinTheLimitAndOtherFilesAreKept) {
    const Shell shell;
    const std::string old = shell.write("app-20200101T000000Z-000001.pgr", "precious");
    const Outcome outcome = shell.run(
        "perfgap record -e alloc --alloc-interval 16k --disk-limit 512k -o app.pgr -- "
        "sh -c 'java -Xmx64m -XX:+UseSerialGC Steady 15 & java -Xmx64m -XX:+UseSerialGC Steady 15; wait; exit 7'");
    EXPECT_EQ(outcome.exit_code, 7) << outcome.err;
    EXPECT_EQ(read_file(old), "precious");
    std::vector<std::string> files = files_in(shell.path());
    files.erase(files.begin());
    uint64_t bytes = 0;
    for (const std::string& file : files) bytes += std::filesystem::file_size(file);
    EXPECT_LE(bytes, 512 << 10);
    EXPECT_THAT(files.at(0), testing::Not(HasSubstr("-000001.pgr")));
    EXPECT_THAT(profile::load_profiles(files).warnings, IsEmpty()) << outcome.err;
}

constexpr const char* await_function = "await() { for i in $(seq 600); do eval \"$1\" && break; sleep 0.05; done; }; ";

TEST(Continuous, TheAgentStopsWhenPerfgapIsKilledAndStartsAgainInAnotherNamespace) {
    const Shell shell;
    const bool isolates = shell.run("unshare -m mount -t tmpfs none /tmp").exit_code == 0;
    const Outcome outcome = shell.run(std::string(await_function) + "exec 3>log; " +
                                      (isolates ? "unshare -m sh -c 'cd $CLASSPATH; mount -t tmpfs none /tmp; "
                                                  "cp Steady* /tmp; cd /tmp; CLASSPATH= exec \"$@\"' - "
                                                : "") +
                                      R"sh(java Steady 600 >&3 2>&3 & jvm=$!; trap 'kill $jvm' EXIT
        await 'grep -q ready log'
        perfgap record --pid $jvm --rotate 1h -o killed.pgr & recorder=$!
        await 'ls killed-* >/dev/null 2>&1'; kill -9 $recorder
        await 'grep -q "has gone" log'
        perfgap record --pid $jvm --rotate 0.5s --duration 1.3s -o app.pgr && ls killed-*.part app-*.pgr)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(read_file(shell / "log"), HasSubstr("`perfgap record` has gone; the program goes on"));
    const std::vector<std::string> files = files_in(shell.path());
    EXPECT_GE(files.size(), 2);
    const profile::Profile all = profile::load_profiles(files);
    EXPECT_THAT(all.warnings, IsEmpty());
    EXPECT_EQ(all.processes.at(0).name, "Steady");
}

TEST(Continuous, AFullDiskStopsTheRecordingAndNotTheProgram) {
    const Shell shell;
    if (shell.run("mkdir small; unshare -m mount -t tmpfs none small").exit_code != 0) GTEST_SKIP() << "needs root";
    const Outcome outcome = shell.run(R"(unshare -m sh -c 'mount -t tmpfs -o size=128k none small
        perfgap record -e alloc --alloc-interval 16k --rotate 1h -o small/app.pgr -- java Steady 10 &&
        cp small/*.pgr .')");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("done"));
    EXPECT_THAT(outcome.err, HasSubstr("No space left on device; the recording has stopped"));
    EXPECT_THAT(profile::load_profiles(files_in(shell.path())).warnings,
                testing::ElementsAre(HasSubstr("its end is not recorded")));
}

TEST(Continuous, RefusesBadRulesBeforeTheCommandRuns) {
    const Shell shell;
    for (const char* options : {"--rotate 0", "--rotate 1ms", "--disk-limit 100", "--rotate-size 1g"}) {
        EXPECT_EQ(shell.run(std::string("perfgap record -o a.pgr ") + options + " -- touch ran").exit_code, 2)
            << options;
    }
    EXPECT_EQ(shell.run("touch file; perfgap record --rotate 1m -o file/a.pgr -- touch ran").exit_code, 1);
    EXPECT_FALSE(std::filesystem::exists(shell / "ran"));
}

}  // namespace
}  // namespace perfgap::continuous_test
