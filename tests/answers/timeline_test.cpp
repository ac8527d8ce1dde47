#include "answers/profile/timeline.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace perfgap::answers {
namespace {

constexpr int64_t timeline_second = 1'000'000'000;

// Of a recording of 40 seconds, which begins at 100 on the samples' clock.
report::FlameGraph::Timeline timeline_with(const std::vector<profile::Sample>& samples, bool are_spans,
                                           const profile::Filter& filter = {}) {
    profile::Profile profile;
    profile.threads = {{.tid = 1}, {.tid = 2}};
    profile.span = {100 * timeline_second, 140 * timeline_second};
    return timeline_of(profile, {.node_of_stack = {0}}, samples, are_spans, filter);
}

// By the second at which a slice begins.
std::map<double, double> weights_by_slice(const report::FlameGraph::Timeline& timeline) {
    std::map<double, double> weights;
    for (const auto& entry : timeline.costs) weights[timeline.edges.at(entry.slice)] += entry.cost;
    return weights;
}

TEST(Timeline, PutsAnInstantInOneSliceAndSpreadsASpanOverItsLength) {
    using testing::DoubleEq;
    using testing::Pair;
    const std::vector<profile::Sample> samples{{.time = 100 * timeline_second - 1, .weight = 2, .objects = 1},
                                               {.time = 105 * timeline_second, .weight = 5, .objects = 2},
                                               {.time = 140 * timeline_second - 1, .weight = 0.25, .objects = 1}};
    EXPECT_THAT(weights_by_slice(timeline_with(samples, false)),
                testing::ElementsAre(Pair(0, 2), Pair(5, 5), Pair(39, 0.25)));
    EXPECT_THAT(weights_by_slice(timeline_with(samples, true)),
                testing::ElementsAre(Pair(0, DoubleEq(2)), Pair(2, DoubleEq(1)), Pair(3, DoubleEq(2)),
                                     Pair(4, DoubleEq(2)), Pair(39, DoubleEq(0.25))));
}

TEST(Timeline, CoversTheFiltersRangeWithRoundEdges) {
    const auto timeline = timeline_with({{.time = 103 * timeline_second, .weight = 1}}, false, {.from = 2.05, .to = 5});
    ASSERT_EQ(timeline.edges.size(), 31);
    EXPECT_EQ(timeline.edges[0], 2.05);
    EXPECT_EQ(timeline.edges[1], 2.1);
    EXPECT_EQ(timeline.edges[30], 5);
    EXPECT_TRUE(timeline.ends_early);
    EXPECT_THAT(weights_by_slice(timeline), testing::ElementsAre(testing::Pair(3, 1)));
}

TEST(Timeline, KeepsThreadsApartAlsoWithoutTimes) {
    const profile::Sample first{.weight = 1}, second{.weight = 10, .thread = profile::ThreadId{1}};
    EXPECT_THAT(timeline_with({first, first}, false).costs, testing::IsEmpty());
    const auto timeline = timeline_with({first, second, first, second}, false);
    EXPECT_THAT(timeline.edges, testing::IsEmpty());
    EXPECT_THAT(timeline.costs, testing::ElementsAre(testing::FieldsAre(0, 0, 0, 2), testing::FieldsAre(0, 1, 0, 20)));
}

}  // namespace
}  // namespace perfgap::answers
