#include <gtest/gtest.h>

#include "answers/comparison/attribution.h"

namespace perfgap::answers {
namespace {

// The profiles show +0.7 s in one module, with that standard error. Runs without the profiler show +0.5 s.
report::Waterfall::Step last_step(double error_of_profiles) {
    const profile::Costs costs;
    const stats::Estimate sampled{0.7, error_of_profiles, 10};
    const profile::Attribution attribution{.modules = {{.name = "compiled code", .difference = {1, 1.7, sampled}}},
                                           .total_a = 1,
                                           .total_b = 1.7,
                                           .total_change = sampled,
                                           .tree = {{1, 1.7}}};
    const AttributionView view{
        .costs = costs, .attribution = attribution, .total_change = {0.5, 0.01, 10}, .total_is_measured = true};
    return std::get<report::Waterfall>(attribution_figures(view).front().data).steps.back();
}

TEST(Remainder, IsSignificantIfItExceedsTheErrorsOfBothTotals) {
    const report::Waterfall::Step sure = last_step(0.01), unsure = last_step(0.2);
    EXPECT_NEAR(sure.delta, -0.2, 1e-9);
    EXPECT_LT(sure.high, 0);
    EXPECT_TRUE(sure.significant);
    EXPECT_GT(unsure.high, 0);
    EXPECT_FALSE(unsure.significant);
}

}  // namespace
}  // namespace perfgap::answers
