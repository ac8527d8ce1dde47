#include "answers/profile/timeline.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace perfgap::answers {
namespace {

// Of ten slices of one second.
std::vector<double> weights_by_slice(bool are_spans) {
    constexpr int64_t second = 1'000'000'000;
    const std::vector<profile::Sample> samples{{.time = second / 2, .weight = 2, .objects = 1},
                                               {.time = 5 * second, .weight = 5, .objects = 2},
                                               {.time = 10 * second - 1, .weight = 0.25, .objects = 1}};
    const auto timeline = timeline_of({.node_of_stack = {0}}, samples, are_spans, 0,
                                      [](const profile::Sample& sample) { return sample.weight; });
    std::vector<double> weights(timeline.slices);
    for (const auto& entry : timeline.costs) weights.at(entry.slice) += entry.cost;
    return weights;
}

TEST(Timeline, PutsAnInstantInOneSliceAndSpreadsASpanOverItsLength) {
    using testing::DoubleEq;
    using testing::Pointwise;
    EXPECT_THAT(weights_by_slice(false), Pointwise(DoubleEq(), std::vector<double>{2, 0, 0, 0, 0, 5, 0, 0, 0, 0.25}));
    EXPECT_THAT(weights_by_slice(true), Pointwise(DoubleEq(), std::vector<double>{2, 0, 1, 2, 2, 0, 0, 0, 0, 0.25}));
}

}  // namespace
}  // namespace perfgap::answers
