#include "profile/formats/jfr/jfr_weights.h"

#include <gmock/gmock.h>

#include "profile/formats/builder.h"
#include "profile/views/tally.h"

namespace perfgap::profile::jfr_weights_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class JfrWeights : public testing::Test {
protected:
    void allocate(int64_t tid, std::initializer_list<double> weights) {
        for (const double weight : weights)
            findings.allocation_samples.push_back(
                {.time = ++time, .weight = weight, .thread = builder.thread("", tid)});
    }
    void throw_some(int count) {
        for (; count > 0; --count) findings.exceptions.push_back({.time = ++time, .weight = 1});
    }
    std::vector<double> settled(const char* event) {
        settle_weights(findings, builder.profile);
        std::vector<double> weights;
        for (const Sample& sample : builder.profile.samples.at(event)) weights.push_back(sample.weight);
        return weights;
    }

    Builder builder{"java"};
    jfr::Findings findings;
    int64_t time = 0;
};

TEST_F(JfrWeights, AThreadsPastIsTakenOffItsFirstAllocationSample) {
    findings.allocated[0] = {{1, 4000}, {2, 9000}, {4, 7000}};
    findings.carrier_threads = {4};
    allocate(1, {4050, 10});
    allocate(2, {30, 40});        // it had a sample in the file before
    allocate(3, {500, 10});       // it began later
    allocate(0, {20, 7025, 20});  // virtual threads
    EXPECT_THAT(settled("alloc"), ElementsAre(50, 10, 30, 40, 500, 10, 20, 25, 20));
    EXPECT_THAT(builder.profile.warnings, ElementsAre(HasSubstr("before the recording")));
}

TEST_F(JfrWeights, AnUnknownPastLeavesTheFirstAllocationSampleAsHeavyAsTheOthers) {
    findings.started_threads = {3};
    allocate(1, {4000, 10, 30});
    allocate(2, {9000});
    allocate(3, {500});
    EXPECT_THAT(settled("alloc"), ElementsAre(20, 10, 30, 20, 500));
}

TEST_F(JfrWeights, ThrottledExceptionsShareTheCountOfTheirTime) {
    findings.settings["JavaExceptionThrow#throttle"] = "100/s";
    throw_some(1);
    findings.throwables[++time] = 5000;
    throw_some(2);
    findings.throwables[++time] = 5200;
    findings.throwables[++time] = 5210;
    throw_some(2);
    findings.throwables[++time] = 5220;
    throw_some(1);
    EXPECT_THAT(settled("exception"), ElementsAre(100, 100, 100, 10, 10, 10));
}

TEST_F(JfrWeights, ThrottledExceptionsWithoutACountGetAWarning) {
    findings.settings["JavaExceptionThrow#throttle"] = "100/s";
    throw_some(20);
    EXPECT_THAT(settled("exception"), testing::Each(1));
    EXPECT_THAT(builder.profile.warnings, ElementsAre(HasSubstr("too low")));
}

TEST_F(JfrWeights, DatadogsExceptionsShareTheCountOfTheirClass) {
    const NameId common = builder.name("Common");
    findings.datadog_exceptions = {{.type = common}, {.type = builder.name("Rare")}, {.type = common}};
    findings.datadog_thrown[common] = 80;
    throw_some(1);
    EXPECT_THAT(settled("datadog-exception"), ElementsAre(40, 1, 40));
}

TEST_F(JfrWeights, AsyncProfilersZeroIsItsDefaultAndNoOtherPeriod) {
    findings.by_default = findings.wall_asleep = {{.weight = 1}};
    findings.settings = {{"event", "cpu"}, {"interval", "1000000"}, {"wall", "0"}};
    EXPECT_THAT(settled("wall"), ElementsAre(0.05));
    EXPECT_THAT(settled("cpu"), ElementsAre(testing::DoubleEq(0.001)));
    findings.settings = {{"event", "cpu"}, {"interval", "0"}, {"ExecutionSample#period", "20 ms"}};
    EXPECT_THAT(settled("cpu"), ElementsAre(0.01));
}

}  // namespace
}  // namespace perfgap::profile::jfr_weights_test
