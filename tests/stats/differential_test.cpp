#include "stats/differential.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace perfgap::stats {
namespace {

constexpr size_t launches_a_side = 8;

// Samples of symbols whose costs follow Zipf's law, on a machine whose speed varies by 15% between launches.
// Every seventh symbol costs three times as much in some launches, as when the JIT inlines differently.
struct Program {
    size_t symbols = 300;
    double samples = 6000;
    size_t planted = 20;
    double planted_samples = 0;
    double uniform_slowdown = 1;
    double burst = 0;  // one late sample of the last symbol, in one launch
};

struct Outcome {
    std::vector<Difference> differences;
    bool has_ruler = false;

    auto flagged() const { return std::ranges::count_if(differences, &Difference::significant); }
};

Outcome simulate(const Program& program, std::mt19937_64& random) {
    CostMatrix costs(program.symbols, 2 * launches_a_side);
    std::normal_distribution<double> normal;
    for (size_t launch = 0; launch < 2 * launches_a_side; ++launch) {
        const bool is_b = launch >= launches_a_side;
        const double slowness = std::exp(0.15 * normal(random)) * (is_b ? program.uniform_slowdown : 1);
        for (size_t symbol = 0; symbol < program.symbols; ++symbol) {
            double mean = program.samples / std::log(program.symbols * 2) / static_cast<double>(symbol + 1);
            if (symbol % 7 == 3 && random() % 3 == 0) mean *= 3;
            if (is_b && symbol == program.planted) mean += program.planted_samples;
            const double samples =
                std::poisson_distribution<int>(mean * slowness * std::exp(0.08 * normal(random)))(random);
            costs[symbol][launch] = {samples, samples};
        }
    }
    costs[program.symbols - 1][0] += {program.burst, program.burst * program.burst};
    Design design = plain_design(costs, launches_a_side, std::vector<double>(2 * launches_a_side, 1));
    const bool has_ruler = calibrate(costs, design);
    return {test_parts(costs, design, 0.05), has_ruler};
}

}  // namespace

TEST(Differential, EqualProgramsRarelyFlagAnything) {
    std::mt19937_64 random(1);
    int false_alarms = 0;
    for (int i = 0; i < 200; ++i) false_alarms += simulate({}, random).flagged() > 0 ? 1 : 0;
    EXPECT_LE(false_alarms, 10);
}

TEST(Differential, FindsOnePercentUnderFifteenPercentOfNoise) {
    std::mt19937_64 random(2);
    int found = 0, covered = 0;
    for (int i = 0; i < 100; ++i) {
        const Difference planted = simulate({.planted_samples = 60}, random).differences[20];
        found += planted.significant ? 1 : 0;
        // Costs are in the units of A's launches, whose own speed is not the nominal one.
        const auto [low, high] = planted.delta.interval(0.05);
        covered += low <= 60 * 1.05 && high >= 60 / 1.05 ? 1 : 0;
    }
    EXPECT_GE(found, 98);
    EXPECT_GE(covered, 90);
}

TEST(Differential, ABurstInOneSymbolBlindsNoOther) {
    std::mt19937_64 random(5);
    EXPECT_TRUE(simulate({.planted_samples = 60, .burst = 3000}, random).differences[20].significant);
}

TEST(Differential, ASlowdownOfEverythingBlamesNoSymbol) {
    std::mt19937_64 random(3);
    int blamed = 0;
    for (int i = 0; i < 50; ++i) {
        const Outcome outcome = simulate({.uniform_slowdown = 1.5}, random);
        EXPECT_TRUE(outcome.has_ruler);
        blamed += outcome.flagged() > 0 ? 1 : 0;
    }
    EXPECT_LE(blamed, 5);
}

TEST(Differential, AProgramOfOneMethodIsNotItsOwnRuler) {
    std::mt19937_64 random(4);
    const Outcome outcome = simulate({.symbols = 2, .samples = 1000, .planted = 0, .planted_samples = 720}, random);
    EXPECT_FALSE(outcome.has_ruler);
    EXPECT_TRUE(outcome.differences[0].significant);
    EXPECT_NEAR(outcome.differences[0].delta.value, 720, 250);
    EXPECT_FALSE(outcome.differences[1].significant);
}

}  // namespace perfgap::stats
