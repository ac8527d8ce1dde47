// A busy machine makes waits longer and never shorter, so the tests set only lower bounds on them.

#include <gmock/gmock.h>

#include "e2e/ruby_shell.h"
#include "profile/idle.h"
#include "profile/load.h"

namespace perfgap::test {
namespace {

using profile::WaitKind;

// Most of the pause in waits.rb. What a thread computes on its way into a wait is taken off.
constexpr double least_ruby_wait = 0.04;

class RubyWaits : public testing::TestWithParam<std::string> {
protected:
    Outcome record(const std::string& scenes, const std::string& options = "") {
        const Outcome outcome = shell.record("-e wall " + options, "$programs/waits.rb " + scenes);
        recorded = profile::load_profile(shell / "r.pgr");
        EXPECT_THAT(recorded.warnings, testing::IsEmpty());
        return outcome;
    }

    bool passes_through(profile::StackId stack, const std::string& scene) const {
        for (; stack != profile::StackId::empty; stack = recorded.node(stack).caller) {
            if (recorded.names[recorded.frame(recorded.node(stack).frame).symbol] == "Scenes." + scene) return true;
        }
        return false;
    }

    // `waker` is a method on the stack of the thread that ended it.
    double waited(const std::string& scene, WaitKind kind, const std::string& waker = "") const {
        double seconds = 0;
        for (const profile::Wait& wait : recorded.waits) {
            const bool has_waker =
                waker.empty() || (wait.waker != wait.thread && passes_through(wait.waker_stack, waker));
            if (wait.kind == kind && has_waker && passes_through(wait.stack, scene)) seconds += wait.seconds();
        }
        return seconds;
    }

    const profile::Wait* longest_in(const std::string& scene) const {
        const profile::Wait* longest = nullptr;
        for (const profile::Wait& wait : recorded.waits) {
            if (passes_through(wait.stack, scene) && (longest == nullptr || wait.seconds() > longest->seconds()))
                longest = &wait;
        }
        return longest;
    }

    RubyShell shell{GetParam()};
    profile::Profile recorded;
};

INSTANTIATE_TEST_SUITE_P(Each, RubyWaits, each_ruby(), ruby_name);

TEST_P(RubyWaits, TellSleepsFromInputAndOutput) {
    record("on_sleep on_child on_read on_select on_readable in_enumerator");
    EXPECT_GT(waited("on_sleep", WaitKind::sleep), 2 * least_ruby_wait);
    EXPECT_GT(waited("in_enumerator", WaitKind::sleep), least_ruby_wait);
    EXPECT_GT(waited("on_child", WaitKind::io), 0);
    for (const char* scene : {"on_read", "on_select", "on_readable"}) {
        EXPECT_GT(waited(scene, WaitKind::io), least_ruby_wait) << scene;
        EXPECT_EQ(waited(scene, WaitKind::queue), 0) << scene;
    }
}

TEST_P(RubyWaits, NameTheThreadAndTheMethodThatEndedThem) {
    record("idle on_queue on_condition on_mutex on_monitor on_vm_lock");
    EXPECT_GT(waited("on_queue", WaitKind::queue, "fill"), least_ruby_wait);
    EXPECT_GT(waited("on_condition", WaitKind::queue, "announce"), least_ruby_wait);
    EXPECT_GT(waited("on_mutex", WaitKind::lock, "keep"), least_ruby_wait);
    EXPECT_GT(waited("on_monitor", WaitKind::lock, "keep"), least_ruby_wait);
    EXPECT_GT(waited("on_vm_lock", WaitKind::vm_lock, "hog"), least_ruby_wait);
}

TEST_P(RubyWaits, LeadFromAJoinToTheThreadAndBackToItsStarter) {
    record("on_join");
    ASSERT_EQ(recorded.thread_starts.size(), 1);
    const profile::ThreadStart& start = recorded.thread_starts.front();
    EXPECT_TRUE(passes_through(start.starter_stack, "on_join"));
    double seconds = 0;
    for (const profile::Wait& wait : recorded.waits) {
        if (wait.kind == WaitKind::queue && wait.waker &&
            recorded.thread(*wait.waker).tid == recorded.thread(start.thread).tid)
            seconds += wait.seconds();
    }
    EXPECT_GT(seconds, least_ruby_wait);
}

TEST_P(RubyWaits, OfIdleThreadsAreUnfinishedAtTheEnd) {
    record("idle on_sleep");
    std::set<int64_t> threads;
    for (const profile::Wait& wait : recorded.waits) {
        if (!wait.unfinished) continue;
        EXPECT_TRUE(passes_through(wait.stack, "stay_idle"));
        EXPECT_EQ(wait.kind, WaitKind::queue);
        threads.insert(recorded.thread(wait.thread).tid);
    }
    EXPECT_EQ(threads.size(), 20);
}

TEST_P(RubyWaits, OfExtensionsCountWhetherOrNotTheyKeepTheLockAndComputingDoesNot) {
    record("on_extension_with_lock on_extension_without_lock compute_without_lock", "--interval 1ms");
    EXPECT_GT(waited("on_extension_with_lock", WaitKind::sleep), least_ruby_wait);
    EXPECT_GT(waited("on_extension_without_lock", WaitKind::io), least_ruby_wait);
    EXPECT_EQ(waited("compress", WaitKind::io), 0);
}

TEST_P(RubyWaits, AreSampledWhenShortAndStillAddUp) {
    record("on_short_sleeps");
    EXPECT_LT(recorded.waits.size(), 300);
    EXPECT_GT(waited("on_short_sleeps", WaitKind::sleep), 0.4 * 600 * 0.0002);
}

TEST_P(RubyWaits, AreThoseOfForkedWorkersAndOfScheduledFibersToo) {
    record("idle in_worker in_scheduler");
    EXPECT_GT(waited("on_queue", WaitKind::queue, "fill"), least_ruby_wait);
    const profile::Wait *of_worker = longest_in("on_queue"), *of_master = longest_in("stay_idle");
    const profile::Wait *popping = longest_in("fiber_pops"), *sleeping = longest_in("fiber_sleeps");
    ASSERT_TRUE(of_worker && of_master && popping && sleeping);
    EXPECT_NE(recorded.thread(of_worker->thread).process, recorded.thread(of_master->thread).process);
    EXPECT_GT(waited("fiber_pops", WaitKind::queue), least_ruby_wait);
    EXPECT_GT(waited("fiber_sleeps", WaitKind::sleep), least_ruby_wait);
    EXPECT_NE(recorded.thread(popping->thread).virtual_id, recorded.thread(sleeping->thread).virtual_id);
}

TEST_P(RubyWaits, ComeWithPausesAndWhoAskedForThem) {
    const double collectors_cpu = std::stod(record("collect").out) / 1e9;
    double asked_for = 0;
    std::set<std::string> causes;
    for (const profile::Pause& pause : recorded.pauses) {
        causes.insert(recorded.names[pause.cause]);
        EXPECT_EQ(passes_through(pause.stack, "ask_for_collection"), recorded.names[pause.cause] == "GC.start");
        if (pause.thread) asked_for = std::max(asked_for, pause.seconds());
    }
    EXPECT_THAT(causes, testing::IsSupersetOf({"GC.start", "minor, for objects"}));
    // Ruby's own count also has what was left of the collection before.
    EXPECT_GT(asked_for, collectors_cpu / 4);
}

TEST_P(RubyWaits, OfAServersIdleThreadsAreKnown) {
    shell.record("-e wall", "$programs/bystanders.rb");
    recorded = profile::load_profile(shell / "r.pgr");
    const profile::IdleWaits idle(recorded);
    for (const std::string scene : {"idle_master", "idle_main", "idle_acceptor", "idle_worker", "idle_reaper",
                                    "held_by_sleep", "held_by_backend"}) {
        const profile::Wait* wait = longest_in(scene);
        ASSERT_NE(wait, nullptr) << scene;
        EXPECT_EQ(idle.contains(*wait), scene.starts_with("idle")) << scene;
    }
}

TEST_P(RubyWaits, LeaveATimedLaunchOnlyItsPauses) {
    const Outcome outcome = run_with_idle_agents(
        shell, GetParam() + " '" + (source_dir() / "tests/ruby/waits.rb").string() + "' collect on_sleep");
    recorded = profile::load_profile(shell / "idle.pgr");
    EXPECT_THAT(recorded.waits, testing::IsEmpty());
    EXPECT_GT(recorded.processes.at(0).counters.back().totals.at("gc_pause_max"), std::stod(outcome.out) / 1e9 / 4);
}

TEST_P(RubyWaits, AreRecordedThroughTheApiTimeAndAgain) {
    shell.succeed(R"($ruby -I$library -rperfgap -r$programs/waits.rb -e '
        Scenes.idle
        Perfgap.record("first.pgr", events: %i[wall]) { Scenes.on_mutex }
        Scenes.on_queue
        Perfgap.record("second.pgr", events: %i[wall alloc]) { Scenes.on_condition }')");
    recorded = profile::load_profile(shell / "first.pgr");
    EXPECT_GT(waited("on_mutex", WaitKind::lock, "keep"), least_ruby_wait);
    recorded = profile::load_profile(shell / "second.pgr");
    EXPECT_GT(waited("on_condition", WaitKind::queue, "announce"), least_ruby_wait);
    EXPECT_EQ(longest_in("on_mutex"), nullptr);
    EXPECT_EQ(longest_in("on_queue"), nullptr);
}

TEST_P(RubyWaits, AreLeftOutWhereARactorRunsAlready) {
    const Outcome outcome = shell.succeed(R"($ruby -W0 -I$library -rperfgap -r$programs/waits.rb -e '
        Ractor.new { loop { sleep 0.0001 } }
        Perfgap.record("r.pgr", events: %i[wall]) { Scenes.on_sleep }
        exit!(0)')");
    EXPECT_THAT(outcome.err, testing::HasSubstr("waits are not recorded"));
    recorded = profile::load_profile(shell / "r.pgr");
    EXPECT_THAT(recorded.waits, testing::IsEmpty());
    EXPECT_THAT(recorded.warnings, testing::Contains(testing::HasSubstr("Ractors")));
}

}  // namespace
}  // namespace perfgap::test
