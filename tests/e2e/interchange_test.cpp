#include <fmt/core.h>
#include <gmock/gmock.h>

#include <ctime>

#include "e2e/runtimes.h"

namespace perfgap::test {

TEST(Interchange, JfrCountsAgreeWithTheJdkInBothDirections) {
    const Shell shell;
    const auto executions = [&](const std::string& file) {
        return std::stoi(shell.run("jfr summary " + file + " | awk '$1 == \"jdk.ExecutionSample\" {print $2}'").out);
    };
    shell.run("java -XX:StartFlightRecording=filename=jdk.jfr,settings=profile Kitchen 200000");
    const auto top = shell.run("gzip <jdk.jfr | perfgap top - --format json").json();
    EXPECT_EQ(top["summary"]["samples"], executions("jdk.jfr"));
    EXPECT_GT(find_row(top, "rows", "name", "Kitchen.stir")["total"], 0);

    shell.run("perfgap record -o own.pgr -- java Kitchen 50000 && perfgap convert own.pgr -o own.jfr");
    EXPECT_EQ(shell.run("perfgap top own.pgr --format json").json()["summary"]["samples"], executions("own.jfr"));
    EXPECT_THAT(shell.run("jfr print --events ExecutionSample own.jfr").out, testing::HasSubstr("Kitchen.stir()"));
}

class FlightRecordings : public OnEachJdk {
protected:
    nlohmann::json top(const std::string& arguments) const {
        return shell.run("perfgap top --limit 0 --format json " + arguments).json();
    }
};
INSTANTIATE_TEST_SUITE_P(Jdks, FlightRecordings, each_jdk(), jdk_name);

TEST_P(FlightRecordings, HoldNothingThatWasAllocatedBeforeThem) {
    for (const std::string scene : {"allocate", "allocate-with-defaults"}) {
        shell.run(java + " -Xmx64m Flights " + scene);
        const double bytes = find_row(top(scene + ".jfr -e alloc"), "rows", "name", "Flights.allocate")["bytes"];
        EXPECT_NEAR(bytes, 200'000 * 1024, 10e6) << scene;
        EXPECT_LT(top(scene + ".jfr -e alloc")["summary"]["bytes"].get<double>(), 300e6) << scene;
    }
}

TEST_P(FlightRecordings, BeginAtTheirStartAndCountAnErrorOnce) {
    shell.run(java + " Flights wait");
    const double seconds = std::stod(shell.run("jfr summary wait.jfr | awk '/Duration/ {print $2}'").out) + 1;
    const auto errors = top(fmt::format("wait.jfr -e exception --by class --to {}", seconds));
    EXPECT_EQ(find_row(errors, "rows", "name", "java.lang.AssertionError")["self"], 1);
    EXPECT_GT(top("wait.jfr -e park --to 1ms --include parkUntilInterrupted")["summary"]["seconds"].get<double>(), 0);
}

TEST_P(FlightRecordings, ShowStallsOfEachKindAndNoIdlePool) {
    shell.run(java + " -XX:StartFlightRecording:filename=a.jfr,jdk.SocketRead#threshold=0ms 'Flights$Stalled'");
    const auto timeline = shell.run("perfgap timeline a.jfr --limit 0 --format json").json();
    const auto nap = find_row(timeline, "stalls", "name", "Flights$Stalled.nap");
    EXPECT_EQ(nap["kind"], "sleep");
    EXPECT_EQ(nap["count"], 4);
    EXPECT_GT(nap["seconds"], 0.19);
    EXPECT_EQ(find_row(timeline, "stalls", "name", "Flights$Stalled.awaitReply")["kind"], "io");
    EXPECT_EQ(find_row(timeline, "stalls", "name", "System.gc()")["kind"], "pause");
    for (const auto& stall : timeline["tables"]["stalls"]) {
        EXPECT_NE(stall["thread"], "pool-1-thread-1") << stall;
        EXPECT_NE(stall["name"], "G1CollectFull");
    }
}

TEST_P(FlightRecordings, CountTheExceptionsThatHaveNoEvent) {
    shell.run(java +
              " -XX:StartFlightRecording:filename=a.jfr,jdk.JavaExceptionThrow#enabled=true,"
              "jdk.ExceptionStatistics#period=endChunk 'Flights$Thrower'");
    EXPECT_NEAR(top("a.jfr -e exception")["summary"]["weight"].get<double>(), 100'000, 1000);
    shell.run("perfgap convert a.jfr -o b.jfr");
    EXPECT_NEAR(top("b.jfr -e exception")["summary"]["weight"].get<double>(), 100'000, 1000);
}

TEST(Interchange, PeriodsInCollapsedStacksAreNoEvidence) {
    const Shell shell;
    shell.write("a", "main;parse 505050500\nmain;price 303030300\nmain;render 202020200\n");
    shell.write("b", "main;parse 484848480\nmain;price 313131310\nmain;render 212121210\n");
    const auto rows = shell.run("perfgap diff a b --format json").json()["tables"]["symbols"];
    EXPECT_GE(rows.size(), 3U);
    for (const auto& row : rows) EXPECT_EQ(row["significant"], false) << row;
}

// Here `curl` only keeps what it was to send.
TEST(Interchange, TheManualsCommandsSendOneDatedEvent) {
    const Shell shell;
    shell.write("manual", read_file(source_dir() / "docs/reference/other-profiles.md"));
    const Outcome outcome = shell.run(R"sh(set -e -o pipefail
        perfgap record -e cpu,alloc --interval 1ms --rotate 1h -o app.pgr -- ruby -e '500_000.times { |i| i.to_s }'
        file=$(echo app-*.pgr) PYROSCOPE=pyroscope PARCA=parca
        curl() { local url=${*: -1}; cat >"${url%%/*}"; }
        eval "$(sed -n '/^```shell/,/^```$/{/^```/!p}' manual)"
        jq -r '.series[0].samples[0].rawProfile' parca | base64 -d | cmp - pyroscope
        perfgap convert "$file" -e all -o all.pb.gz
        perfgap convert pyroscope -o dated.jfr
        date -u +%s -d "$(jfr summary dated.jfr | sed -n 's/ Start: //p')")sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_NEAR(std::stod(outcome.out), static_cast<double>(std::time(nullptr)), 300);
    const auto total = [&](const std::string& arguments, const char* unit) {
        return shell.run("perfgap top --format json " + arguments).json()["summary"][unit].get<double>();
    };
    EXPECT_EQ(total("pyroscope", "samples"), total("app-*.pgr", "samples"));
    EXPECT_NEAR(total("all.pb.gz -e alloc", "bytes"), total("app-*.pgr -e alloc", "bytes"), 1000);
    EXPECT_THAT(shell.run("perfgap top pyroscope -e alloc").err, testing::HasSubstr("has no 'alloc' samples"));
    EXPECT_THAT(shell.run("perfgap top pyroscope --by module").out, testing::HasSubstr("Ruby VM"));
}

TEST(Interchange, TheSameWorkMovedOrRepeatedShowsNoChange) {
    const Shell shell;
    const auto script = [](int samples, const char* folder, int lambda) {
        std::string text;
        for (int i = 0; i < samples; ++i) {
            text += fmt::format(
                "java 1 {0}.0: 1000000 cpu-clock:\n\t1 f{1} ({2}/libz.so.1.{3})\n\t2 La/B$$Lambda${3};::run "
                "(/tmp/perf-{3}.map)\n\n",
                i, i % 3, folder, lambda);
        }
        return text;
    };
    shell.write("a", script(900, "/usr/lib", 1));
    shell.write("moved", script(900, "/opt/other", 2));
    shell.write("longer", script(2700, "/usr/lib", 1));
    for (const char* arguments : {"a a", "a moved --work-a 5 --work-b 5", "a longer --work-a 1 --work-b 3", "a longer",
                                  "a moved --vs longer a --work-a 1 --work-b 3,1"}) {
        const auto report = shell.run(fmt::format("perfgap diff {} --format json", arguments)).json();
        EXPECT_EQ(report["tables"]["symbols"].size(), 4U) << arguments;
        for (const char* table : {"modules", "symbols"}) {
            for (const auto& row : report["tables"][table])
                EXPECT_NEAR(row["delta"].get<double>(), 0, 1e-9) << arguments << row;
        }
    }
    const auto slower = shell.run("perfgap diff a longer --work-a 1 --work-b 1 --format json").json();
    EXPECT_NEAR(slower["tables"]["modules"][0]["change_pct"].get<double>(), 200, 1e-6);
    EXPECT_THAT(slower["warnings"].dump(), testing::HasSubstr("sampling noise only"));
}

TEST(Interchange, DayTraderReportsGiveTheKnownLeads) {
    const auto corpus = corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    const auto diff = [&](const char* level, const char* work) {
        return Shell()
            .run(fmt::format("perfgap diff '{0}/{1}-java8.tprof.txt' '{0}/{1}-java11.tprof.txt' {2} --format json",
                             (*corpus / "daytrader").string(), level, work))
            .json();
    };
    const auto cold = diff("cold", "--work-a 3558.6 --work-b 3343.7");
    EXPECT_EQ(cold["tables"]["modules"][0]["name"], "JITCODE");
    EXPECT_THAT(cold["summary"]["headline"].dump(),
                testing::HasSubstr("No listed symbol explains the change in JITCODE"));
    std::vector<std::string> leads;
    leads.reserve(6);
    for (int i = 0; i < 6; ++i) leads.push_back(cold["tables"]["symbols"][i]["name"]);
    EXPECT_THAT(leads, testing::UnorderedElementsAre("jitGetMapsFromPC", "jitGetExceptionTableFromPC",
                                                     "jitWalkStackFrames", "walkStackFrames",
                                                     "getCallerClassJEP176Iterator", "JVM_GetCallerClass_Impl"));
    const auto noopt = diff("noopt", "--work-a 5038 --work-b 4790");
    EXPECT_EQ(noopt["tables"]["symbols"][0]["name"], "java.lang.String.decompressedArrayCopy");
    EXPECT_EQ(find_row(noopt, "symbols", "name", "sun.nio.cs.ISO_8859_1$Encoder.implEncodeISOArray")["significant"],
              false);
}

}  // namespace perfgap::test
