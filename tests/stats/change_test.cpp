#include "stats/change.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "stats/multiplicity.h"
#include "stats/rounding.h"

namespace perfgap::stats {

using testing::ElementsAre;
using Values = std::vector<double>;

TEST(Estimate, MatchesTheTablesOfStudentsT) {
    EXPECT_NEAR(critical_value(0.05, 1), 12.706, 1e-3);
    EXPECT_NEAR(critical_value(0.01, 10), 3.169, 1e-3);
    EXPECT_NEAR(critical_value(0.05, infinity), 1.960, 1e-3);
    EXPECT_NEAR((Estimate{2.228, 1, 10}.p_value()), 0.05, 1e-4);
}

TEST(Estimate, WelchDegreesFollowTheNoisierSide) {
    const Estimate gap = difference({1, 3, 4}, {6, 4, 9});
    EXPECT_DOUBLE_EQ(gap.value, 5);
    EXPECT_DOUBLE_EQ(gap.standard_error, 5);
    EXPECT_NEAR(gap.degrees, 625 / (81.0 / 4 + 256.0 / 9), 1e-9);
}

TEST(Change, PairingCancelsWhatBothSidesShare) {
    const Values a{1, 10, 100, 1000}, b{1.1, 11, 110, 1100};
    const Interval paired = paired_change(a, b).interval(0.05);
    EXPECT_NEAR(paired.low, 0.1, 1e-9);
    EXPECT_NEAR(paired.high, 0.1, 1e-9);
    EXPECT_LT(unpaired_change(a, b).interval(0.05).low, 0);
}

TEST(Change, ZerosAreComparedByDifference) {
    const Change change = unpaired_change(Values{0, 2, 4}, Values{2, 4, 6});
    EXPECT_DOUBLE_EQ(change.fraction, 1);
    EXPECT_NEAR(change.interval(0.05).high, 1 + 2.776 * std::sqrt(8.0 / 3) / 2, 1e-3);
    EXPECT_EQ(paired_change(Values{0, 0}, Values{0, 0}).interval(0.05).high, 0);
    EXPECT_TRUE(std::isnan(paired_change(Values{0, 0}, Values{5, 6}).fraction));
}

TEST(Change, IsTheRatioOfTheMeansAndLeansToALongTail) {
    Values a, b;
    for (int i = 0; i < 100; ++i) {
        a.push_back(1);
        b.push_back(i % 5 == 0 ? 2.4 : 0.7);
    }
    for (const auto change_of : {paired_change, unpaired_change}) {
        const Change change = change_of(a, b);
        EXPECT_NEAR(change.fraction, 0.04, 1e-9);
        // Clopper and Pearson give 12.7% to 29.2% for a share of 20 in 100, so -8.5% to +19.6% for the mean.
        EXPECT_NEAR(change.interval(0.05).low, -0.085, 0.015);
        EXPECT_NEAR(change.interval(0.05).high, 0.196, 0.015);
        EXPECT_NEAR(change.p_value(change.interval(0.05).low), 0.05, 1e-9);
        EXPECT_NEAR(change.p_value(change.interval(0.01).high), 0.01, 1e-9);
    }
}

TEST(Change, AllowsForRounding) {
    const Values a(3, 0.001), b(3, 0.002);
    Change change = unpaired_change(a, b);
    allow_for_rounding(change, rounding_error(a, decimal_step(a)), rounding_error(b, 0.001));
    EXPECT_NEAR(change.interval(0.05).low, 0, 1e-9);
    EXPECT_NEAR(change.interval(0.05).high, 4, 1e-9);
    EXPECT_EQ(rounding_error(Values{10, 12, 15}, 1), 0);
}

TEST(Change, OneRunHasNoInterval) {
    const Change change = unpaired_change(Values{2}, Values{3, 3.1});
    EXPECT_NEAR(change.fraction, 0.525, 1e-9);
    EXPECT_FALSE(change.effect.has_interval());
}

TEST(Change, RunsNeededFollowTheTextbookFormula) {
    const Change change{.fraction = 0.02, .effect = {0.02, 0.1 / std::sqrt(10), 9}, .baseline = 1, .runs = 10};
    EXPECT_NEAR(runs_to_decide(change, 0.01, 0.05), std::pow((1.96 + 0.8416) * 0.1 / 0.02, 2), 3);
    EXPECT_NEAR(runs_for_precision(change, 0.0102, 0.05), std::pow(1.96 * 0.1 / std::log(1.01), 2), 4);
}

TEST(Multiplicity, HolmStopsAtTheFirstFailure) {
    EXPECT_THAT(reject_familywise(Values{0.04, 0.01, 0.03, 0.005}, 0.05), ElementsAre(false, true, false, true));
}

TEST(Multiplicity, WeightsShareOutTheFalseDiscoveryRate) {
    const Values p_values{0.03, 0.03, 0.5, 0.9};
    EXPECT_THAT(reject_false_discoveries(p_values, Values{1, 1, 1, 1}, 0.05), ElementsAre(false, false, false, false));
    EXPECT_THAT(reject_false_discoveries(p_values, Values{17, 1, 1, 1}, 0.05), ElementsAre(true, false, false, false));
    EXPECT_THAT(reject_false_discoveries(Values{0.02, 0.02, 0.5}, Values{1, 1, 1}, 0.05),
                ElementsAre(true, true, false));
}

}  // namespace perfgap::stats
