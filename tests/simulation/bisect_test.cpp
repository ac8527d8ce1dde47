#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "experiment/bisect/search.h"
#include "experiment/running/sequential.h"

// The real search and stopping rule on simulated histories of 100 commits.
namespace perfgap::experiment::bisect_test {
namespace {

constexpr size_t commits = 100;
constexpr int histories = 1000;
constexpr double noise = 0.04;

struct World {
    std::function<double(size_t place, size_t culprit)> cost = [](size_t place, size_t culprit) {
        return place >= culprit ? 2 * noise : 0;
    };
    double wander = 0, outliers = 0;
    std::function<bool(size_t place, size_t culprit)> is_broken = [](size_t, size_t) { return false; };
};

class History {
public:
    History(World world, uint32_t seed)
        : world_(std::move(world)), seed_(seed), random_(seed), culprit(1 + random_() % commits) {}

    double launch(size_t place) {
        ++launches;
        drift_ = 0.95 * drift_ + world_.wander * normal_(random_);
        const double outlier = std::uniform_real_distribution<double>()(random_) < world_.outliers ? 1.5 : 1;
        return outlier * std::exp(world_.cost(place, culprit) + drift_ + noise * normal_(random_));
    }

    Judgement compare(size_t before, size_t after, std::optional<int> runs = {}) {
        Experiment experiment{.variants = {{"A"}, {"B"}}, .primary_metric = "wall", .sequential = !runs};
        for (BlockCounts tally; runs ? tally.blocks < runs : sequential_outlook({}, experiment, tally, {}).timed > 0;
             tally.timed_blocks = ++tally.blocks) {
            for (const size_t side : order_in_block(2, tally.blocks, seed_, 1)) {
                experiment.launches.push_back({.block = tally.blocks,
                                               .variant = experiment.variants[side].name,
                                               .metrics = {{"wall", launch(side == 0 ? before : after)}}});
            }
        }
        return judge(experiment).front();
    }

    std::optional<Step> bisect() {
        const Judgement ends = compare(0, commits);
        if (!differs(ends)) return std::nullopt;
        const auto launch_alone = [&](size_t place) -> std::optional<double> {
            if (world_.is_broken(place, culprit)) return std::nullopt;
            ++single_launches;
            return launch(place);
        };
        return search_line(commits + 1, ends,
                           {launch_alone, [&](size_t before, size_t after) { return compare(before, after); }})
            .step;
    }

    // A commit is bad if it is slower than the good end by over half of the step, whose size is given away.
    size_t halve(int runs) {
        size_t good = 0, bad = commits;
        while (bad - good > 1) {
            const size_t middle = (good + bad) / 2;
            (compare(0, middle, runs).change.effect.value > noise ? bad : good) = middle;
        }
        return bad;
    }

private:
    World world_;
    uint32_t seed_;
    std::mt19937_64 random_;
    std::normal_distribution<double> normal_;
    double drift_ = 0;

public:
    const size_t culprit;
    int launches = 0, single_launches = 0;
};

struct Tally {
    double right = 0, wrong = 0, launches = 0, single_launches = 0;
};

Tally bisect_many(const char* name, const World& world) {
    Tally tally;
    for (uint32_t seed = 0; seed < histories; ++seed) {
        History history(world, seed);
        if (const std::optional<Step> step = history.bisect())
            (step->before < history.culprit && history.culprit <= step->after ? tally.right : tally.wrong) +=
                1.0 / histories;
        tally.launches += 1.0 * history.launches / histories;
        tally.single_launches += 1.0 * history.single_launches / histories;
    }
    fmt::print("{}: {:.1f}% right, {:.1f}% wrong; {:.0f} launches, {:.0f} of them in the search\n", name,
               100 * tally.right, 100 * tally.wrong, tally.launches, tally.single_launches);
    return tally;
}

// The mean launches of the smallest fixed test that is right so often.
double launches_of_halving(double reliability) {
    for (int runs = 8;; runs += 2) {
        double right = 0, launches = 0;
        for (uint32_t seed = 0; seed < histories; ++seed) {
            History history({}, seed);
            right += history.halve(runs) == history.culprit ? 1.0 / histories : 0;
            launches += 1.0 * history.launches / histories;
        }
        if (right < reliability) continue;
        fmt::print("halving with {} runs a side: {:.1f}% right; {:.0f} launches\n", runs, 100 * right, launches);
        return launches;
    }
}

TEST(BisectSearch, FindsAStepOfTwiceTheNoiseInHalfTheLaunchesOfHalving) {
    const Tally tally = bisect_many("a step", {});
    EXPECT_GE(tally.right, 0.95);
    EXPECT_LE(tally.launches, launches_of_halving(tally.right) / 2);
}

TEST(BisectSearch, NamesNoCommitWithoutAStep) {
    const Tally tally = bisect_many("no step", {.cost = [](size_t, size_t) { return 0; }});
    EXPECT_LE(tally.right + tally.wrong, 0.004);
}

TEST(BisectSearch, NamesNoCommitForSlowDrift) {
    const Tally tally = bisect_many("slow drift", {.cost = [](size_t place, size_t) { return 0.3 * place / commits; }});
    EXPECT_LE(tally.right + tally.wrong, 0.02);
}

TEST(BisectSearch, IsSeldomWrongOnAMachineThatDriftsAndStalls) {
    const auto larger_step = [](size_t place, size_t culprit) { return place >= culprit ? 0.25 : 0; };
    const Tally tally = bisect_many("a noisy machine", {.cost = larger_step, .wander = 0.02, .outliers = 0.03});
    EXPECT_GE(tally.right, 0.9);
    EXPECT_LE(tally.wrong, 0.02);
}

TEST(BisectSearch, StepsRoundBrokenCommits) {
    const auto is_broken = [](size_t place, size_t) { return place % 10 >= 3 && place % 10 <= 5; };
    EXPECT_GE(bisect_many("broken commits", {.is_broken = is_broken}).right, 0.95);
}

TEST(BisectSearch, SaysThatOneOfSeveralStepsIsOnlyAPart) {
    for (uint32_t seed = 0; seed < 50; ++seed) {
        History history(
            {.cost = [](size_t place, size_t) { return (place >= 30 ? 0.4 : 0) + (place >= 70 ? 0.4 : 0); }}, seed);
        const std::optional<Step> step = history.bisect();
        ASSERT_TRUE(step) << seed;
        EXPECT_TRUE(step->after == 30 || step->after == 70) << seed;
        EXPECT_TRUE(step->is_partial) << seed;
    }
}

}  // namespace
}  // namespace perfgap::experiment::bisect_test
