#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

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
