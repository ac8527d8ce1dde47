#include "experiment/results/csv.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/paths.h"

namespace perfgap::experiment {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Measurements read(std::string_view text, const ReadOptions& options = {}) {
    Measurements measurements;
    read_csv({text, "x.csv"}, options, measurements);
    return measurements;
}

}  // namespace

TEST(Csv, ReadsTheSameValuesHoweverTheyWereSaved) {
    for (const char* text : {
             "run,time\n1,1234.5\n2,7.25\n",
             "Run , TIME\r\n1, 1234.5\r\n\r\n,\r\n2, 7.25",
             "Nightly results, 2026\n\nrun,time,note\n1,1234.5,ok\n2,7.25,\"slow, \"\"odd\"\"\nrun\"\nTotal,1241.75,\n",
             "run;time\n1;1.234,5\n2;7,25\n",
             "run,time\n1,\"1,234.5\"\n2,7.25\n",
             "run\ttime\n1\t1 234,5\n2\t7,25\n",
             "run   time\n  1 1234.5\n  2   7.25\n",
             ",time\n0,1.2345e3\n1,+7.25\n",
             "# comment\n1234.5\n7.25\n",
             "time\n1234,5\n7,25\n",
             "run,time\n1,1234.5\nrun,time\n2,7.25\n3,n/a\n",
         }) {
        const Measurements measurements = read(text);
        ASSERT_EQ(measurements.all.size(), 1U) << text;
        EXPECT_THAT(measurements.all[0].values, ElementsAre(1234.5, 7.25)) << text;
    }
}

TEST(Csv, ABenchmarkMayBeNamedLikeASummary) {
    const Measurements measurements = read("benchmark,ms\nsum,1\nsum,2\nsort,5\nsort,6\nmean,3.5\n");
    ASSERT_EQ(measurements.all.size(), 2U);
    EXPECT_THAT(measurements.all[0].values, ElementsAre(1, 2));
}

TEST(Csv, AFirstCellWithoutAValueIsNoHeader) {
    const Measurements measurements = read("n/a\n12\n13\n");
    EXPECT_EQ(measurements.all.at(0).metric, "value");
    EXPECT_EQ(measurements.all.at(0).missing, 1U);
}

TEST(Csv, ReadsRowsBeyondThoseThatDecideTheColumns) {
    std::string text = "fork;time\n";
    for (int row = 0; row < 30'000; ++row) text += std::to_string(row / 15'000) + (row < 15'000 ? ";2\n" : ";4,5\n");
    EXPECT_THAT(read(text).all.at(0).values, ElementsAre(2, 4.5));
}

TEST(Csv, RefusesALogOfRequestsOrEventsAndComparesNoTimeStamps) {
    std::string ticks = "when,used_mb\n";
    for (int second = 0; second < 9; ++second) ticks += std::to_string(1798884000 + second) + ",51\n";
    for (const std::string& log :
         {ticks, std::string("url,ms\n/a,3\n/b,4\n"), std::string("status_code,latency\n200,3\n200,4\n"),
          std::string("ts,event,ms\n2027-01-02 10:00:00,gc,3\n2027-01-02 10:05:00,gc,4\n")}) {
        EXPECT_THAT([&] { read(log); }, ThrowsMessage<Error>(HasSubstr("log of requests or events"))) << log;
    }
    const Measurements nightly = read("started_at,ms\n1798884000,30\n1798970400,31\n");
    ASSERT_EQ(nightly.all.size(), 1U);
    EXPECT_THAT(nightly.all[0].values, ElementsAre(30, 31));
    EXPECT_THAT(read("run,url,ms\n1,/a,3\n1,/b,5\n2,/a,7\n").all.at(0).values, ElementsAre(4, 7));
}

TEST(Csv, NamesWhatIsWrongOrAmbiguous) {
    for (const auto& [text, message] : std::map<std::string, std::string>{
             {"", "has no numbers"},
             {"run,time\n1,2\n2,12 ms\n", "line 3: '12 ms' in the column time is not a number"},
             {"run;time\n1;1,234\n2;2,345\n", "--decimal"},
             {"12,5\n13,5\n", "one number or two"},
             {"run,time\n1,2\n2,3\n3,4,5\n", "line 4 has 3 cells"},
             {"a;b\n1.5;2,5\n", "another decimal mark"},
             {"run,time\n1,3\n2,\"2\n", "never closed"},
             {"time,Time\n1,2\n", "two columns"}}) {
        EXPECT_THAT([&] { read(text); }, ThrowsMessage<Error>(HasSubstr(message))) << text;
    }
    EXPECT_THAT(read("12,5\n13,5\n", {DecimalMark::comma}).all[0].values, ElementsAre(12.5, 13.5));
}

TEST(Csv, KeepsBenchmarksApartAndKnowsWhichWayIsBetter) {
    const Measurements measurements = read("benchmark,ops/s,errors/s\nparse,10,0\nwrite,500,1\nparse,11,0\n");
    ASSERT_EQ(measurements.all.size(), 4U);
    EXPECT_THAT(measurements.all[0].values, ElementsAre(10, 11));
    EXPECT_TRUE(measurements.all[0].traits.higher_is_better);
    EXPECT_FALSE(measurements.all[2].traits.higher_is_better);
}

TEST(Csv, TellsFromANameWhichWayIsBetter) {
    const auto expect = [](std::initializer_list<const char*> names, bool higher, Direction direction) {
        for (const char* name : names) {
            EXPECT_EQ(traits_of(name).direction, direction) << name;
            EXPECT_EQ(traits_of(name).higher_is_better, higher) << name;
        }
    };
    expect(
        {"ips", "ops/s", "Requests per second", "rowsPerSec", "MB/s", "req_sec", "Throughput (ops/ms)", "score", "tps"},
        true, Direction::known);
    expect({"mapper_ms", "time/s", "Time [s]", "pause_ms_per_s", "millis", "ms/op", "errors/s", "alloc_mb_per_s",
            "loops_ms", "p99", "footprint_kb", "stops_us", "Elapsed"},
           false, Direction::known);
    expect({"latency_score", "time_speedup"}, false, Direction::contradictory);
    expect({"value", "hit_rate", "requests"}, false, Direction::assumed);
}

TEST(Csv, TheRowsOfOneForkAreOneLaunch) {
    for (const char* column : {"fork", "Launch", "pid", "run", "jvm_id"}) {
        const auto read_back = read(column + std::string(",iteration,time\n1,1,10\n1,2,12\n2,1,20\n2,2,24\n"));
        ASSERT_EQ(read_back.all.size(), 1U) << column;
        EXPECT_THAT(read_back.all[0].values, ElementsAre(11, 22)) << column;
    }
}

TEST(Csv, RowsOfDifferentParametersAreDifferentBenchmarks) {
    const Measurements sweep = read("threads,size,millis\n4,10,1.5\n4,1000,90\n4,10,1.7\n4,1000,95\n");
    EXPECT_THAT(sweep.all.at(sweep.places.at({"size=1000", "millis"})).values, ElementsAre(90, 95));
    EXPECT_THAT(read("size,millis\n48211,3\n48230,4\n").all[0].values, ElementsAre(48211, 48230));
}

TEST(Csv, LeavesOutRowsThatFailed) {
    for (const char* text :
         {"time,exit_code\n5,0\n1,137\n", "time,status\n5,ok\n1,FAILED\n", "time,success\n5,1\n1,0\n"}) {
        const Measurements measurements = read(text);
        ASSERT_EQ(measurements.all.size(), 1U) << text;
        EXPECT_THAT(measurements.all[0].values, ElementsAre(5)) << text;
        EXPECT_TRUE(measurements.obstacles.at(0).is_failure) << text;
    }
}

TEST(Csv, DayTraderTablesGiveThePublishedChanges) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    for (const auto& [level, expected] :
         std::map<std::string, std::array<double, 3>>{{"default", {-3.64, -6.32, -0.90}},
                                                      {"warm", {-4.24, -5.29, -3.18}},
                                                      {"cold", {-5.05, -5.82, -4.28}},
                                                      {"noopt", {-3.30, -4.11, -2.49}}}) {
        const auto side = [&](const char* jdk) {
            return read_measurements({*corpus / "daytrader" / (level + jdk)}, {});
        };
        std::vector<std::string> warnings;
        const Judgement throughput =
            judge(match_measurements(side("-java8.csv"), side("-java11.csv"), warnings), {})[0];
        EXPECT_NEAR(throughput.change.fraction * 100, expected[0], 0.005) << level;
        // The published intervals are of the geometric means, which lie very near.
        EXPECT_NEAR(throughput.interval.low * 100, expected[1], 0.05) << level;
        EXPECT_NEAR(throughput.interval.high * 100, expected[2], 0.05) << level;
        EXPECT_EQ(throughput.verdict, Verdict::worse) << level;
    }
}

}  // namespace perfgap::experiment
