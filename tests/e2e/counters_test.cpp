#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "os/counters/sampled_counters.h"
#include "recording/writer.h"
#include "support/shell.h"

namespace perfgap::counters_test {
namespace {

using nlohmann::json;
using test::Outcome;
using testing::HasSubstr;

class PerfEvents : public testing::Test {
protected:
    static std::string obstacle(const char* event) { return os::why_not_sampled(os::find_perf_event(event)); }
    void SetUp() override {
        if (!obstacle("page-faults").empty()) GTEST_SKIP() << obstacle("page-faults");
    }

    void record(const std::string& options, int scale = 1) const {
        const Outcome outcome = shell.run(fmt::format("perfgap record {} -- java Faults {}", options, scale));
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    }
    json view(const std::string& command) const {
        return shell.run("perfgap " + command + " --format json --limit 0").json();
    }
    static double total(const json& top, const std::string& name) {
        return test::find_row(top, "rows", "name", name)["total_weight"];
    }

    test::Shell shell;
};

TEST_F(PerfEvents, PageFaultsAreAttributedAndEveryViewReadsThem) {
    record("-e cpu,page-faults --period 20 -o a.pgr");
    record("-e Page-Faults --period 20 -o b.pgr", 2);
    const json top = view("top a.pgr -e page-faults");
    EXPECT_NEAR(total(top, "Faults.few"), 4000, 800);
    EXPECT_NEAR(total(top, "Faults.many"), 12'000, 2400);
    EXPECT_GT(total(top, "JNI_CreateJavaVM"), 500);
    EXPECT_EQ(view("top a.pgr")["summary"]["event"], "cpu");
    EXPECT_NEAR(total(view("top b.pgr --by thread"), "other"), 8000, 1600);
    EXPECT_EQ(view("callers b.pgr Faults.many")["tables"]["callers"].at(0)["name"], "Faults.main");
    EXPECT_THAT(shell.run("perfgap flame b.pgr -o page.html").out, HasSubstr(" page-faults)"));
    const json diff = view("diff a.pgr b.pgr -e page-faults --work-a 1 --work-b 1")["summary"];
    EXPECT_NEAR(diff["b"].get<double>() - diff["a"].get<double>(), 4000, 2500);
    for (const std::string file : {"out.pb.gz", "out.collapsed"}) {
        shell.run("perfgap convert a.pgr -e page-faults -o " + file);
        EXPECT_EQ(total(view("top " + file), "Faults.many"), total(top, "Faults.many")) << file;
    }
}

TEST_F(PerfEvents, EachContextSwitchIsCreditedToTheCallThatSlept) {
    if (!obstacle("context-switches").empty()) GTEST_SKIP() << obstacle("context-switches");
    record("-e context-switches -o out.pgr");
    // A busy machine adds some, and may let a timer expire before the thread sleeps.
    const json top = view("top out.pgr");
    EXPECT_NEAR(total(top, "Faults.napOnce"), 110, 40);
    EXPECT_NEAR(total(top, "Faults.napThrice"), 330, 100);
}

TEST_F(PerfEvents, CompareCountsWholeTreesAndPerOperation) {
    const json batch = view(
        "compare 'env true; :' 'for i in $(seq 20); do env true; done' --runs 4 --counters page-faults "
        "--metric page_faults");
    const json faults = test::find_row(batch, "metrics", "metric", "page_faults");
    EXPECT_GT(faults["b"].get<double>(), 8 * faults["a"].get<double>());
    EXPECT_EQ(faults["verdict"], "worse");

    // For each line in its pipe, a server starts so many processes. Only the second load is measured.
    shell.write("serve",
                "mkfifo in$2 out$2; echo up; while read -r _ <in$2; do seq $1 | xargs -n1 true; echo >out$2; done");
    const json server = view(
        "compare 'sh serve 10 {port}' 'sh serve 30 {port}' --ready-log up --runs 1 --warmup 1 --duration 1 "
        "--no-profile "
        "--load 'echo >in{port}; cat out{port}; echo 10' --throughput-pattern '(\\d+)' "
        "--operations-pattern '(\\d+)' --counters page-faults");
    const json per_op = test::find_row(server, "metrics", "metric", "page_faults_per_op");
    const double per_process = (per_op["b"].get<double>() - per_op["a"].get<double>()) * 10 / 20;
    EXPECT_THAT(per_process, testing::AllOf(testing::Gt(30), testing::Lt(faults["a"].get<double>())));
}

TEST_F(PerfEvents, WhatCannotBeHadIsRefusedBeforeTheCommandRuns) {
    const auto refusal = [&](const std::string& options, int exit_code) {
        const Outcome outcome = shell.run("perfgap record -o out.pgr " + options + " -- touch ran");
        EXPECT_EQ(outcome.exit_code, exit_code) << options;
        return outcome.err;
    };
    EXPECT_THAT(refusal("-e page-fautls", 2), HasSubstr("'page-fautls' is no event"));
    EXPECT_THAT(refusal("-e cpu-clock --period 10", 2), HasSubstr("at least 100000"));
    EXPECT_THAT(refusal("--period 10", 2), HasSubstr("only to perf events"));
    const json hardware = test::find_row(view("doctor --java true"), "checks", "name", "hardware counters");
    EXPECT_EQ(hardware["works"], obstacle("cycles").empty());
    if (!obstacle("cycles").empty()) {
        EXPECT_THAT(refusal("-e hardware", 1), HasSubstr(obstacle("cycles")));
        EXPECT_THAT(shell.run("perfgap compare 'touch ran' true --counters r11c").err,
                    HasSubstr("'r11c' is unavailable"));
    }
    EXPECT_FALSE(std::filesystem::exists(shell / "ran"));
}

TEST(HardwarePresets, TopGivesTheirRatios) {
    recording::Writer writer(1);
    const uint32_t thread = writer.thread(1, "main", recording::ThreadRole::application);
    const uint32_t node = writer.node(0, writer.frame({.symbol = "App.run"}));
    for (const auto& [event, weight] :
         {std::pair("cycles", 4000U), {"instructions", 6000U}, {"memory-stalls", 1000U}, {"llc-misses", 12U}}) {
        for (int i = 0; i < 200; ++i)
            writer.sample(event, {i, thread, node, weight}, recording::Record::counter_samples);
    }
    const test::Shell shell;
    shell.write("in.pgr", std::string(recording::bytes_of(recording::FileHeader{})) + writer.take_chunk(0));
    const json summary = shell.run("perfgap top in.pgr --format json").json()["summary"];
    EXPECT_EQ(summary["event"], "cycles");
    EXPECT_DOUBLE_EQ(summary["ipc"], 1.5);
    EXPECT_NEAR(summary["ipc_high"], 1.5 * std::exp(0.196), 0.001);
    EXPECT_DOUBLE_EQ(summary["memory_stall_pct"], 25);
    EXPECT_DOUBLE_EQ(summary["llc_misses_pki"], 2);
}

}  // namespace
}  // namespace perfgap::counters_test
