#include "profile/event_changes.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace perfgap::profile {
namespace {

struct Source {
    std::string event, stack, type;
    double samples = 0;  // on average in a launch
    double weight = 1, objects = 1;
};
using Sources = std::vector<Source>;

Profile launch_of(const Sources& sources, std::mt19937_64& random) {
    Profile profile;
    for (const char* event : {"alloc", "lock", "exception"}) profile.samples.try_emplace(event);
    for (const Source& source : sources) {
        StackId leaf = StackId::empty;
        for (const std::string_view name : split(source.stack, ';')) {
            profile.frames.push_back({profile.names.intern(name)});
            profile.stacks.push_back({leaf, static_cast<FrameId>(profile.frames.size() - 1)});
            leaf = static_cast<StackId>(profile.stacks.size() - 1);
        }
        const double luck = std::lognormal_distribution<double>(0, 0.05)(random);
        for (int n = std::poisson_distribution<int>(source.samples * luck)(random); n > 0; --n) {
            const double spread = source.event == "lock" ? std::lognormal_distribution<double>(0, 1.5)(random) : 1;
            profile.samples[source.event].push_back({.weight = source.weight * spread,
                                                     .stack = leaf,
                                                     .type = profile.names.intern(source.type),
                                                     .objects = source.objects});
        }
    }
    return profile;
}

Sources busy_program() {
    Sources sources;
    for (int i = 1; i <= 20; ++i) {
        const std::string stack = "App.main;App.step" + std::string(i, 's');
        sources.push_back({"alloc", stack, "byte[]", 100.0 / i, 512e3, 32e3 / (i * i)});
        sources.push_back({"lock", stack, "App$Gate", 20.0 / i, 1e-4});
        sources.push_back({"exception", stack, "App$Oops", 10.0 / i});
    }
    return sources;
}

std::vector<EventChange> changes_between(const Sources& a, const Sources& b, double operations_b = 1, int seed = 1) {
    std::mt19937_64 random(seed);
    EventTallies tallies;
    for (int i = 0; i < 6; ++i) add_events(tallies, launch_of(a, random), {}, true);
    for (int i = 0; i < 6; ++i) add_events(tallies, launch_of(b, random), {.operations = operations_b}, false);
    return compare_events(tallies, 0.05);
}

size_t flagged(const std::vector<EventChange>& changes) {
    size_t count = 0;
    for (const EventChange& change : changes)
        count += std::ranges::count_if(change.sites, [](const Part& part) { return part.difference.significant; });
    return count;
}

TEST(EventChanges, NameTheSiteAndClassBehindLibraryFrames) {
    Sources b = busy_program();
    b.push_back({"alloc", "App.main;App.grow;java.util.ArrayList.add;java.util.Arrays.copyOf", "int[]", 50, 1000, 10});
    b.push_back({"lock", "App.main;App.pay;java.util.concurrent.locks.ReentrantLock.lock;jdk.internal.misc.Unsafe.park",
                 "Sync", 300, 1e-3});
    b.push_back(
        {"exception",
         "App.main;Order.<init>;Bad.<init>;Bad.<init>;java.lang.Throwable.<init>;java.lang.Throwable.fillInStackTrace",
         "Bad", 50});
    const std::vector<EventChange> changes = changes_between(busy_program(), b);
    ASSERT_EQ(changes.size(), 4);
    EXPECT_EQ(flagged(changes), 4);
    const auto first = [&](size_t i) {
        const Part& part = changes[i].sites.front();
        return part.name + ' ' + part.type + ' ' + part.caller;
    };
    EXPECT_EQ(first(0), "java.util.Arrays.copyOf int[] App.grow");
    EXPECT_EQ(first(1), first(0));
    EXPECT_EQ(first(2), "App.pay Sync ");
    EXPECT_EQ(first(3), "Order.<init> Bad ");
    EXPECT_NEAR(changes[0].sites[0].difference.delta.value, 50'000, 10'000);
    EXPECT_NEAR(changes[1].sites[0].difference.delta.value, 500, 100);
    double sum = 0;
    for (const Part& part : changes[0].sites) sum += part.difference.delta.value;
    EXPECT_NEAR(sum, changes[0].total.delta.value, 1);
}

TEST(EventChanges, RarelyFlagAnythingBetweenEqualSides) {
    int false_alarms = 0;
    for (int seed = 0; seed < 40; ++seed)
        false_alarms += flagged(changes_between(busy_program(), busy_program(), 1, seed)) > 0 ? 1 : 0;
    EXPECT_LE(false_alarms, 2);
}

TEST(EventChanges, AreCountedPerOperationAndNeverScaledAway) {
    Sources doubled = busy_program();
    for (Source& source : doubled) source.samples *= 2;
    EXPECT_EQ(flagged(changes_between(busy_program(), doubled, 2)), 0);
    const std::vector<EventChange> changes = changes_between(busy_program(), doubled);
    EXPECT_GT(flagged(changes), 10);
    EXPECT_NEAR(changes[0].total.b / changes[0].total.a, 2, 0.2);
}

TEST(EventChanges, ShowARenameAsAMove) {
    const auto changes = changes_between({{"alloc", "App.old", "int[]", 50}}, {{"alloc", "App.renamed", "int[]", 50}});
    EXPECT_EQ(flagged(changes), 0);
    ASSERT_EQ(changes[0].sites.size(), 1);
    EXPECT_EQ(changes[0].sites[0].moved_from, "App.old");
}

TEST(EventChanges, LeaveOutWhatASideDidNotRecord) {
    std::mt19937_64 random(1);
    Profile without_locks = launch_of(busy_program(), random);
    without_locks.samples.erase("lock");
    without_locks.units["exception"] = Unit::seconds;
    without_locks.samples["alloc"].front().objects = 0;
    EventTallies tallies;
    add_events(tallies, without_locks, {}, true);
    add_events(tallies, launch_of(busy_program(), random), {}, false);
    const std::vector<EventChange> changes = compare_events(tallies, 0.05);
    ASSERT_EQ(changes.size(), 1);
    EXPECT_EQ(changes[0].measure, Measure::bytes);
}

}  // namespace
}  // namespace perfgap::profile
