#include <gmock/gmock.h>

#include <cmath>

#include "base/error.h"
#include "experiment/results/iterations.h"
#include "support/paths.h"

namespace perfgap::experiment {
namespace {

Measurements read_results(std::initializer_list<std::string_view> contents) {
    const test::TempDir folder;
    std::vector<std::string> files;
    for (const std::string_view content : contents)
        files.push_back(folder.write(std::to_string(files.size()), content));
    return read_measurements(files, {});
}

constexpr std::string_view jmh_json =
    R"([{"benchmark": "a.B.parse", "mode": "avgt", "threads": 1, "params": {"size": "10"},
    "primaryMetric": {"score": 3.5, "scoreUnit": "us/op", "rawData": [[1, 3], [4, 6]]}}])";

}  // namespace

TEST(Tools, AJmhForkIsOneLaunchInEveryFormatAndUnit) {
    const Measurements read = read_results({
        jmh_json,
        "[INFO] Building\r\n[java] # Benchmark mode: Average time, time/op\r\n[java] # Benchmark: a.B.parse\r\n[java] "
        "# Parameters: (size = 10)\r\n"
        "# Warmup Fork: 1 of 1\r\nIteration   1: 99,000 ns/op\r\n# Fork: 1 of 2\r\n# Warmup Iteration   1: 99,000 "
        "ns/op\r\n"
        "Iteration   1: log noise\r\n6000,000 ns/op\r\nIteration   2: 8000,000 \xB1(99.9%) 1,000 ns/op\r\n# Fork: 2 of "
        "2\r\nIteration   1: 9000,000 ns/op\r\n",
        "\"Benchmark\";\"Mode\";\"Threads\";\"Samples\";\"Score\";\"Score Error (99,9%)\";\"Unit\";\"Param: "
        "size\"\n\"a.B.parse\";\"avgt\";1;5;0,011;0,001;\"ms/op\";10\n",
        "Benchmark  (size)  Mode  Cnt   Score   Error  Units\na.B.parse      10  avgt    5  12.000 ? 0.100  us/op\n",
    });
    ASSERT_EQ(read.all.size(), 1U);
    EXPECT_EQ(read.all[0].benchmark, "a.B.parse (size=10)");
    EXPECT_THAT(read.all[0].values,
                testing::Pointwise(testing::DoubleNear(1e-9), std::vector<double>{2, 5, 7, 9, 11, 12}));
    EXPECT_FALSE(read.all[0].traits.higher_is_better);
}

TEST(Tools, JmhsRoughNumbersAreNoScoreButZeroForAProfiler) {
    const Measurements read =
        read_results({"# Benchmark mode: Average time, time/op\n# Benchmark: a.B.tiny\n# Fork: 1 of 1\n"
                      "Iteration   1: ≈ 10⁻⁹ s/op\n                 gc.alloc.rate.norm: 24.000 B/op\n"
                      "# Benchmark: a.B.slow\n# Fork: 1 of 1\n"
                      "Iteration   1: 2.000 s/op\n                 gc.count: 3.000 counts\n"
                      "Iteration   2: 2.000 s/op\n                 gc.count: ≈ 0 counts\n"
                      "Iteration   3: 2.000 s/op\n                 gc.count: ? 10?? counts\n"});
    ASSERT_EQ(read.all.size(), 2U);
    EXPECT_EQ(read.all[0].benchmark, "a.B.slow");
    EXPECT_THAT(read.all[1].values, testing::ElementsAre(1));
    EXPECT_THAT(read.warnings, testing::ElementsAre(testing::HasSubstr("1 iterations")));
}

TEST(Tools, AJmhGroupMayRunInTwoModes) {
    constexpr std::string_view table =
        "Benchmark  Mode  Cnt  Score  Error  Units\nB.g:get  thrpt  5  4.000 ? 0.1  ops/s\n"
        "B.g:get  avgt  5  0.250 ? 0.1  s/op\n";
    const Measurements read = read_results({table, table});
    ASSERT_EQ(read.all.size(), 2U);
    EXPECT_EQ(read.all[1].metric, "get_avgt");
    EXPECT_THAT(read.all[1].values, testing::ElementsAre(0.25, 0.25));
}

TEST(Tools, JmhsIterationsWithoutACollectionTakeNoCollectorTime) {
    const Measurements read = read_results({
        R"([{"benchmark": "B.m", "mode": "avgt", "primaryMetric": {"score": 1, "scoreUnit": "s/op", "rawData": [[1, 1], [1, 1]]},
            "secondaryMetrics": {"gc.count": {"score": 1, "scoreUnit": "counts", "rawData": [[1, 0], [0, 0]]},
                                 "gc.time": {"score": 20, "scoreUnit": "ms", "rawData": [[20], []]}}}])",
        "# Benchmark mode: Average time, time/op\n# Benchmark: B.m\n# Fork: 1 of 1\n"
        "Iteration   1: 1.000 s/op\n      gc.count: 1.000 counts\n      gc.time: 8.000 ms\n"
        "Iteration   2: 1.000 s/op\n      gc.count: ≈ 0 counts\n"});
    EXPECT_THAT(read.all.at(read.places.at({"B.m", "gc.time"})).values, testing::ElementsAre(10, 0, 4));
}

TEST(Tools, JmhsScoreStandsInForMissingIterations) {
    const Measurements read = read_results({R"([{"benchmark": "B.m", "mode": "avgt", "forks": 3,
        "primaryMetric": {"score": 10, "scoreUnit": "ns/op", "rawData": []},
        "secondaryMetrics": {"instructions": {"score": 40, "scoreUnit": "#/op", "rawData": [[], [], []]}}}])"});
    EXPECT_THAT(read.all.at(0).values, testing::ElementsAre(10));
    EXPECT_THAT(read.all.at(1).values, testing::ElementsAre(40));
    EXPECT_TRUE(read.obstacles.empty());
}

TEST(Tools, SpreadIsSplitBetweenAndWithinForks) {
    const IterationSpread spread = spread_of(read_results({jmh_json}).all[0]);
    EXPECT_NEAR(spread.within, std::sqrt(2) / 3.5, 1e-9);
    EXPECT_NEAR(spread.between, std::sqrt(4.5 - 1) / 3.5, 1e-9);
    EXPECT_FALSE(spread.still_warming);
    EXPECT_NEAR(
        *spread_of({.values = {9, 18, 27}, .iterations = {{10, 9, 8}, {20, 18, 16.1}, {30, 27, 23.9}}}).still_warming,
        0.2, 0.001);
}

TEST(Tools, HyperfineLeavesOutFailedRunsAndSecrets) {
    const Measurements read = read_results(
        {R"({"results": [{"command": "app --password hunter2", "times": [1, 2, 0.1], "exit_codes": [0, 0, 1]},
                                                             {"command": "other", "times": [3, 4]}]})"});
    const Series series = match_commands(read).at(0);
    EXPECT_THAT(series.a, testing::ElementsAre(1, 2));
    EXPECT_THAT(series.b, testing::ElementsAre(3, 4));
    EXPECT_THAT(series.a_name, testing::Not(testing::HasSubstr("hunter2")));
    EXPECT_EQ(read.warnings.size(), 1U);
}

TEST(Tools, AJMeterFileIsOneLaunch) {
    const Measurements read = read_results(
        {"timeStamp,elapsed,label,success\n1000,500,a,true\n1500,1500,\"b,\nc\",false\n",
         R"(<testResults><httpSample t="250" ts="1000" s="true"><httpSample t="9" ts="1"/></httpSample></testResults>)"});
    EXPECT_THAT(read.all[0].values, testing::ElementsAre(1, 4));
    EXPECT_THAT(read.all[1].values, testing::ElementsAre(1, 0.25));
    for (const std::string row : {"1.49226E+12;5", "1492260110340;1.425", "1492260110;5"}) {
        EXPECT_THROW(read_results({"timeStamp;elapsed;success\n" + row + ";true\n"}), Error) << row;
    }
}

TEST(Tools, JMetersTransactionsCountOnlyWithoutRequests) {
    const std::string header = "timeStamp,elapsed,responseMessage,success\n",
                      whole =
                          "1000,1000,\"Number of samples in transaction : 2, number of failing samples : 0\",true\n",
                      parts = "1000,500,OK,true\n1500,500,OK,true\n";
    const Measurements read = read_results({header + parts + whole, header + whole + parts, header + whole,
                                            R"(<testResults><httpSample t="500" ts="1000" rm="OK"/>
                         <sample t="500" ts="1000" rm="Number of samples in transaction : 1"/></testResults>)"});
    EXPECT_THAT(read.all[0].values, testing::ElementsAre(2, 2, 1, 2));
    EXPECT_THAT(read.all[1].values, testing::ElementsAre(0.5, 0.5, 1, 0.5));
}

TEST(Tools, GoBenchmarksOnOneSideOnlyAreListed) {
    std::vector<std::string> warnings;
    const auto series = match_measurements(
        read_results({"pkg: a\nBenchmarkX-8 \t10\t 5.0 ns/op\t 3 MB/s\nBenchmarkX-8 10 7 ns/op 2 MB/s\nPASS\n"}),
        read_results({"BenchmarkX-8 10 9 ns/op 1 MB/s\nBenchmarkY-8 10 1 ns/op\n"}), warnings);
    ASSERT_EQ(series.size(), 2U);
    EXPECT_THAT(series[0].a, testing::ElementsAre(5, 7));
    EXPECT_TRUE(series[0].primary);
    EXPECT_TRUE(series[1].traits.higher_is_better);
    EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("only in B, so not compared: Y-8")));
}

TEST(Tools, GoBenchmarksMaySayWhichWayIsBetter) {
    const Measurements read = read_results(
        {"BenchmarkX 1 5 hits 3 faults/s 2 B/op\nUnit hits assume=exact better=higher\nUnit faults/s better=lower\n"});
    ASSERT_EQ(read.all.size(), 3U);
    for (const Measurement& measurement : read.all)
        EXPECT_EQ(measurement.traits.higher_is_better, measurement.unit == "hits") << measurement.unit;
}

TEST(Tools, CorpusLogsGiveJmhsOwnScores) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    for (const std::string name : {"re2j-benchmark__00_orig", "ojalgo__adopt_openj9_multiply"}) {
        std::vector<std::string> unmatched;
        const auto all = match_measurements(read_measurements({*corpus / "jmh-text" / (name + ".log")}, {}),
                                            read_measurements({*corpus / "jmh-csv" / (name + ".csv")}, {}), unmatched);
        EXPECT_TRUE(unmatched.empty());
        for (const Series& series : all)
            EXPECT_NEAR(stats::summarize(series.a).mean, series.b.at(0), 0.001) << series.benchmark;
    }
}

}  // namespace perfgap::experiment
