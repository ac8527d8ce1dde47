#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "profile/formats/recording.h"
#include "profile/load.h"
#include "recording/writer.h"

namespace perfgap::profile::waits_test {
namespace {

using Kind = recording::WaitKind;
using Role = recording::ThreadRole;

constexpr int64_t ms = 1'000'000;

struct RecordedWaits : testing::Test {
    recording::Writer writer{1};
    std::string bytes{recording::bytes_of(recording::FileHeader{.interval_ns = 10 * ms})};
    const uint32_t main = writer.thread(7, "main", Role::application);
    const uint32_t worker = writer.thread(8, "worker", Role::application);
    Profile profile;

    uint32_t at(std::string_view method) { return writer.node(0, writer.frame({.symbol = method})); }
    void end_chunk(int64_t time) {
        writer.counter("collections", 0);
        bytes += writer.take_chunk(time);
    }
    void read(RecordingParts parts = RecordingParts::all) { profile = read_recording(bytes, "test.pgr", parts); }
    std::string leaf(StackId stack) const { return profile.names[profile.frame(profile.node(stack).frame).symbol]; }
    int64_t tid(std::optional<ThreadId> thread) const { return thread ? profile.thread(*thread).tid : -1; }
};

TEST_F(RecordedWaits, NameTheirWakersWhateverChunkThoseAreIn) {
    writer.property(recording::property::waits, "");
    writer.wake({1 * ms, 5, main, at("App.spawn")});
    writer.wait({10 * ms, 30 * ms, main, at("App.take"), Kind::lock, writer.string("App$Gate"), 0.25, 9});
    writer.wait({31 * ms, 32 * ms, main, at("App.nap"), Kind::sleep});
    end_chunk(40 * ms);
    writer.wake({29 * ms, 9, worker, at("App.release")});
    writer.thread_start(2 * ms, worker, 5);
    writer.run_queue(0, 50 * ms, worker, 3 * ms);
    end_chunk(50 * ms);
    read();

    ASSERT_EQ(profile.waits.size(), 2);
    const Wait& lock = profile.waits[0];
    EXPECT_EQ(std::tuple(lock.begin, lock.woken, lock.end), std::tuple(10 * ms, 29 * ms, 30 * ms));
    EXPECT_EQ(std::tuple(lock.kind, lock.odds_weight, lock.unfinished), std::tuple(WaitKind::lock, 4.0, false));
    EXPECT_EQ(profile.names[lock.type], "App$Gate");
    EXPECT_EQ(std::pair(tid(lock.thread), tid(lock.waker)), std::pair(7L, 8L));
    EXPECT_EQ(leaf(lock.stack) + ' ' + leaf(lock.waker_stack), "App.take App.release");
    EXPECT_FALSE(profile.waits[1].waker);
    ASSERT_EQ(profile.thread_starts.size(), 1);
    EXPECT_EQ(tid(profile.thread_starts[0].starter), 7);
    EXPECT_EQ(leaf(profile.thread_starts[0].starter_stack), "App.spawn");
    ASSERT_EQ(profile.run_queue.size(), 1);
    EXPECT_EQ(profile.run_queue[0].thread, lock.waker);
    EXPECT_DOUBLE_EQ(profile.run_queue[0].seconds, 0.003);
}

TEST_F(RecordedWaits, AreJoinedWhereTheyWereCut) {
    writer.property(recording::property::waits, "");
    for (const uint32_t thread : {main, worker})
        writer.wait({.begin = 0, .end = 20 * ms, .thread = thread, .unfinished = true});
    writer.wait({.begin = 20 * ms, .end = 30 * ms, .thread = main});
    writer.wait({.begin = 20 * ms, .end = 40 * ms, .thread = worker, .unfinished = true});
    end_chunk(40 * ms);
    read();
    ASSERT_EQ(profile.waits.size(), 2);
    const auto span = [](const Wait& wait) { return std::tuple(wait.begin, wait.end, wait.unfinished); };
    EXPECT_EQ(span(profile.waits[0]), std::tuple(0, 30 * ms, false));
    EXPECT_EQ(span(profile.waits[1]), std::tuple(0, 40 * ms, true));
}

TEST_F(RecordedWaits, MakeWallSamplesWithTheProgramsOwnCpuSamples) {
    writer.property(recording::property::waits, "");
    writer.property(recording::property::events, "wall");
    const uint32_t fiber = writer.virtual_thread(41, "(virtual threads)");
    writer.sample("cpu", {5 * ms, fiber, at("App.work"), 10 * ms});
    writer.sample("cpu", {5 * ms, writer.thread(9, "GC Thread#0", Role::gc), at("mark"), 10 * ms});
    writer.wait({10 * ms, 40 * ms, fiber, at("App.read"), Kind::io, 0, 0.5});
    writer.wait({10 * ms, 20 * ms, writer.virtual_thread(42, "(virtual threads)"), at("App.nap"), Kind::sleep});
    end_chunk(40 * ms);
    read();

    EXPECT_EQ(profile.main_event, "wall");
    const std::vector<Sample>& wall = profile.samples.at("wall");
    ASSERT_EQ(wall.size(), 3);
    EXPECT_EQ(leaf(wall[0].stack) + ' ' + leaf(wall[2].stack), "App.work App.read");
    EXPECT_EQ(wall[0].thread, wall[2].thread);
    EXPECT_EQ(profile.thread(wall[1].thread).virtual_id, 42);
    EXPECT_DOUBLE_EQ(wall[2].weight, 0.06);
    EXPECT_EQ(wall[2].count, 6);
    EXPECT_DOUBLE_EQ(part_within(wall[2], {0, 20 * ms}).value().weight, 0.02);
    EXPECT_FALSE(part_within(wall[0], {0, 5 * ms}));
}

TEST_F(RecordedWaits, LeaveTheWallSamplesOfOtherProcessesAlone) {
    writer.sample("cpu", {5 * ms, main, at("App.work"), 10 * ms});
    writer.sample("wall", {5 * ms, main, at("App.work"), 10 * ms});
    end_chunk(40 * ms);
    read();
    EXPECT_EQ(profile.samples.at("wall").size(), 1);
    EXPECT_FALSE(counters_within(profile, {}).contains("gc_pause_max"));
}

TEST_F(RecordedWaits, CannotBeginBeforeTime) {
    writer.wait({.begin = -2, .end = 1, .thread = main});
    end_chunk(1);
    EXPECT_THROW(read(), Error);
}

TEST_F(RecordedWaits, ComeWithPausesAndTheLongestOfThem) {
    writer.property(recording::property::pauses, "");
    end_chunk(10 * ms);
    writer.pause({20 * ms, 50 * ms, true, "System.gc()", main, at("App.tidy")});
    writer.pause({60 * ms, 62 * ms, false, "ThreadDump"});
    end_chunk(70 * ms);
    read();
    ASSERT_EQ(profile.pauses.size(), 2);
    EXPECT_EQ(profile.names[profile.pauses[0].cause] + ' ' + leaf(profile.pauses[0].stack), "System.gc() App.tidy");
    EXPECT_EQ(std::pair(tid(profile.pauses[0].thread), tid(profile.pauses[1].thread)), std::pair(7L, -1L));
    EXPECT_TRUE(profile.pauses[0].is_collection && !profile.pauses[1].is_collection);

    read(RecordingParts::processes);
    EXPECT_EQ(profile.processes[0].counters.front().totals.at("gc_pause_max"), 0);
    EXPECT_DOUBLE_EQ(profile.processes[0].counters.back().totals.at("gc_pause_max"), 0.03);
    EXPECT_DOUBLE_EQ(counters_within(profile, {}).at("gc_pause_max"), 0.03);
    EXPECT_DOUBLE_EQ(counters_within(profile, {55 * ms, 70 * ms}).at("gc_pause_max"), 0.002);
}

}  // namespace
}  // namespace perfgap::profile::waits_test
