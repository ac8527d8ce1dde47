#include <gmock/gmock.h>

#include "experiment/verdicts/verdict.h"

namespace perfgap::experiment {
namespace {

struct Demand {
    double wanted, used;
};

// Why two sides that took equally long side by side on two CPUs have no verdict.
std::string flaw_beside(Demand a, Demand b) {
    Experiment experiment{.side_by_side = true, .variants = {{.name = "A"}, {.name = "B"}}, .primary_metric = "wall"};
    for (int block = 0; block < 6; ++block) {
        const double noise = 0.01 * (block % 3);
        for (const auto& [name, demand] : {std::pair("A", a), std::pair("B", b)}) {
            experiment.launches.push_back({.block = block,
                                           .variant = name,
                                           .metrics = {{"wall", 2 + noise}},
                                           .cpus_used = demand.used - noise,
                                           .cpus_wanted = demand.wanted,
                                           .machine = {.cpus = 2}});
        }
    }
    return primary_of(judge(experiment), pairings_of(experiment).front()).series.flaw;
}

}  // namespace

TEST(SideBySide, GivesNoVerdictWhereTooFewCpusSlowOneSideMore) {
    EXPECT_THAT(flaw_beside({2, 1.1}, {1, 0.9}), testing::HasSubstr("so A was slowed down more"));
}

TEST(SideBySide, KeepsItsVerdictWhereBothSufferAlikeOrNeitherDoes) {
    EXPECT_EQ(flaw_beside({2, 1}, {2, 1}), "");
    EXPECT_EQ(flaw_beside({1, 1}, {0.5, 0.5}), "");
    EXPECT_EQ(flaw_beside({0.8, 0.2}, {1.9, 0.4}), "") << "they leave the CPUs idle, and queue only in bursts";
}

}  // namespace perfgap::experiment
