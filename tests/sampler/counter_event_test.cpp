#include "sampler/timers/counter_event.h"

#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <csignal>

#include "sampler/random.h"
#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

TEST(CounterReading, ScalesEachStepForMultiplexing) {
    const CounterReading start, alone{100, 1000, 1000}, shared{150, 3000, 1500};
    EXPECT_EQ(alone.since(start), 100);
    EXPECT_EQ(shared.since(alone), 200);
    EXPECT_EQ((CounterReading{151, 3000, 1500}).since(shared), 1);
}

// Nobody takes the overflows until the end, as in a long system call.
double faults_reported(uint64_t period, size_t pages) {
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    const size_t size = pages * getpagesize();
    auto* memory = static_cast<char*>(reserve_memory(size));
    CounterEvent event = CounterEvent::open(
        current_tid(), {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .period = period}, 100'000,
        false);
    for (size_t at = 0; at < size; at += getpagesize()) memory[at] = 1;
    const double events = event.is_open() ? event.take_overflows().events : -1;
    event.close();
    munmap(memory, size);
    for (const timespec at_once{}; sigtimedwait(&signals, nullptr, &at_once) > 0;) continue;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return events;
}

TEST(CounterEvent, MissesNoEventWhenItsRingOverflows) {
    const double all = faults_reported(1, 5000);
    if (all < 0) GTEST_SKIP() << "perf events are not permitted";
    // A sanitizer's shadow memory adds an eighth.
    EXPECT_NEAR(all, 5400, 400);
    EXPECT_NEAR(faults_reported(100, 5000), 5400, 500);
}

TEST(WalkBudget, TakesAFifthOfTheTimeAndKeepsSumsUnbiased) {
    constexpr int64_t walk = 20'000, between = 2000, events = 5'000'000;
    WalkBudget budget;
    Random random(3);
    int64_t time = 0, walking = 0, estimate = 0;
    for (int64_t i = 0; i < events; ++i, time += between) {
        const int64_t stride = budget.stride(time);
        if (i < 100) {
            ASSERT_EQ(stride, 1);
        }
        if (random.below(stride) != 0) continue;
        estimate += stride;
        budget.charge(time, walk);
        walking += walk;
        time += walk;
    }
    EXPECT_NEAR(static_cast<double>(walking) / time, 0.2, 0.01);
    EXPECT_NEAR(estimate, events, 0.02 * events);
    EXPECT_EQ(budget.stride(time + 1'000'000'000), 1);
}

}  // namespace
}  // namespace perfgap::sampler
