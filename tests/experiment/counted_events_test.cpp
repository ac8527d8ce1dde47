#include "experiment/running/counted_events.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "experiment/verdicts/metrics.h"

namespace perfgap::experiment {
namespace {

TEST(CountedEvents, GiveScaledCountsPerOperationAndTheirRatios) {
    const std::vector<os::PerfEvent> events{{"cycles"}, {"instructions"}, {"memory-stalls"}, {"llc-misses"}};
    Launch launch;
    add_counted_metrics(launch, events, {{4000, 10, 10}, {3000, 10, 5}, {250, 8, 2}, {0, 10, 0}}, 100);
    EXPECT_EQ(launch.metrics, (Metrics{{"cycles_per_op", 40},
                                       {"instructions_per_op", 60},
                                       {"memory_stalls_per_op", 10},
                                       {"ipc", 1.5},
                                       {"memory_stall_pct", 25}}));
    EXPECT_THAT(launch.notes, testing::Contains(testing::HasSubstr("llc-misses never got")));
    EXPECT_THAT(launch.notes, testing::Contains(testing::HasSubstr("scaled up")));
    for (const std::string& name : counted_metric_names(events, false)) {
        EXPECT_EQ(traits_of(name).higher_is_better, name == "ipc") << name;
    }
}

}  // namespace
}  // namespace perfgap::experiment
