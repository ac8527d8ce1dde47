#include "profile/views/stalls.h"

#include <gtest/gtest.h>

namespace perfgap::profile::stalls_test {
namespace {

constexpr int64_t millisecond = 1'000'000;

class Stalls : public testing::Test {
protected:
    Stalls() {
        profile.processes.push_back({.has_waits = true});
        profile.threads.resize(4);
        profile.span = TimeRange{0, 10'000 * millisecond};
    }

    StackId stack_of(std::string_view method) {
        profile.frames.push_back({profile.names.intern(method)});
        profile.stacks.push_back({StackId::empty, static_cast<FrameId>(profile.frames.size() - 1)});
        return static_cast<StackId>(profile.stacks.size() - 1);
    }

    // In order of their ends.
    Wait& add_wait(uint32_t thread, WaitKind kind, std::string_view method, int64_t begin, int64_t end) {
        const Wait wait{begin * millisecond, end * millisecond, 1, ThreadId{thread}, stack_of(method), kind};
        profile.samples["wall"].push_back({.time = wait.end, .thread = wait.thread, .stack = wait.stack, .objects = 1});
        return profile.waits.emplace_back(wait);
    }

    Profile profile;
};

TEST_F(Stalls, AreOfTheHolderAndNotOfThoseInTheSameLine) {
    for (const int64_t begin : {0, 100, 200}) add_wait(1, WaitKind::lock, "Till.pay", begin, begin + 2 + begin / 100);
    for (const uint32_t thread : {1, 2, 3}) {
        Wait& wait = add_wait(thread, WaitKind::lock, "Till.pay", 1000, 3000 + thread);
        wait.waker = ThreadId{thread - 1};
        wait.waker_stack = stack_of(thread == 1 ? "Stock.reindex" : "Till.pay");
    }
    const std::vector<Stall> stalls = find_stalls(profile, {});
    ASSERT_EQ(stalls.size(), 1);
    EXPECT_DOUBLE_EQ(stalls[0].seconds(), 2.003);
    EXPECT_EQ(stalls[0].waker, ThreadId{0});
    EXPECT_EQ(profile.names[stalls[0].waker_method], "Stock.reindex");
    EXPECT_EQ(stalls[0].count, 6);
    EXPECT_DOUBLE_EQ(stalls[0].usual_seconds, 0.003);
}

TEST_F(Stalls, LeaveOutWhatIsFilteredOrAwaitsTheWholeWork) {
    add_wait(1, WaitKind::io, "Store.early", 0, 900);
    add_wait(1, WaitKind::io, "Store.read", 5000, 5300);
    add_wait(2, WaitKind::sleep, "Timer.tick", 5000, 7000);
    profile.samples["wall"].pop_back();
    add_wait(0, WaitKind::queue, "Main.join", 10, 9990);
    profile.pauses.push_back(
        {.begin = 6000 * millisecond, .end = 6400 * millisecond, .cause = profile.names.intern("Full")});
    std::vector<std::string> names;
    for (const Stall& stall : find_stalls(profile, {.begin = 1000 * millisecond}))
        names.push_back(profile.names[stall.name]);
    EXPECT_EQ(names, (std::vector<std::string>{"Full", "Store.read"}));
}

}  // namespace
}  // namespace perfgap::profile::stalls_test
