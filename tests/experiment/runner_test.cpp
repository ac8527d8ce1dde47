#include "experiment/running/runner.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "base/error.h"
#include "experiment/running/follow_up.h"
#include "support/paths.h"

namespace perfgap::experiment {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
namespace fs = std::filesystem;

// Runs plans with launches that are made up on the spot.
class Runner : public testing::Test {
protected:
    Runner() { plan.variants = {{.name = "A", .command = "a"}, {.name = "B", .command = "b"}}; }

    Launch fake(const Task& task) {
        if (launches_until_failure-- == 0) throw Error("it broke");
        Launch launch{.variant = plan.variants[task.variant].name,
                      .option_set = plan.option_sets[task.option_set].name};
        if (jvms) launch.jvms = {{"App", {.version = "17", .flags = {{"UseG1GC", "true"}}}}};
        if (task.timed) launch.metrics["wall"] = std::exp(noise * std::normal_distribution()(random));
        if (task.profiled && jvms) launch.profiled = {.recording = task.recording};
        if (launch.variant == "B" && cold_starts[launch.option_set]-- > 0) launch.shared_cache_filled = 0.5;
        for (const std::string& method : task.suspects.counted) launch.calls[method] = 10 + task.variant;
        if (task.counts()) launch.failure_signs = signs_of_counting;
        launch.seconds = seconds_per_launch;
        write_file(task.recording, launch.variant);
        return launch;
    }

    Experiment run(const std::string& name = "out") {
        Store store(dir / name, manifest_for(plan));
        const auto execute = [this](const std::vector<Task>& tasks) {
            rounds.push_back(tasks);
            std::vector<Launch> launches(tasks.size());
            std::ranges::transform(tasks, launches.begin(), [this](const Task& task) { return fake(task); });
            return launches;
        };
        run_blocks(plan, store, execute, {});
        const auto investigate = [this](Manifest& manifest) {
            manifest.experiment.code_comparison = fmt::format("[{}]", ++investigations);
            return suspects;
        };
        const Observer observer{.warn = [this](const std::string& text) { warnings.push_back(text); }};
        if (needs_follow_up(plan, store.manifest())) follow_up(plan, store, execute, observer, investigate);
        return store.manifest().experiment;
    }

    Experiment load(const std::vector<std::string>& names) {
        std::vector<Path> paths(names.size());
        std::ranges::transform(names, paths.begin(), [this](const std::string& name) { return dir / name; });
        return load_runs(paths, warnings);
    }

    // Timed, profiled and discarded launches of A.
    static std::array<int, 3> counts(const Experiment& experiment) {
        std::array<int, 3> found{};
        for (const Launch& launch : experiment.launches) {
            if (launch.variant != "A") continue;
            found[0] += !launch.discarded && !launch.metrics.empty() ? 1 : 0;
            found[1] += launch.profiled ? 1 : 0;
            found[2] += launch.discarded ? 1 : 0;
        }
        return found;
    }

    test::TempDir dir;
    Plan plan;
    bool jvms = false;
    double noise = 0.02;
    int launches_until_failure = -1;
    std::map<std::string, int> cold_starts;  // of B, by option set
    std::mt19937 random{1};
    std::vector<std::vector<Task>> rounds;
    std::vector<std::string> warnings;
    std::map<std::string, Suspects> suspects;
    std::vector<std::string> signs_of_counting;
    double seconds_per_launch = 0;
    int investigations = 0;
};

class FollowingUp : public Runner {
protected:
    FollowingUp() {
        jvms = true;
        plan.discard = 0;
        plan.stopping.runs = 2;
        suspects[""] = {.isolated = {"p.C.m"}, .counted = {"p.C.m", "p.C.<init>"}, .profiles = 2};
    }
};

TEST(Schedule, EachItemTakesEachPositionOnceInASquare) {
    std::set<std::vector<size_t>> first_rows;
    for (uint32_t seed = 0; seed < 50; ++seed) {
        first_rows.insert(order_in_block(3, 0, seed, 1));
        const size_t count = 2 + seed % 4;
        std::set<std::pair<size_t, size_t>> placements;
        for (size_t row = 0; row < count; ++row) {
            const auto order = order_in_block(count, 3 * count + row, seed, 1);
            EXPECT_EQ(std::set(order.begin(), order.end()).size(), count);
            for (size_t position = 0; position < count; ++position) placements.emplace(position, order[position]);
        }
        EXPECT_EQ(placements.size(), count * count);
    }
    EXPECT_EQ(first_rows.size(), 6);
}

TEST(Schedule, StartsNoBlockThatWouldOverrunTheBudget) {
    const Plan plan{.stopping = {.budget = 60}};
    EXPECT_GT(outlook(plan, {}, {}, false).blocks(), 0);
    EXPECT_EQ(outlook(plan, {.blocks = 5, .timed_blocks = 5, .seconds = 40, .block_seconds = 8}, {}, false).blocks(),
              2);
    EXPECT_EQ(outlook(plan, {.blocks = 7, .timed_blocks = 7, .seconds = 56, .block_seconds = 8}, {}, true).blocks(), 0);
}

TEST(Schedule, GivesUpOnAPrecisionOutOfReach) {
    const Plan plan{.stopping = {.precision = 0.0001}};
    const Standing far{.blocks_for_precision = 1'000'000};
    EXPECT_EQ(outlook(plan, {.blocks = 1000, .timed_blocks = 1000, .seconds = 1}, far, false).blocks(), 0);
    EXPECT_EQ(
        outlook(plan, {.blocks = 60, .timed_blocks = 60, .seconds = 3600, .block_seconds = 60}, far, false).blocks(),
        0);
}

TEST_F(Runner, SetsApartTheRoundsThatFillASharedClassCache) {
    jvms = true;
    plan.profile = false;
    plan.stopping.runs = 3;
    plan.option_sets = {{.name = "warm"}, {.name = "twice"}, {.name = "always"}};
    cold_starts = {{"twice", 2}, {"always", 100}};
    run();
    std::map<std::string, int> counted, counted_cold;
    for (const Launch& launch : load({"out"}).launches) {
        if (launch.variant != "B" || launch.discarded) continue;
        ++counted[launch.option_set];
        if (launch.shared_cache_filled > 0) ++counted_cold[launch.option_set];
    }
    using Counts = std::map<std::string, int>;
    EXPECT_EQ(counted, (Counts{{"warm", 3}, {"twice", 3}, {"always", 3}}));
    EXPECT_EQ(counted_cold, (Counts{{"always", 3}}));
}

TEST_F(Runner, LaunchesOtherCommandsNoMoreOftenThanAsked) {
    plan.stopping.runs = 10;
    EXPECT_EQ(counts(run()), (std::array{10, 0, 0}));
    EXPECT_EQ(rounds.size(), 20);
}

TEST_F(Runner, DiscardsTheFirstJvmAndProfilesAtMostTen) {
    jvms = true;
    plan.stopping.runs = 12;
    const Experiment experiment = run();
    EXPECT_EQ(counts(experiment), (std::array{12, 10, 1}));
    for (const Launch& launch : experiment.launches) {
        if (!launch.profiled) continue;
        EXPECT_TRUE(launch.metrics.empty());
        EXPECT_EQ(read_file(launch.profiled->recording), launch.variant);
    }
}

TEST_F(Runner, FollowsTheCountsOfThePlan) {
    jvms = true;
    plan.stopping.runs = 2;
    plan.profile_runs = 5;
    plan.discard = 3;
    EXPECT_EQ(counts(run("more")), (std::array{2, 5, 3}));
    plan.profile = false;
    plan.discard = 0;
    EXPECT_EQ(counts(run("none")), (std::array{2, 0, 0}));
}

TEST_F(Runner, CrossesOptionSetsWithinABlockAndRunsVariantsTogether) {
    plan.option_sets = {{"x"}, {"y"}, {"z"}};
    plan.side_by_side = true;
    plan.stopping.runs = 4;
    std::set<std::tuple<int, std::string, std::string>> cells;
    for (const Launch& launch : run().launches) cells.emplace(launch.block, launch.variant, launch.option_set);
    EXPECT_EQ(cells.size(), 4 * 2 * 3);
    EXPECT_THAT(rounds, testing::AllOf(testing::SizeIs(4 * 3), testing::Each(testing::SizeIs(2))));
}

TEST_F(Runner, StopsAtThePrecisionButNotBeforeSixBlocksNorAfterTheCap) {
    plan.stopping.precision = 0.01;
    const Experiment noisy = run("noisy");
    EXPECT_TRUE(noisy.stopped_by_precision);
    EXPECT_GT(counts(noisy)[0], 10);
    EXPECT_LE(current_standing(noisy, 0.01)->blocks_for_precision, counts(noisy)[0]);
    plan.stopping.runs = 8;
    EXPECT_EQ(counts(run("capped"))[0], 8);
    noise = 1e-5;
    EXPECT_THAT(counts(run("quiet"))[0], testing::AllOf(testing::Ge(6), testing::Le(8)));
}

TEST_F(Runner, LosesOnlyTheRunningBlockAndResumesInTheSameOrder) {
    plan.seed = 7;
    const Experiment whole = run("whole");
    launches_until_failure = 7;
    EXPECT_THROW(run(), Error);
    EXPECT_EQ(load({"out"}).launches.size(), 6);
    EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("unfinished")));

    const Experiment resumed = run();
    EXPECT_EQ(resumed.extensions, 1);  // the three blocks gave an interval, which may have been seen
    EXPECT_TRUE(std::ranges::equal(resumed.launches, whole.launches, {}, &Launch::variant, &Launch::variant));
    EXPECT_EQ(run().extensions, 1);
    plan.stopping.runs = 14;
    EXPECT_EQ(run().extensions, 2);
    EXPECT_EQ(counts(load({"out"}))[0], 14);
}

TEST_F(Runner, RefusesADirectoryThatHoldsSomethingElse) {
    const auto refused = [this](const char* name, const char* why) {
        EXPECT_THAT([&] { run(name); }, ThrowsMessage<Error>(HasSubstr(why)));
    };
    plan.variants[0].command = "a --password first";
    run();
    plan.variants[0].command = "a --password second";
    refused("out", "a masked value or a variable differs");
    plan.variants[0].command = "c";
    refused("out", "the command of A is 'a --password ***1' against 'c'");
    refused(".", "not a run directory");
    const Store open(dir / "open", manifest_for(plan));
    refused("open", "another perfgap");
}

TEST_F(Runner, MergesMovedDirectoriesButNotCopiesOrStrangers) {
    jvms = true;
    plan.stopping.runs = 3;
    run("one");
    run("two");
    fs::rename(dir / "two", dir / "moved");
    const Experiment merged = load({"one", "moved"});
    EXPECT_EQ(counts(merged), (std::array{6, 6, 2}));
    EXPECT_EQ(merged.launches.back().block, 5);
    EXPECT_EQ(merged.launches.back().jvms.at(0).runtime.flags.at("UseG1GC"), "true");
    EXPECT_TRUE(fs::exists(merged.launches.back().profiled->recording));

    fs::copy(dir / "one", dir / "copy", fs::copy_options::recursive);
    EXPECT_THAT([&] { load({"one", "copy"}); }, ThrowsMessage<Error>(HasSubstr("count twice")));
    plan.side_by_side = true;
    run("other");
    EXPECT_THAT([&] { load({"one", "other"}); }, ThrowsMessage<Error>(HasSubstr("the mode")));
    const std::string blocks = read_file(dir / "copy/blocks.jsonl");
    dir.write("copy/blocks.jsonl", blocks.substr(0, blocks.find('\n')) + "\n{\n");
    EXPECT_THAT([&] { load({"copy"}); }, ThrowsMessage<Error>(HasSubstr("blocks.jsonl is damaged in line 2")));
    dir.write("copy/experiment.json", R"({"format": "perfgap-runs", "version": 5})");
    EXPECT_THAT([&] { load({"copy"}); }, ThrowsMessage<Error>(HasSubstr("format version 5")));
}

TEST_F(Runner, KeepsTheWholeBlocksThatCameAfterTheManifestAndDropsOneThatIsTorn) {
    plan.stopping.runs = 2;
    run();
    const std::string early_manifest = read_file(dir / "out/experiment.json");
    plan.stopping.runs = 5;
    run();
    const std::string blocks = read_file(dir / "out/blocks.jsonl");
    dir.write("out/experiment.json", early_manifest);
    dir.write("out/blocks.jsonl", blocks.substr(0, blocks.size() - 10));
    EXPECT_EQ(load({"out"}).launches.size(), 2 * 4);
    rounds.clear();
    run();
    EXPECT_EQ(rounds.size(), 2);
    EXPECT_EQ(load({"out"}).launches.size(), 2 * 5);
}

TEST_F(FollowingUp, InterleavesAndStoresTheLaunchesApartFromTheBlocks) {
    EXPECT_EQ(run().launches.size(), 8);
    fs::rename(dir / "out", dir / "moved");
    const Experiment stored = load({"moved"});
    EXPECT_EQ(stored.code_comparison, "[1]");
    ASSERT_EQ(stored.follow_ups.size(), 6);
    EXPECT_NE(stored.follow_ups[0].variant, stored.follow_ups[2].variant);
    for (size_t i = 0; i < 6; ++i) {
        const FollowUp& one = stored.follow_ups[i];
        EXPECT_NE(one.variant, stored.follow_ups[i ^ 1].variant);
        EXPECT_FALSE(rounds[8 + i][0].timed);
        if (i < 4) {
            EXPECT_THAT(one.isolated, testing::ElementsAre("p.C.m"));
            EXPECT_EQ(read_file(one.profiled.value().recording), one.variant);
            EXPECT_TRUE(one.calls.empty());
        } else {
            const double calls = one.variant == "A" ? 10 : 11;
            EXPECT_EQ(one.calls, (Metrics{{"p.C.m", calls}, {"p.C.<init>", calls}}));
            EXPECT_TRUE(one.isolated.empty() && !one.profiled);
        }
    }
}

TEST_F(FollowingUp, RunsSideBySideWithTheSuspectsOfEachOptionSet) {
    plan.side_by_side = true;
    plan.option_sets = {{"x"}, {"y"}, {"z"}};
    suspects = {{"x", {.isolated = {"X.m"}, .profiles = 3}}, {"y", {.counted = {"Y.m"}, .profiles = 3}}};
    std::map<std::string, int> launches;
    for (const FollowUp& one : run().follow_ups) ++launches[one.option_set];
    EXPECT_EQ(launches, (std::map<std::string, int>{{"x", 6}, {"y", 2}}));
    EXPECT_THAT(rounds, testing::Each(testing::SizeIs(2)));
}

TEST_F(FollowingUp, IsDoneOnceAndAgainWhenBlocksAreAdded) {
    run();
    EXPECT_EQ(run().follow_ups.size(), 6);
    EXPECT_EQ(investigations, 1);
    plan.stopping.runs = 3;
    suspects[""] = {.counted = {"p.D.m"}};
    run();
    EXPECT_EQ(load({"out"}).follow_ups.size(), 2);
    EXPECT_EQ(load({"out"}).code_comparison, "[2]");
    EXPECT_TRUE(fs::is_empty(dir / "out/follow-ups"));
}

TEST_F(FollowingUp, AFailureDropsOnlyTheFollowUpsAndResumingTakesThem) {
    launches_until_failure = 8 + 3;
    EXPECT_TRUE(run().follow_ups.empty());
    EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("changes no verdict: it broke")));
    EXPECT_FALSE(fs::exists(dir / "out/follow-ups"));
    const Experiment stored = load({"out"});
    EXPECT_EQ(stored.launches.size(), 8);
    EXPECT_EQ(stored.code_comparison, "[1]");
    EXPECT_TRUE(stored.follow_ups.empty() && stored.shortfalls.empty() && stored.failed_sides.empty());

    signs_of_counting = {"an uncaught java.lang.VerifyError"};
    EXPECT_TRUE(run().follow_ups.empty());
    EXPECT_THAT(warnings.back(), HasSubstr("had an uncaught java.lang.VerifyError"));
    signs_of_counting.clear();
    EXPECT_EQ(run().follow_ups.size(), 6);
}

TEST_F(FollowingUp, LaunchesNothingThatThePlanRulesOut) {
    plan.profile = false;
    EXPECT_EQ(run("unprofiled").code_comparison, "");
    plan.profile = true;
    plan.follow_up = false;
    EXPECT_TRUE(run().follow_ups.empty());
    EXPECT_EQ(run().code_comparison, "[1]");
    plan.follow_up = true;
    EXPECT_EQ(run().follow_ups.size(), 6);
    EXPECT_TRUE(warnings.empty());

    seconds_per_launch = 1000;
    plan.stopping.budget = 5000;
    EXPECT_TRUE(run("short").follow_ups.empty());
    EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("the budget leaves no time")));
    plan.stopping.budget = 7000;
    EXPECT_EQ(run("short").follow_ups.size(), 6);
}

TEST_F(FollowingUp, MergesOnlyThoseOfTheSameSuspects) {
    run("one");
    std::ranges::reverse(suspects[""].counted);
    run("same");
    suspects[""].isolated = {"p.D.m"};
    run("other");
    const Experiment merged = load({"one", "other", "same"});
    EXPECT_EQ(merged.follow_ups.size(), 12);
    EXPECT_EQ(merged.code_comparison, "[1]");
    EXPECT_EQ(load({"other", "one", "same"}).follow_ups.size(), 6);
}

}  // namespace
}  // namespace perfgap::experiment
