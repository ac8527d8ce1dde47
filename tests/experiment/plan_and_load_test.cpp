#include <gmock/gmock.h>

#include <cmath>

#include "experiment/plan_file.h"
#include "experiment/running/context.h"
#include "experiment/running/steadiness.h"
#include "support/paths.h"

namespace perfgap::experiment {
namespace {

using testing::DoubleEq;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

constexpr const char* two_variants = "\n[[variant]]\ncommand = 'a'\n[[variant]]\ncommand = 'b'\n";

Plan plan_from(const std::string& text) {
    const test::TempDir dir;
    Plan plan = read_plan(dir.write("plan.toml", text));
    complete(plan);
    return plan;
}

TEST(PlanFile, ReadsDefaultsPhasesAndOptionSets) {
    const Plan plan = plan_from(R"(
        budget = "10m"
        precision = "2%"
        variant = [{ name = "old" }, { options = ["-Xmx1g", "-Xint"], env = { N = 5 } }]
        option_set = [{ name = "c1", options = "-XX:TieredStopAtLevel=1" }]
        phase = [{ clients = 1, seconds = "1m" }, { clients = 50, seconds = 5, repeats = 3 }]
        [defaults]
        command = "serve"
        [load]
        command = "wrk http://localhost:8123/"
    )");
    EXPECT_EQ(plan.stopping.budget, 600);
    EXPECT_EQ(plan.stopping.precision, 0.02);
    EXPECT_EQ(plan.variants[1].name, "B");
    EXPECT_EQ(plan.variants[1].command, "serve");
    EXPECT_EQ(plan.variants[1].port, 8123);
    EXPECT_FALSE(plan.load.phases[0].measured);
    EXPECT_TRUE(plan.load.phases[1].measured);
    const Context context = Context().with(plan.variants[1], plan.option_sets[0]);
    EXPECT_EQ(context.environment.at("_JAVA_OPTIONS"), "-Xmx1g -Xint -XX:TieredStopAtLevel=1");
    EXPECT_EQ(context.environment.at("N"), "5");
}

TEST(PlanFile, NamesTheLineAndTheFix) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"\nrusn = 3", "plan.toml:2: unknown key 'rusn'; did you mean 'runs'?"},
        {"[hooks]\nbefore = 'x'", "plan.toml:2: unknown key 'before'; the keys here are launch_setup"},
        {"runs = true", "plan.toml:1: runs: expected a number"},
        {"runs = 0", "plan.toml:1: runs: 0 is not between 1 and"},
        {"precision = 0.01", "plan.toml:1: precision: expected a percentage"},
        {"side_by_side = 'yes'", "expected true or false"},
        {"[helper]\nname = 'db'", "plan.toml:1: helper: expected a list of tables"},
        {"\n\n[[helper]]\nname = 'db'", "plan.toml:3: this table needs 'command'"},
        {"[defaults]\ncpus = '9999'", "plan.toml:2: cpus: CPU 9999 does not exist"},
        {"[load]\ncommand = 'x'\nerrors_pattern = '('", "plan.toml:3: errors_pattern: '(' is not a pattern"},
        {"[load]\ncommand = 'x {port}'", "the port of A is not known"},
        {"side_by_side = true\n[load]\ncommand = 'x http://127.0.0.1:8123'", "cannot share port 8123"},
        {"metric = 'throughput'", "there is no metric 'throughput'"},
        {"runs = ", "plan.toml:1: "}};
    for (const auto& entry : cases) {
        EXPECT_THAT([&] { plan_from(entry.first + two_variants); }, ThrowsMessage<Error>(HasSubstr(entry.second)));
    }
}

TEST(Placeholders, LeaveTheShellsBracesAlone) {
    const Context context{.placeholders = {{"port", "80"}, {"db.port", "5432"}}};
    EXPECT_EQ(context.expand("{port} {{port}} ${port} {db.port} {print $1} {"), "80 {80} ${port} 5432 {print $1} {");
}

TEST(LoadOutput, ReadsWrk) {
    const auto result = read_load_output(
        "    Latency   850.00us    1.10ms  20.00ms   90.00%\r\n  Latency Distribution\r\n     99%    1.20s \r\n"
        "  9000 requests in 2.00s, 1.00MB read\r\n  Socket errors: connect 1, read 2, write 3, timeout 4\r\n"
        "  Non-2xx or 3xx responses: 50\r\nRequests/sec:   4500.25\r\n");
    ASSERT_TRUE(result);
    EXPECT_EQ(result->throughput, 4500.25);
    EXPECT_EQ(result->operations, 9006);
    EXPECT_EQ(result->errors, 60);
    EXPECT_THAT(result->latency, Optional(DoubleEq(850e-6)));
    EXPECT_THAT(result->latency_p99, Optional(DoubleEq(1.2)));
}

TEST(LoadOutput, ReadsAbWithoutCountingPagesOfAnotherLength) {
    const auto result = read_load_output(
        "Complete requests:      200\nFailed requests:        90\n   (Connect: 0, Receive: 0, Length: 88, Exceptions: "
        "2)\n"
        "Non-2xx responses:      5\nRequests per second:    964.23 [#/sec] (mean)\n"
        "Time per request:       2.074 [ms] (mean)\nTime per request:       1.037 [ms] (mean, across all)\n  99%      "
        "8\n");
    ASSERT_TRUE(result);
    EXPECT_EQ(result->errors, 7);
    EXPECT_THAT(result->latency, Optional(DoubleEq(2.074e-3)));
    EXPECT_THAT(result->latency_p99, Optional(DoubleEq(8e-3)));
}

TEST(LoadOutput, ReadsHey) {
    const auto result = read_load_output(
        "Summary:\n  Total:\t1.0 secs\n  Average:\t0.0015 secs\n  Requests/sec:\t100.0\n  0.001 [7]\t|\n"
        "  99% in 0.0030 secs\nStatus code distribution:\n  [200]\t90 responses\n  [503]\t6 responses\n\n"
        "Error distribution:\n  [4]\tGet: connection refused\n");
    ASSERT_TRUE(result);
    EXPECT_EQ(result->operations, 100);
    EXPECT_EQ(result->errors, 10);
    EXPECT_EQ(result->latency_p99, 0.003);
}

TEST(LoadOutput, CorrectsHeyPastAMillionAnswers) {
    const auto result = read_load_output(
        "  Total:\t40.0 secs\n  Average:\t0.0080 secs\n  Requests/sec:\t100000.0\n"
        "  [200]\t999000 responses\n  [503]\t1000 responses\n");
    ASSERT_TRUE(result);
    EXPECT_EQ(result->operations, 4e6);
    EXPECT_EQ(result->errors, 4000);
    EXPECT_THAT(result->latency, Optional(DoubleEq(0.002)));
}

TEST(LoadOutput, LeavesOutTheErrorsOfEarlierRuns) {
    const std::string wrk = "  Thread Stats\n  90 requests in 1.00s\n", wrk_end = "Requests/sec: 90.00\n",
                      ab = "Complete requests: 90\n", ab_end = "Requests per second: 90.00 [#/sec] (mean)\n",
                      hey = "Summary:\n  Total:\t1.0 secs\n  Requests/sec:\t90.0\n  [200]\t90 responses\n";
    const std::vector outputs{wrk + "  Non-2xx or 3xx responses: 5\n" + wrk_end + wrk + wrk_end,
                              ab + "Non-2xx responses: 5\n" + ab_end + ab + ab_end,
                              hey + "Error distribution:\n  [5]\tGet: EOF\n" + hey};
    for (const std::string& output : outputs) {
        EXPECT_EQ(read_load_output(output).value().operations, 90) << output;
        EXPECT_EQ(read_load_output(output).value().errors, 0) << output;
    }
}

TEST(LoadOutput, ReadsJmetersLastTotalInAnyLocale) {
    const auto result = read_load_output(
        "summary =    600 in 00:00:18 =   35,4/s Avg:   270 Min:    50 Max:   500 Err:     0 (0,00%)\n"
        "summary =   1000 in 00:00:31 =   32,7/s Avg:   276 Min:    50 Max:   500 Err:     3 (0,30%)\n"
        "summary +    400 in 00:00:13 =   29,0/s Avg:   284 Min:    51 Max:   499 Err:     3 (0,75%) Active: 0\n");
    ASSERT_TRUE(result);
    EXPECT_EQ(result->throughput, 32.7);
    EXPECT_EQ(result->operations, 1000);
    EXPECT_EQ(result->errors, 3);
}

TEST(LoadOutput, ReadsByPatternsAndGuessesNoSeparator) {
    const LoadPatterns patterns{.throughput = R"(^rate (\S+))", .errors = R"(bad (\d+))", .latency = R"(mean (\S+))"};
    const auto result = read_load_output("rate 1\nrate 12,345.5\nmean 250us\n", patterns);
    ASSERT_TRUE(result);
    EXPECT_EQ(result->throughput, 12345.5);
    EXPECT_EQ(result->errors, 0);
    EXPECT_THAT(result->latency, Optional(DoubleEq(250e-6)));
    EXPECT_THAT([&] { read_load_output("rate 1,234", patterns); }, ThrowsMessage<Error>(HasSubstr("'1,234'")));
    EXPECT_FALSE(read_load_output("nothing", patterns));
    EXPECT_FALSE(read_load_output("nothing"));
}

TEST(LoadOutput, ReadsTheCorpus) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    const auto read = [&](const char* name) { return read_load_output(read_file(*corpus / name)).value(); };
    EXPECT_EQ(read("wrk/performance-plugin__WrkResultsQuick.wrk").throughput, 205.68);
    EXPECT_EQ(read("wrk/performance-plugin__WrkResultsWithErrors.wrk").errors, 12);
    EXPECT_THAT(read("wrk/performance-plugin__WrkResultsWithLatencyFlag.wrk").latency_p99, Optional(DoubleEq(0.04651)));
    EXPECT_EQ(read("jmeter/performance-plugin__summary.log").errors, 123);
    EXPECT_EQ(read("jmeter/performance-plugin__jmeter.log").throughput, 32.7);
}

bool level(std::initializer_list<double> throughputs) {
    std::vector<Slice> slices;
    for (const double throughput : throughputs) slices.push_back({.throughput = throughput});
    return throughput_is_level(slices);
}

TEST(Steadiness, TellsAClimbFromNoise) {
    EXPECT_TRUE(level({10, 50, 100, 100, 101, 100, 100, 101}));
    EXPECT_TRUE(level({100, 110, 95, 108, 97, 109}));
    EXPECT_FALSE(level({100, 102, 104, 106, 108, 110}));
    EXPECT_FALSE(level({50, 50, 50, 100, 100, 100}));
    EXPECT_FALSE(level({100, 100, 100}));
}

TEST(Steadiness, BlamesTheLoadGeneratorOnlyWhenItIsFull) {
    EXPECT_FALSE(
        load_generator_is_saturated({.end = 10, .server_cpu = 15, .load_cpu = 4, .busiest_load_thread = 0.4}, 2, true));
    EXPECT_FALSE(load_generator_is_saturated({.end = 10, .server_cpu = 9, .load_cpu = 20, .busiest_load_thread = 0.5},
                                             4, false));
    EXPECT_TRUE(
        load_generator_is_saturated({.end = 10, .server_cpu = 30, .load_cpu = 10, .busiest_load_thread = 1}, 8, true));
    EXPECT_TRUE(
        load_generator_is_saturated({.end = 10, .server_cpu = 7, .load_cpu = 12, .busiest_load_thread = 0.3}, 2, true));
}

TEST(Steadiness, WeighsBurstsByTheirOperations) {
    const std::vector<Slice> bursts{{.throughput = 100, .operations = 100, .errors = 5, .latency = 0.04},
                                    {.throughput = 300, .operations = 300, .errors = 0, .latency = 0.02}};
    const Slice total = total_of(bursts);
    EXPECT_EQ(total.throughput, 200);
    EXPECT_THAT(total.latency, Optional(DoubleEq(0.025)));
    EXPECT_GT(*total.errors / total.operations, tolerable_error_share);
}

}  // namespace
}  // namespace perfgap::experiment
