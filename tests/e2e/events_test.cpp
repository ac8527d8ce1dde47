#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <sstream>

#include "e2e/runtimes.h"

namespace perfgap::events_test {
namespace {

using nlohmann::json;
using test::Outcome;
using test::Shell;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double mebibyte = 1 << 20;

struct Recording {
    Shell shell;
    Outcome outcome;

    Recording(const std::string& options, const std::string& arguments, const std::string& java = "java")
        : outcome(shell.run("perfgap record " + options + " -o out.pgr -- " + java + ' ' + arguments)) {
        EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    }
    json view(const std::string& command) const {
        return shell.run("perfgap " + command + " --format json --limit 0").json();
    }
    json top(const std::string& options) const { return view("top out.pgr " + options); }
};

json row(const json& report, const std::string& name, const std::string& table = "rows") {
    return test::find_row(report, table, "name", name);
}

bool has_row(const json& report, const std::string& name, const std::string& table = "rows") {
    return std::ranges::any_of(report["tables"][table], [&](const json& other) { return other["name"] == name; });
}

void expect_near(const json& value, double truth, double share) {
    EXPECT_NEAR(value.get<double>(), truth, share * truth);
}

TEST(Alloc, EstimatesBytesAndObjectsOfEverySize) {
    const Recording run("-e cpu,alloc", "-Xmx512m Events mix");
    const json top = run.top("-e alloc");
    EXPECT_THAT(top["warnings"], IsEmpty());
    // Each site has about 2,000 samples, so 12% is over five standard errors.
    expect_near(row(top, "Events.points")["objects"], 40e6, 0.12);
    expect_near(row(top, "Events.points")["bytes"], 40e6 * 24, 0.12);
    expect_near(row(top, "Events.pages")["objects"], 256'000, 0.12);
    expect_near(row(top, "Events.blocks")["bytes"], 1000 * mebibyte, 0.12);
    expect_near(row(top, "Events.pages")["bytes_high"], row(top, "Events.pages")["bytes"].get<double>() * 1.045, 0.01);
    expect_near(top["summary"]["bytes"], top["summary"]["jvm_allocated_bytes"], 0.07);
    EXPECT_GT(top["summary"]["bytes_per_s"], 0);

    EXPECT_EQ(row(run.top("-e alloc --by class"), "Events$Point")["bytes"], row(top, "Events.points")["bytes"]);
    expect_near(row(run.top("-e alloc --by thread"), "main")["bytes"], top["summary"]["bytes"], 0.01);
    expect_near(row(run.view("callers -e alloc out.pgr Events.mix"), "Events.blocks", "callees")["samples_bytes"],
                row(top, "Events.blocks")["bytes"], 1e-6);
    EXPECT_THAT(run.shell.run("perfgap flame -e alloc out.pgr -o page.html").out, HasSubstr("GiB allocated"));
    EXPECT_GT(run.top("")["summary"]["samples"], 0);
}

TEST(Alloc, TakesEveryObjectWithItsWholeStackAtInterval0) {
    const Recording run("-e alloc --alloc-interval 0", "Events exact");
    const json top = run.top("--by class");
    EXPECT_THAT(top["warnings"], IsEmpty());
    for (const char* column : {"samples", "objects", "objects_low", "objects_high"}) {
        EXPECT_EQ(row(top, "Events$Point")[column], 200'100) << column;
    }
    EXPECT_EQ(row(run.top(""), "Events.pages")["bytes"], 3 * 4096);
    EXPECT_EQ(row(run.view("callers out.pgr Events.blocks"), "Events$Late.<clinit>", "callers")["samples"], 7);
    const json of_exact = run.view("callers out.pgr Events.exact");
    EXPECT_GT(row(of_exact, "java.lang.reflect.Method.invoke", "callees")["samples"], 200'000);
    EXPECT_GE(row(of_exact, "java.lang.Class.forName", "callees")["samples"], 7);
    EXPECT_EQ(run.view("callers out.pgr '[truncated]'")["summary"]["total"], 100);
}

TEST(Live, ShowsWhatIsKeptAndNotWhatChurns) {
    for (const std::string collector : {"G1", "Serial", "Z"}) {
        SCOPED_TRACE(collector);
        const Recording run("-e live --alloc-interval 64k", "-Xms1g -Xmx1g -XX:+Use" + collector + "GC Events retain");
        const json top = run.top("-e live");
        expect_near(row(top, "Events.keepPages")["bytes"], 100 * mebibyte, 0.14);
        EXPECT_EQ(row(top, "Events.keepHuge")["objects"], 10);
        EXPECT_FALSE(has_row(top, "Events.pages"));
        EXPECT_LE(row(top, "Events.blocks")["samples"], 2);  // the last are still held
        EXPECT_LT(top["summary"]["younger_bytes"], mebibyte);
        EXPECT_THAT(run.top("-e live --min-age 0")["warnings"].dump(), HasSubstr("record with --min-age 0"));
    }
}

TEST(Live, AgesOldAndHumongousObjectsOnlyInCollectionsThatCouldFreeThem) {
    const Recording run("-e live --min-age 0 --alloc-interval 64k",
                        "-XX:+UseG1GC -Xms256m -Xmx256m -Xmn128m Events ages");
    const json leaks = run.view("leaks out.pgr");
    // The collection at the end adds one.
    EXPECT_EQ(row(leaks, "Events.keepPages", "sites")["max_age"], 2);
    EXPECT_EQ(row(leaks, "Events.keepHuge", "sites")["max_age"], 1);
    const json young = row(leaks, "Events.fillCache", "sites");
    EXPECT_GE(young["min_age"], 2);
    EXPECT_LE(young["max_age"], 4);
    EXPECT_FALSE(has_row(run.top("-e live --min-age 2"), "Events.keepHuge"));
}

TEST(Leaks, RanksSteadyGrowthAboveALargerCache) {
    const Recording run("-e live --alloc-interval 64k", "-Xms512m -Xmx512m Events leak");
    const json leaks = run.view("leaks out.pgr");
    const json first = leaks["tables"]["sites"].at(0);
    EXPECT_EQ(first["name"], "Events.keepPages");
    EXPECT_EQ(first["class"], "byte[]");
    EXPECT_TRUE(first["growing"]);
    expect_near(first["growth_bytes_per_s"], std::stod(run.outcome.out), 0.5);
    EXPECT_GT(row(leaks, "Events.fillCache", "sites")["bytes"], first["bytes"]);
    EXPECT_FALSE(row(leaks, "Events.fillCache", "sites")["growing"]);
    EXPECT_FALSE(has_row(leaks, "Events.pages", "sites"));
    EXPECT_THAT(run.shell.run("perfgap top -e alloc out.pgr").err, HasSubstr("no 'alloc' samples; it has live"));
}

TEST(Waits, AreWeighedByTimeAndExceptionsByNumber) {
    const Recording run("-e lock,wall -e exception", "Events waits");
    const double waited = std::stod(run.outcome.out);
    expect_near(row(run.top("-e lock"), "Events.enter")["self_seconds"], waited, 0.2);
    EXPECT_EQ(row(run.top("-e lock --by class"), "Events$Gate")["self"], 1);
    expect_near(row(run.top("-e wall"), "Events.enter")["total_seconds"], waited, 0.3);
    expect_near(row(run.top("-e wall --by thread"), "waiter")["self_seconds"], waited, 0.3);
    const json thrown = row(run.top("-e exception --by class"), "java.lang.IllegalStateException");
    expect_near(thrown["self_weight"], 20'000, 0.4);
    EXPECT_LT(thrown["self"], 20'000);
}

TEST(Waits, IncludeThoseForAReentrantLockButNotIdleParks) {
    const Recording run("-e lock", "Events parks");
    const json top = run.top("");
    EXPECT_THAT(top["warnings"], IsEmpty());
    expect_near(row(top, "Events.acquire")["total_seconds"], std::stod(run.outcome.out), 0.25);
    EXPECT_FALSE(has_row(top, "java.util.concurrent.CountDownLatch.await"));
    EXPECT_TRUE(has_row(run.top("--by class"), "java.util.concurrent.locks.ReentrantLock$NonfairSync"));
}

class JdkEvents : public test::OnEachJdk {};
INSTANTIATE_TEST_SUITE_P(Each, JdkEvents, test::each_jdk(), test::jdk_name);

TEST_P(JdkEvents, CountSmallObjectsBesideLargeOnes) {
    const json top = Recording("-e alloc --alloc-interval 1m", "-Xmx256m Events beside", java).top("");
    // About 1,100 samples, so 15% is five standard errors.
    expect_near(row(top, "Events.crumbs")["objects"], 12e6, 0.15);
}

TEST_P(JdkEvents, IncludeTheWaitsOfVirtualThreads) {
    if (release < 21) GTEST_SKIP() << "needs JDK 21";
    const Recording run("-e lock,wall", "VirtualWaits", java);
    double locked = 0, idled = 0, whole = 0;
    std::istringstream(run.outcome.out) >> locked >> idled >> whole;
    // A thread shows as waiting a moment before it has left its carrier.
    const auto between = [](double least, double most) {
        return testing::AllOf(testing::Ge(least / 2), testing::Le(most));
    };
    const json locks = run.top("-e lock"), wall = run.top("-e wall --thread virtual");
    EXPECT_THAT(row(locks, "VirtualWaits.acquire")["total_seconds"].get<double>(), between(locked, whole - idled));
    EXPECT_FALSE(has_row(locks, "VirtualWaits.idle"));
    EXPECT_THAT(row(wall, "VirtualWaits.idle")["total_seconds"].get<double>(), between(idled, whole - locked));
}

TEST(AllEvents, SurviveChurnAndClassUnloading) {
    for (const std::string java :
         {"-XX:ReservedCodeCacheSize=5m Sampled churn", "-XX:+UseSerialGC -Xmx32m Sampled unload"}) {
        const Recording run("-e cpu,alloc,live,lock,wall,exception --interval 1ms --alloc-interval 4k", java);
        const json top = run.top("-e alloc");
        EXPECT_GT(top["summary"]["samples"], 100) << java;
        EXPECT_THAT(top["warnings"].dump(), testing::Not(HasSubstr("disagreed"))) << java;
    }
}

TEST(Names, AreStandardUtf8) {
    const Recording run("-e exception,wall", "WideNames");
    EXPECT_TRUE(has_row(run.top("-e exception"), "WideNames.throw\U00020000"));
    for (const std::string event : {"exception", "wall"}) {
        EXPECT_TRUE(has_row(run.top("--by thread -e " + event), "\U0001f680 \ud55c")) << event;
    }
}

// Runs the script beside a JVM whose process is $jvm.
Outcome beside_jvm(const Shell& shell, const std::string& launcher, const std::string& script) {
    return shell.run(launcher +
                     " java -Xmx64m Events serve >log & jvm=$!; trap 'kill $jvm' EXIT; "
                     "for i in $(seq 600); do grep -qs ready log && break; sleep 0.1; done; set -e; " +
                     script);
}

TEST(Attach, RecordsAgainAndAgainAndRefusesTwoAtOnce) {
    const Shell shell;
    const Outcome outcome = beside_jvm(shell, "", R"(
        perfgap record --pid $jvm --duration 0.3s -e live -o first.pgr
        perfgap record --pid $jvm --duration 10m -o long.pgr & long=$!
        for i in $(seq 600); do [[ -e long.pgr ]] && break; sleep 0.1; done
        cp first.pgr second.pgr
        perfgap record --pid $jvm -o second.pgr || { cmp first.pgr second.pgr; echo kept; }
        kill $long; wait $long
        perfgap record --pid $jvm --duration 1.5s -e cpu,alloc,exception --interval 1ms -o last.pgr
        ls *.tmp 2>/dev/null || true)");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "kept\n");
    EXPECT_THAT(outcome.err, HasSubstr("is being recorded already"));
    EXPECT_THAT(outcome.err, HasSubstr("exception is not recorded"));
    EXPECT_THAT(shell.run("perfgap top long.pgr").err, testing::Not(HasSubstr("end is not recorded")));
    const json allocations = shell.run("perfgap top -e alloc last.pgr --format json").json();
    EXPECT_EQ(allocations["tables"]["rows"].at(0)["name"], "Events.pages");
    expect_near(allocations["summary"]["bytes"], allocations["summary"]["jvm_allocated_bytes"], 0.3);
    EXPECT_GT(row(shell.run("perfgap top last.pgr --format json --limit 0").json(), "Events.serve")["total"], 0);
}

TEST(Attach, WaitsForAJvmThatIsStillStarting) {
    const Shell shell;
    const Outcome outcome = beside_jvm(shell, "JDK_JAVA_OPTIONS=-Djava.system.class.loader=SlowStart",
                                       "perfgap record --pid $jvm --duration 0.3s -o out.pgr");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("Recorded 1 JVM"));
}

TEST(Attach, ReachesTheJvmOfAnotherUser) {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    const Shell shell;
    const Outcome outcome = beside_jvm(shell,
                                       "cp $CLASSPATH/Events*.class .; chmod -R a+rX .; CLASSPATH=. "
                                       "setpriv --reuid=65534 --regid=65534 --clear-groups",
                                       R"(
        for i in 1 2; do perfgap record --pid $jvm --duration 0.5s -e alloc -o out.pgr; done
        perfgap top out.pgr --format json)");
    EXPECT_THAT(outcome.json()["warnings"], IsEmpty());
    EXPECT_TRUE(has_row(outcome.json(), "Events.pages"));
}

TEST(Doctor, TriesTheJvm) {
    const Shell shell;
    const json report = shell.run("perfgap doctor --format json").json();
    for (const char* check : {"JVM agent", "-e cpu", "-e live", "-e exception"}) {
        EXPECT_TRUE(row(report, check, "checks")["works"]) << check;
    }
    EXPECT_THAT(shell.run("perfgap doctor --java no-such-java").out, HasSubstr("No JVM agent"));
}

}  // namespace
}  // namespace perfgap::events_test
