#include <gtest/gtest.h>

#include <array>

#include "sampler/objects/allocation_windows.h"

namespace perfgap::sampler {
namespace {

constexpr int64_t tick_period = 4'000'000, hook_cost = 25;

struct Phase {
    uint64_t objects = 0;
    int64_t nanoseconds_each = 0;
    bool has_safe_points = true;
};

struct WindowOutcome {
    std::array<double, 2> estimates{};  // for each phase
    double hooked = 0, missed = 0;
};

// Plays a runtime that goes through the phases again and again, and that the hook slows.
WindowOutcome simulate_windows(std::array<Phase, 2> phases, int rounds, double chance, uint64_t seed) {
    AllocationWindows windows(chance, 0, seed);
    WindowOutcome outcome;
    uint64_t objects = 0;
    int64_t time = 0, next_tick = tick_period;
    bool hooked = true, asked = false;
    for (int turn = 0; turn < 2 * rounds; ++turn) {
        const Phase& phase = phases[turn % 2];
        for (uint64_t left = phase.objects; left > 0;) {
            const uint64_t until_tick = std::max<int64_t>((next_tick - time) / phase.nanoseconds_each, 1);
            const uint64_t count = hooked ? 1 : (phase.has_safe_points ? std::min(left, until_tick) : left);
            left -= count;
            objects += count;
            time += static_cast<int64_t>(count) * phase.nanoseconds_each + (hooked ? hook_cost : 0);
            if (hooked) {
                const auto step = windows.on_object();
                ++outcome.hooked;
                if (step == AllocationWindows::Step::take) outcome.estimates[turn % 2] += 1 / chance;
                asked = asked || step != AllocationWindows::Step::pass;
            }
            const bool ticked = time >= next_tick;
            if ((!asked && !ticked) || (!phase.has_safe_points && left > 0)) continue;
            outcome.missed += static_cast<double>(windows.check({objects, time, hooked, ticked}));
            hooked = windows.wants_hook();
            asked = false;
            if (ticked) next_tick = time + tick_period;
        }
    }
    return outcome;
}

void expect_unbiased_windows(std::array<Phase, 2> phases, int rounds, double tolerance) {
    const WindowOutcome outcome = simulate_windows(phases, rounds, 1.0 / 4096, 1);
    for (const size_t i : {0, 1}) {
        EXPECT_NEAR(outcome.estimates[i] / static_cast<double>(phases[i].objects * rounds), 1, tolerance) << i;
    }
    EXPECT_LT(outcome.hooked / static_cast<double>((phases[0].objects + phases[1].objects) * rounds), 0.35);
    EXPECT_EQ(outcome.missed, 0);
}

// A window that opened by the clock would nearly always open in the slow phase.
TEST(AllocationWindows, WeighFastAndSlowSitesAlike) {
    expect_unbiased_windows({{{1000, 100}, {1000, 900}}}, 20'000, 0.05);
}

TEST(AllocationWindows, WeighPhasesThatAreLongerThanAWindow) {
    expect_unbiased_windows({{{20'000, 100}, {20'000, 900}}}, 2000, 0.1);
}

TEST(AllocationWindows, KeepNoStepWithAPeriodThatEqualsTheirOwn) {
    expect_unbiased_windows({{{4096, 200}, {4096, 200}}}, 8000, 0.1);
}

TEST(AllocationWindows, TakeEveryObjectAtAChanceOfOne) {
    const WindowOutcome outcome = simulate_windows({{{70'001, 100}, {30'000, 100}}}, 5, 1, 1);
    EXPECT_EQ(outcome.estimates, (std::array{350'005.0, 150'000.0}));
}

TEST(AllocationWindows, LeaveTheHookOnWhereItCostsNothing) {
    EXPECT_EQ(simulate_windows({{{1000, 10'000}, {1000, 10'000}}}, 500, 1.0 / 4096, 1).hooked, 1'000'000);
}

TEST(AllocationWindows, CountWhatARushHidesAndAreReadyForTheNext) {
    const WindowOutcome outcome = simulate_windows({{{2'000'000, 200}, {1'000'000, 30, false}}}, 3, 1.0 / 4096, 1);
    EXPECT_NEAR(outcome.missed, 1'000'000, 300'000);
    EXPECT_NEAR(outcome.estimates[1], 2'000'000, 300'000);
}

}  // namespace
}  // namespace perfgap::sampler
