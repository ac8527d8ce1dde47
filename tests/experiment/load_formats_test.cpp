// A load generator's file is one launch, in each of its formats.

#include <gmock/gmock.h>

#include "base/error.h"
#include "experiment/results/measurements.h"
#include "support/paths.h"

namespace perfgap::experiment {
namespace {

using Figures = std::map<std::string, double>;

Measurements read_file_of(const std::string& content) {
    const test::TempDir folder;
    return read_measurements({folder.write("results", content)}, {});
}

void expect_figures(const std::string& content, const Figures& expected) {
    Figures found;
    for (const Measurement& measurement : read_file_of(content).all) {
        ASSERT_EQ(measurement.values.size(), 1U) << content;
        found[measurement.benchmark + (measurement.benchmark.empty() ? "" : " ") + measurement.metric] =
            measurement.values[0];
    }
    EXPECT_EQ(found.size(), expected.size()) << content << testing::PrintToString(found);
    for (const auto& [name, value] : expected)
        EXPECT_NEAR(found[name], value, 1e-6 * value) << name << " of " << content;
}

Figures load(double throughput, double latency, std::optional<double> p99, std::optional<double> errors) {
    Figures figures{{"throughput", throughput}, {"latency", latency}};
    if (p99) figures["latency_p99"] = *p99;
    if (errors) figures["errors"] = *errors;
    return figures;
}

TEST(LoadFormats, TablesOfRequests) {
    expect_figures(
        "starttime\tseconds\tctime\tdtime\tttime\twait\nSat Jan 02 10:00:00 2027\t1798884000\t1\t99\t100\t90\n"
        "Sat Jan 02 10:00:03 2027\t1798884003\t1\t999\t1000\t90\n",
        load(0.5, 0.55, 1, {}));
    expect_figures(
        "response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,status-code,offset\n"
        "0.1,0,0,0,0,0,200,0.0\n0.3,0,0,0,0,0,503,0.2\n",
        load(4, 0.2, 0.3, 1));
    expect_figures(
        "request-start,DNS,DNS+dialup,Response-delay,request-duration,bytes,status\n0,0,0,0,0.1,5,200\n0.2,0,0,0,0.3,5,"
        "200\n",
        load(4, 0.2, 0.3, 0));
    expect_figures(
        "metric_name,timestamp,metric_value,check\nhttp_req_duration,1798884000100,100.0,\nhttp_req_failed,"
        "1798884000100,1.0,\n"
        "vus,1798884000200,7,\nhttp_req_duration,1798884000500,300.0,\niteration_duration,1798884000500,900,\n",
        load(4, 0.2, 0.3, 1));
    expect_figures(R"({"type":"Metric","data":{"name":"http_req_duration"},"metric":"http_req_duration"}
{"metric":"http_req_duration","type":"Point","data":{"time":"2027-01-02T11:00:00.1+01:00","value":100}}
{"metric":"http_req_duration","type":"Point","data":{"time":"2027-01-02T10:00:00.5Z","value":300}})",
                   load(4, 0.2, 0.3, 0));
}

TEST(LoadFormats, Summaries) {
    expect_figures(
        "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s,99%\nGET,/a,60,0,20,100,48\n"
        ",Aggregated,120,1,25.4,200.0,60\n",
        load(200, 0.0254, 0.06, 1));
    expect_figures(
        "   Aggregated  10  0(0.00%) |  9  1  9  9 |  5.00  0.00\n   Aggregated  240  5(2.08%) |  22  20  32  23 |  "
        "87.60  1.83\n"
        "Type Name 50%  66%  75%  80%  90%  95%  98%  99%  99.9% 99.99% 100% # reqs\n"
        "   Aggregated  23 23 23 24 24 25 26 29 33 33 33  240\n",
        load(87.6, 0.022, 0.029, 5));
    for (const char* failed : {"1.57% 3 out of 191", "1.57% ✓ 3  ✗ 188"}) {
        expect_figures(std::string("  ✓ http_req_duration....: \033[36mavg=820.5µs\033[0m p(99)=1.2s\n    { "
                                   "expected_response:true }...: avg=1ms\n"
                                   "    http_req_failed....: ") +
                           failed + "\n    http_reqs....: 191   95.37/s\n",
                       load(95.37, 820.5e-6, 1.2, 3));
    }
    expect_figures("  checks....: 90.00% 9 out of 10\n  iteration_duration...: avg=1m2s\n  iterations....: 10  0.5/s\n",
                   load(0.5, 62, {}, 1));
    expect_figures(R"({"metrics": {"http_reqs": {"count": 10, "rate": 5}, "http_req_failed": {"passes": 2, "fails": 8},
                       "http_req_duration": {"avg": 20}}})",
                   load(5, 0.02, {}, 2));
    expect_figures(R"json({"metrics": {"http_reqs": {"values": {"count": 10, "rate": 5}},
                       "http_req_duration": {"values": {"avg": 20, "p(99)": 30}}}})json",
                   load(5, 0.02, 0.03, 0));
}

TEST(LoadFormats, OhasRequestsThatTheDeadlineCutOffAreNoErrors) {
    for (const auto& [mean, p99] :
         {std::pair("0.0500 secs", "0.0800 secs"), {"50.0000 ms", "80.0000 ms"}, {"0.0500 sec", "0.0800 sec"}}) {
        expect_figures(
            fmt::format(
                "Summary:\n  Success rate:\t100.00%\n  Total:\t2000.0 ms\n  Average:\t{}\n  Requests/sec:\t1000.0\n"
                "  99.00% in {}\n  99.90% in 9.0 secs\nStatus code distribution:\n  [200] 1948 responses\n\n"
                "Error distribution:\n  [50] aborted due to deadline\n  [2] connection error\n",
                mean, p99),
            load(1000, 0.05, 0.08, 2));
    }
    expect_figures(R"({"summary": {"requestsPerSec": 1000, "average": 0.05}, "latencyPercentiles": {"p99": 0.08},
        "statusCodeDistribution": {"200": 1947, "500": 3}, "errorDistribution": {"aborted due to deadline": 50}})",
                   load(1000, 0.05, 0.08, 3));
}

TEST(LoadFormats, WrksPercentilesAreTheCorrectedOnesOrNone) {
    const std::string start = "  Thread Stats\n    Latency 120.00ms\n",
                      end = "  100 requests in 10s\nRequests/sec: 10.00\n";
    expect_figures(start +
                       "  (HdrHistogram - Recorded Latency)\n 99.000% 1.20s\n  (HdrHistogram - Uncorrected Latency)\n "
                       "99.000% 6.00ms\n" +
                       end,
                   load(10, 0.12, 1.2, 0));
    expect_figures(start + "     99%    0.00us\n" + end, load(10, 0.12, {}, 0));
}

TEST(LoadFormats, JMeterAsItIsReallyWritten) {
    const Figures two = load(2 / 1.3, 0.3, 0.3, 0);
    const std::string header = "timeStamp,elapsed,label,threadName,success\n";
    expect_figures(header +
                       "1798884000000,300,a,T1,true\n1798884000000,100,a-0,T1,true\n1798884000100,200,a-1,T1,true\n"
                       "1798884000100,90,a-1-0,T1,true\n1798884001000,300,a-2,T1,true\n",
                   two);
    expect_figures(header + "2026/12/31 23:59:59.500,300,a,T1,true\n2027/01/01 00:00:00.500,300,a,T1,true\n", two);
    expect_figures("1798884000000,300,a,200,OK,T1,text,true,900,90\n1798884001000,300,a,200,OK,T1,text,true,900,90\n",
                   two);
    const std::string xml =
        "<testResults>\n<httpSample t=\"300\" ts=\"1798884000000\"/>\n<httpSample t=\"300\" ts=\"1798884001000\"/>\n";
    expect_figures(xml, two);
    expect_figures(xml + "<httpSample t=\"30", two);
}

TEST(LoadFormats, RubysHarnesses) {
    expect_figures(
        "Warming up ---\n  add  454.993k i/100ms\nCalculating ---\n"
        "   add 2   27.116M (±13.0%) i/s -  8.190M in  0.307938s\na label that is very long\n"
        "      99.115 (± 0.0%) i/s   (10.09 ms/i) -  36.000 in  0.363213s\nComparison:\n  add 2: 27115783.9 i/s\n",
        {{"add 2 throughput", 27.116e6}, {"a label that is very long throughput", 99.115}});
    expect_figures(R"([{"name": "add", "ips": 12.5, "stddev": 1}])", {{"add throughput", 12.5}});
    expect_figures(
        "Rehearsal ---\nsort  0.900000  0.000000  0.900000 (  0.950000)\n------ total: 0.9sec\n\n   user system total "
        "real\n"
        "sort  0.100000  0.020000  0.120000 (  0.130000)\nsort  2.000000  0.000000  2.000000 (  3.000000)\n",
        {{"sort wall", 0.13}, {"sort cpu", 0.12}, {"sort (2) wall", 3}, {"sort (2) cpu", 2}});
}

TEST(LoadFormats, WhatIsNotReadIsNamed) {
    for (const auto& [content, name] : std::map<std::string, std::string>{
             {"[0.004s][info][gc] Using G1\n[0.2s][info][gc] GC(0) Pause Young 24M->3M(256M) 1.9ms\n", "a GC log"},
             {"RUN\tshop.Simulation\tsimulation\t1798884000000\t \t3.9.5\nREQUEST\t\thome\t1\t2\tOK\n", "Gatling"},
             {"PERFILE2h", "perf script"},
             {"Percentage served,Time in ms\n0,20.1\n1,20.2\n", "ab's table of percentiles"},
             {"Timestamp,User Count,Type,Name\n1798884000,2,,Aggregated\n", "_stats.csv"},
             {"JAVA PROFILE 1.0.2", "perfgap heap"}}) {
        EXPECT_THAT([&] { read_file_of(content); }, testing::ThrowsMessage<Error>(testing::HasSubstr(name)));
    }
}

}  // namespace
}  // namespace perfgap::experiment
