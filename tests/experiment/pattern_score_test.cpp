#include "experiment/scores/pattern_score.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "experiment/results/load_output.h"

namespace perfgap::experiment {
namespace {

std::optional<PatternScore> score_in(const std::string& output, const std::string& pattern) {
    Plan plan;
    plan.score_pattern = checked_pattern(pattern, 1);
    return find_pattern_score(plan, output);
}

TEST(PatternScore, IsTheWholeNumberWithItsUnitAndItsOwnWords) {
    struct Case {
        const char *output, *pattern;
        double value;
        bool higher_is_better;
    };
    const std::vector<Case> cases{
        {"100 ops in 12 ms", R"(ops in (\d+))", 0.012, false},
        {"100 ops in 12 ms", R"((\d+) ops)", 100, true},
        {"12 ms 100 i/s", R"(ms (\d+))", 100, true},
        {"latency: 12 ms, 100 i/s, 3 errors", R"(, (\d+) i)", 100, true},
        {"ops: 100, took 12", R"((\d+)$)", 12, false},
        {"throughput 1,234.5\n", R"(([0-9.]+))", 1234.5, true},
        {"throughput 1,234,567", R"(throughput (\S+))", 1234567, true},
        {"throughput 12,5", R"(throughput (\S+))", 12.5, true},
        {"elapsed 12.75", R"(elapsed (\d+))", 12.75, false},
        {"elapsed,100,200", R"(elapsed,(\d+),)", 100, false},
        {"run-3 took 900ms.\r\n", R"(took (\S+))", 0.9, false},
        {"warm 5 s\nwarm 1.2 s\nDone.", R"(([\d.]+))", 1.2, false},
        {"real 1m30.5s", R"(real (\S+))", 90.5, false},
        {"3.5 \u00b5s/op", R"(^(?<score>\S+))", 3.5e-6, false},
        {"1.5e3 ns", R"(^(\S+))", 1.5e-6, false},
        {"1.2k ops/s", R"(^(\S+))", 1200, true},
        {"120 requests per minute", R"(^(\d+))", 2, true},
        {"5 samples/ms", R"(^(\d+))", 5000, true},
        {"read 2 MiB/s", R"(read (\d+))", 2 << 20, true},
        {"used 1.5 GB", R"(used (\S+))", 1.5 * (1 << 30), false},
        {"4 errors/s", R"(^(\d+))", 4, false},
        {"score -2.5", R"(score (\S+))", -2.5, true},
    };
    for (const Case& each : cases) {
        SCOPED_TRACE(each.output);
        const PatternScore score = score_in(each.output, each.pattern).value_or(PatternScore{});
        EXPECT_DOUBLE_EQ(score.value, each.value);
        EXPECT_EQ(score.kind.higher_is_better, each.higher_is_better);
    }
}

TEST(PatternScore, WhatIsUnclearIsRefused) {
    EXPECT_FALSE(score_in("score none", R"(score (\S+))"));
    EXPECT_THROW(score_in("score 0,987", R"(score (\S+))"), UsageError);
    EXPECT_THROW(score_in("score 1,20,3", R"(score (\d+))"), UsageError);
    EXPECT_THROW(score_in("5 ms, result 7", R"(result (\d+))"), UsageError);
}

}  // namespace
}  // namespace perfgap::experiment
