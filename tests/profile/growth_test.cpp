#include "profile/views/growth.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace perfgap::growth_test {
namespace {

using profile::Pattern;
using Lifetime = std::function<double(double luck)>;

constexpr double sample_bytes = 100'000, seconds = 20, never = 9;

struct Site {
    profile::History history{.seconds = seconds};
    std::mt19937 engine;

    explicit Site(unsigned seed = 1) : engine(seed) {}

    // Deaths are found by a collection in each tenth of the run.
    Site& makes(int samples, double from, double to, const Lifetime& lifetime) {
        std::uniform_real_distribution<double> luck;
        for (int i = 0; i < samples; ++i) {
            const double born = from + (to - from) * luck(engine), dies = born + lifetime(luck(engine));
            const profile::Life life{
                born, 100, {1, sample_bytes, sample_bytes * sample_bytes}, std::ceil(10 * dies) / 10 - born};
            (dies > 1 ? history.kept : history.dead).push_back(life);
        }
        return *this;
    }

    Site& doubles_at(std::initializer_list<double> times) {
        double bytes = 1 << 20;
        for (const double time : times) {
            bytes *= 2;
            (time == std::max(times) ? history.kept : history.dead).push_back({time, bytes, {1, bytes, 0}, 1 - time});
        }
        return *this;
    }

    profile::Growth growth() const { return judge_growth(history, 1.96); }
};

Lifetime lasting(double time) {
    return [=](double) { return time; };
}

int leaks_in_100(const std::function<void(Site&)>& program) {
    int leaks = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        Site site(seed);
        program(site);
        leaks += site.growth().is_leak() ? 1 : 0;
    }
    return leaks;
}

TEST(Growth, FindsLeaksOfManyShapes) {
    EXPECT_GE(leaks_in_100([](Site& site) { site.makes(30, 0, 1, lasting(never)); }), 85);
    EXPECT_GE(leaks_in_100([](Site& site) { site.makes(100, 0.6, 1, lasting(never)); }), 97);
    // Beside start-up, a cache, or much garbage from the same line.
    EXPECT_GE(
        leaks_in_100([](Site& site) { site.makes(100, 0, 1, lasting(never)).makes(2000, 0, 0.1, lasting(never)); }),
        93);
    EXPECT_GE(leaks_in_100([](Site& site) { site.makes(200, 0, 1, lasting(never)).makes(2000, 0, 1, lasting(0.15)); }),
              90);
    EXPECT_GE(leaks_in_100([](Site& site) { site.makes(200, 0, 1, lasting(never)).makes(5000, 0, 1, lasting(0)); }),
              90);
    // The load comes long after a warm-up.
    EXPECT_GE(
        leaks_in_100([](Site& site) { site.makes(20, 0, 0.05, lasting(never)).makes(100, 0.7, 1, lasting(never)); }),
        95);
}

TEST(Growth, FindsNoneInWhatOnlyLooksLikeOne) {
    EXPECT_EQ(leaks_in_100([](Site& site) { site.makes(300, 0, 0.2, lasting(never)); }), 0);
    EXPECT_EQ(leaks_in_100([](Site& site) { site.makes(300, 0, 0.8, lasting(never)); }), 0);
    for (const double lifetime : {0.05, 0.3, 0.7})
        EXPECT_EQ(leaks_in_100([&](Site& site) { site.makes(500, 0, 1, lasting(lifetime)); }), 0) << lifetime;
    const Lifetime at_random = [](double luck) { return -0.25 * std::log(luck); };
    EXPECT_LE(leaks_in_100([&](Site& site) { site.makes(100, 0, 1, at_random); }), 2);
    // It is full from the start, and a third is replaced.
    const Lifetime slowly = [](double luck) { return 3 * luck; };
    EXPECT_LE(leaks_in_100([&](Site& site) { site.makes(900, 0, 0.02, slowly).makes(300, 0, 1, lasting(never)); }), 0);
}

TEST(Growth, NamesThePattern) {
    EXPECT_EQ(Site().makes(300, 0, 0.2, lasting(never)).growth().pattern, Pattern::start_up);
    EXPECT_EQ(Site().makes(300, 0, 0.7, lasting(never)).growth().pattern, Pattern::levelled_off);
    EXPECT_EQ(Site().makes(300, 0, 1, lasting(0.2)).growth().pattern, Pattern::turns_over);
    EXPECT_EQ(Site().makes(300, 0.9, 1, lasting(never)).growth().pattern, Pattern::late);
    EXPECT_EQ(Site().makes(4, 0.3, 1, lasting(never)).growth().pattern, Pattern::too_few);
}

TEST(Growth, HasAnIntervalThatCoversTheRate) {
    int covered = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        const auto rate = Site(seed).makes(200, 0, 1, lasting(never)).growth().rate;
        const double truth = 200 * sample_bytes / seconds;
        covered += rate && rate->low < truth && truth < rate->high ? 1 : 0;
    }
    EXPECT_GE(covered, 92);
}

TEST(Growth, TellsAnArrayThatKeepsDoublingFromOneThatDidSoOnce) {
    EXPECT_EQ(Site().doubles_at({0.04, 0.08, 0.15, 0.3, 0.6}).growth().pattern, Pattern::swells);
    EXPECT_FALSE(Site().doubles_at({0.02, 0.04, 0.08, 0.15, 0.3}).growth().is_leak());
    EXPECT_FALSE(Site().doubles_at({0.02, 0.7, 0.701, 0.702, 0.704}).growth().is_leak());
}

}  // namespace
}  // namespace perfgap::growth_test
