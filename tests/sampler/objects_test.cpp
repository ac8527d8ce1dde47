#include <gtest/gtest.h>

#include <map>
#include <random>
#include <utility>

#include "sampler/objects/allocation_points.h"
#include "sampler/objects/chances.h"
#include "sampler/objects/live_table.h"
#include "sampler/objects/pace.h"
#include "sampler/output/event_queue.h"
#include "sampler/output/headway.h"

namespace perfgap::sampler {
namespace {

struct Sum {
    double value = 0, variance = 0;

    void add(double chance) {
        value += 1 / chance;
        variance += (1 - chance) / (chance * chance);
    }
    bool covers(double truth) const { return std::abs(value - truth) <= 1.96 * std::sqrt(variance); }
};

// Sample points fall on the bytes as they do in a JVM, and are then thinned.
TEST(Chances, AreUnbiasedAtEverySizeAndCoverAtTheirRate) {
    constexpr uint64_t first_interval = 64, interval = 1024;
    constexpr int rounds = 4000, trials = 100;
    const std::array<uint64_t, 4> sizes{16, 200, 1024, 3000};
    std::mt19937 engine(1);
    std::exponential_distribution<double> gap(1.0 / first_interval);
    Random random(1);
    std::array<double, 4> totals{};
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
        std::array<Sum, 4> sums;
        double until_sample = gap(engine);
        for (size_t i = 0; i < rounds * sizes.size(); ++i) {
            const uint64_t size = sizes[i % 4];
            until_sample -= static_cast<double>(size);
            if (until_sample > 0) continue;
            until_sample = gap(engine);
            const double chance =
                thin(chance_of_object(size, first_interval), chance_of_object(size, interval), random);
            if (chance > 0) sums[i % 4].add(chance);
        }
        for (size_t site = 0; site < sizes.size(); ++site) {
            totals[site] += sums[site].value;
            covered += sums[site].covers(rounds) ? 1 : 0;
        }
    }
    for (const double total : totals) EXPECT_NEAR(total / trials, rounds, 0.04 * rounds);
    EXPECT_NEAR(covered, 380, 14);
    EXPECT_EQ(chance_of_object(16, 0), 1);
}

// How HotSpot 17 and 21 allocate and count, given a countdown at each report.
struct MiscountingRuntime {
    uint64_t buffer_size = 0;
    uint64_t position = 0, rest = 0, until_mark = 0, countdown = 0, uncounted = 0;

    template <typename Report>
    void allocate(uint64_t size, Report report) {
        position += size;
        if (size <= until_mark) {
            until_mark -= size;
            rest -= size;
            return;
        }
        const bool outside = size > rest && rest > buffer_size / 64;
        if (!outside) rest = size <= rest ? rest - size : buffer_size;
        const uint64_t counted = size + (outside ? 0 : std::exchange(uncounted, 0));
        countdown =
            counted < countdown ? countdown - counted : report(AllocationBuffer{rest, buffer_size / 64, buffer_size});
        until_mark = std::min(rest, countdown / 8 * 8);
        uncounted += rest > until_mark ? countdown : rest;
    }
};

// The same seed gives the same points, so steering must pick the very objects that seeing all of them picks.
TEST(AllocationPoints, PickTheSameObjectsThroughARuntimeThatMiscounts) {
    constexpr uint64_t interval = 512 << 10;
    for (const uint64_t buffer_size : {2 << 10, 32 << 10, 256 << 10, 8 << 20}) {
        std::mt19937 engine(buffer_size);
        Random steered_random(7), watching_random(7);
        AllocationPoints steered, watching;
        MiscountingRuntime runtime{buffer_size};
        int samples = 0, reports = 0;
        for (int i = 0; i < 1'000'000; ++i) {
            const uint64_t size = 16 + 8 * (engine() % (engine() % 10 == 0 ? 1U << engine() % 16 : 32));
            const uint64_t begin = runtime.position, end = begin + size;
            bool picked = false;
            runtime.allocate(size, [&](const AllocationBuffer& buffer) {
                ++reports;
                picked = steered.holds_point(begin, end, interval, steered_random);
                return steered.countdown(end, buffer);
            });
            ASSERT_EQ(picked, watching.holds_point(begin, end, interval, watching_random)) << buffer_size << ' ' << i;
            samples += picked ? 1 : 0;
        }
        EXPECT_GT(samples, 1500);
        EXPECT_LT(reports, 10 * samples) << buffer_size;
    }
}

TEST(Headway, IsLostOnlyToOtherProcesses) {
    const auto share = [](int64_t process_cpu, std::optional<int64_t> waited) {
        return Headway::share_between({1, 0, 0, 0}, {1, 100, process_cpu, waited});
    };
    EXPECT_EQ(share(25, 75), 0.25);
    EXPECT_EQ(share(100, 75), 1) << "its own threads had the CPU";
    EXPECT_EQ(share(1, 0), 1) << "it slept";
    EXPECT_EQ(share(25, std::nullopt), 1) << "the thread has ended";
    EXPECT_EQ(share(0, 100), 0.2);
}

TEST(Pace, GivesAProgramThatLacksACpuTheIntervalThatItWouldHaveWithOne) {
    const auto interval_at = [](int64_t slowdown, double headway) {
        Pace pace;
        pace.begin({.events = bit_of(Event::cpu) | bit_of(Event::live)}, 0);
        pace.set_headway(headway);
        for (int64_t step = 1; step <= 1000; ++step) pace.add(step * slowdown * 1'000'000, 20'000);
        return pace.interval();
    };
    EXPECT_EQ(interval_at(1, 1), 100'000);
    EXPECT_EQ(interval_at(4, 1), 25'000);
    EXPECT_EQ(interval_at(4, 0.25), 100'000);
}

TEST(AllocationPoints, FallOnEachSizeWithItsChance) {
    constexpr uint64_t interval = 1000;
    constexpr int rounds = 200'000;
    const std::array<uint64_t, 3> sizes{800, 16, 2000};
    Random random(4);
    AllocationPoints points;
    std::array<Sum, 3> sums;
    for (uint64_t i = 0, position = 0; i < rounds * sizes.size(); ++i) {
        const uint64_t size = sizes[i % 3];
        if (i % 1000 == 0) position += 700;  // bytes that were never reported
        if (points.holds_point(position, position + size, interval, random))
            sums[i % 3].add(chance_of_object(size, interval));
        position += size;
    }
    for (const Sum& sum : sums) EXPECT_NEAR(sum.value, rounds, 4 * std::sqrt(sum.variance));
}

TEST(RateLimit, KeepsRareEventsAndThinsABurstWithoutBias) {
    RateLimit limit(100);
    Random random(2);
    Sum burst;
    int samples = 0;
    for (int64_t i = 0; i < 1'000'000; ++i) {
        const double chance = limit.chance_at(i * 2000);
        if (!random.happens(chance)) continue;
        burst.add(chance);
        ++samples;
    }
    EXPECT_NEAR(burst.value, 1e6, 4 * std::sqrt(burst.variance));
    EXPECT_LT(samples, 16'000);
    EXPECT_EQ(limit.chance_at(9'000'000'000), 1);
}

struct FakeHeap final : WeakHandles {
    std::optional<uintptr_t> find(uintptr_t handle) override {
        ++lookups;
        const uintptr_t address = addresses.at(handle);
        return address == 0 ? std::nullopt : std::optional(address);
    }
    void release(uintptr_t handle) override { EXPECT_EQ(addresses.erase(handle), 1); }

    LiveTable::Entry allocate(int64_t time, uint64_t bytes = 16) {
        ++last;
        addresses[last] = last;
        return {{.time = time, .amount = bytes}, {last, last}};
    }

    std::map<uintptr_t, uintptr_t> addresses;  // 0 once freed
    uintptr_t last = 0;
    int lookups = 0;
};

TEST(LiveTable, AgesAnObjectOnlyInCollectionsThatCouldHaveFreedIt) {
    FakeHeap heap;
    LiveTable table(heap, 100, 3);
    for (const int64_t time : {1, 2, 3, 25}) table.add(heap.allocate(time));
    const auto ages = [&] {
        std::vector<uint32_t> found;
        found.reserve(table.entries().size());
        for (const LiveTable::Entry& entry : table.entries()) found.push_back(entry.pick.age);
        return found;
    };
    heap.addresses[1] = 100;
    heap.addresses[3] = 0;
    table.update(std::array{Collection{10, false}});
    EXPECT_EQ(ages(), (std::vector<uint32_t>{1, 0, 0}));
    EXPECT_EQ(heap.lookups, 3);  // not for the one that is younger than the collection

    heap.addresses[1] = 200;
    table.update(std::array{Collection{20, true}, Collection{30, true}});
    EXPECT_EQ(ages(), (std::vector<uint32_t>{3, 2, 1}));
    table.clear();
    EXPECT_TRUE(heap.addresses.empty());
}

TEST(LiveTable, StaysUnbiasedWhenItIsThinned) {
    int covered = 0;
    std::array<double, 2> totals{};
    for (uint64_t seed = 0; seed < 50; ++seed) {
        FakeHeap heap;
        LiveTable table(heap, 400, recording::scramble(seed));
        for (int i = 0; i < 4000; ++i) table.add(heap.allocate(1, i % 2 == 0 ? 100 : 400));
        EXPECT_LT(table.entries().size(), 400);
        EXPECT_EQ(table.entries().size(), heap.addresses.size());
        std::array<Sum, 2> sums;
        for (const LiveTable::Entry& entry : table.entries()) sums[entry.pick.amount == 400].add(entry.pick.chance);
        for (const size_t site : {0, 1}) {
            totals[site] += sums[site].value / 50;
            covered += sums[site].covers(2000) ? 1 : 0;
        }
    }
    for (const double total : totals) EXPECT_NEAR(total, 2000, 100);
    EXPECT_GE(covered, 88);
}

TEST(EventQueue, WaitsOnceForAWriterThatIsStuckAndCountsWhatIsLost) {
    Wakeup wakeup;
    EventQueue queue(wakeup);
    const std::vector<RawFrame> frames(2000);
    EXPECT_FALSE(queue.push({.time = now()}, frames, "byte[]"));
    queue.set_open(true);
    uint64_t pushed = 0, drained = 0;
    while (queue.push({.time = now()}, frames, "byte[]")) ++pushed;
    wakeup.call(Turn::after_collection);
    EXPECT_EQ(wakeup.sleep_until(0), Turn::chunk);
    EXPECT_FALSE(queue.push({.time = now()}, frames, "byte[]"));
    EXPECT_EQ(wakeup.sleep_until(0), Turn::routine);
    EXPECT_EQ(queue.lost(), 2);
    queue.drain([&](const RawSample& sample, std::span<const RawFrame>) { drained += type_of(sample) == "byte[]"; });
    EXPECT_EQ(drained, pushed);
    EXPECT_TRUE(queue.push({.time = now()}, frames, ""));
}

TEST(WaitChances, TakeEveryLongWaitUnlessThereAreVeryManyAndKeepTheSum) {
    WaitChances few, many;
    Random random(1);
    for (int64_t time = 0; time < 1'000'000'000; time += 500'000) EXPECT_EQ(few.offer(time, 1'000'000), 1);
    double estimate = 0, truth = 0, taken = 0;
    for (int64_t time = 0; time < 10'000'000'000; time += 10'000) {
        const int64_t length = time % 20'000 == 0 ? 50'000 : 5'000'000;
        const double chance = many.offer(time, length);
        truth += static_cast<double>(length);
        if (!random.happens(chance)) continue;
        estimate += static_cast<double>(length) / chance;
        ++taken;
    }
    EXPECT_NEAR(estimate / truth, 1, 0.03);
    EXPECT_LT(taken, 40'000);
}

}  // namespace
}  // namespace perfgap::sampler
