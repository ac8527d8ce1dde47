#include "jit/contrast.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "jit/census.h"
#include "jit/combine.h"
#include "jit/formats/readers.h"
#include "profile/formats/builder.h"

namespace perfgap::jit {
namespace {

using profile::FrameKind;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

// A recording in which a.A.loop is compiled and calls other methods.
class Launch {
public:
    Launch() { compile("a.A.loop", 4); }

    Launch& compile(const std::string& method, uint8_t tier) {
        std::vector<profile::CodeRange>& code = builder_.profile.code;
        code.push_back({.symbol = builder_.name(method),
                        .size = 100,
                        .tier = tier,
                        .compile_id = static_cast<uint32_t>(code.size() + 1)});
        return *this;
    }

    Launch& spend(const std::string& method, FrameKind kind, uint8_t tier, int samples) {
        const auto stack = builder_.stack_of({builder_.frame({builder_.name(method), {}, kind, tier}),
                                              builder_.frame({builder_.name("a.A.loop"), {}, FrameKind::compiled, 4})});
        for (int i = 0; i < samples; ++i)
            builder_.profile.samples["cpu"].push_back({.time = 1000 * i / samples, .stack = stack});
        return *this;
    }

    jit::CompilerRun run() const { return run_of_recording(builder_.profile); }

private:
    profile::Builder builder_{"java"};
};

template <typename Make>
std::vector<jit::CompilerRun> launches(int count, Make make) {
    std::vector<jit::CompilerRun> runs;
    runs.reserve(count);
    for (int i = 0; i < count; ++i) runs.push_back(make(i));
    return runs;
}

auto is_method(const std::string& name) { return Field(&MethodDifference::method, name); }

TEST(RecordedRun, OfOpenJ9HasItsLevelsItsCompilersCpuAndItsColdStart) {
    profile::Builder builder("java");
    profile::Profile& recording = builder.profile;
    const auto name = builder.name("a.A.loop");
    recording.code = {{.symbol = name, .size = 10, .tier = 24, .compile_id = 1},
                      {.symbol = name, .size = 10, .tier = 16, .compile_id = 2},
                      {.symbol = name, .size = 10, .tier = 21, .compile_id = 3},
                      {.symbol = name, .size = 10, .tier = 21}};  // its cold part
    recording.processes.resize(1);
    recording.processes[0].counters = {
        {1, {{"compile_cpu", 0.25}, {"shared_cache_used", 1000}, {"shared_cache_added", 400}}}};
    const jit::CompilerRun run = run_of_recording(recording);
    EXPECT_THAT(run.compilations,
                testing::ElementsAre(Field(&Compilation::tier, Tier::aot), Field(&Compilation::tier, Tier::no_opt),
                                     Field(&Compilation::tier, Tier::scorching)));
    EXPECT_EQ(run.compile_seconds, 0.25);
    EXPECT_EQ(run.deoptimisations.detail, Detail::nothing);
    EXPECT_THAT(run.warnings, testing::ElementsAre(testing::HasSubstr("cold start: it added 40")));
}

TEST(JitContrast, ListsWhatIsConsistentHottestFirst) {
    const auto a = launches(4, [](int i) {
        Launch launch;
        launch.compile("a.A.cold", 4).compile("a.A.hot", 3).compile("a.A.stuck", 4).compile("a.A.luck", 3);
        launch.compile(fmt::format("a.A$$Lambda${}/0x00000008000{}1000.run", i, i), 3);
        if (i < 2) launch.compile("a.A.rare", 4);
        return launch.spend("a.A.hot", FrameKind::inlined, 4, 50).spend("a.A.stuck", FrameKind::compiled, 4, 50).run();
    });
    const auto b = launches(4, [](int i) {
        Launch launch;
        launch.compile("a.A.stuck", 3).compile("a.A$$Lambda$9/0x0000000800777000.run", 3);
        if (i == 0) launch.compile("a.A.luck", 3);
        return launch.spend("a.A.hot", FrameKind::interpreted, 0, 300)
            .spend("a.A.stuck", FrameKind::compiled, 3, 100)
            .run();
    });
    const MethodContrast contrast = contrast_methods({a, b});
    EXPECT_THAT(contrast.only[0], ElementsAre(is_method("a.A.hot"), is_method("a.A.cold")));
    EXPECT_THAT(contrast.only[1], IsEmpty());
    EXPECT_THAT(contrast.better, ElementsAre(is_method("a.A.stuck")));
    EXPECT_TRUE(contrast.only[0][0].is_hot && !contrast.only[0][1].is_hot);
    EXPECT_EQ(contrast.only[0][0].shares, (std::array{0.5, 0.75}));
    EXPECT_EQ(contrast.unsteady, 2);
    EXPECT_THAT(laggards_of(a), IsEmpty());
    EXPECT_THAT(laggards_of(b), ElementsAre(Field(&Laggard::method, "a.A.hot"), Field(&Laggard::method, "a.A.stuck")));
}

jit::CompilerRun launch_with_calls(const std::vector<bool>& inlined) {
    Launch launch;
    for (size_t i = 0; i < inlined.size(); ++i)
        launch.spend(fmt::format("a.A.f{}", i), inlined[i] ? FrameKind::inlined : FrameKind::compiled, 4, 20);
    return launch.run();
}

TEST(JitContrast, SeesInliningInSamples) {
    const auto a = launches(3, [](int) { return launch_with_calls({true, true, false}); });
    const auto b = launches(3, [](int) { return launch_with_calls({true, false, false}); });
    const CallContrast contrast = contrast_calls({a, b});
    ASSERT_EQ(contrast.calls.size(), 1);
    const CallDifference& call = contrast.calls[0];
    EXPECT_EQ(std::tuple(call.caller, call.callee, call.side, call.is_hot), std::tuple("a.A.loop", "a.A.f1", 0, true));
    EXPECT_EQ(contrast.hot_by_chance, 1.0 / 32);
}

TEST(JitContrast, RarelyTakesLuckForADifference) {
    std::mt19937 random(1);
    int alarms = 0;
    constexpr int trials = 200;
    for (int trial = 0; trial < trials; ++trial) {
        const auto toss = [&](int) {
            return launch_with_calls({random() % 2 == 0, random() % 2 == 0, random() % 2 == 0});
        };
        const auto a = launches(2 + trial % 3, toss), b = launches(2 + trial % 3, toss);
        const CallContrast contrast = contrast_calls({a, b});
        if (!contrast.calls.empty() && contrast.hot_by_chance <= 0.05) ++alarms;
    }
    EXPECT_LE(alarms, trials / 20);
}

TEST(JitContrast, NamesTheKindOfARefusal) {
    const auto log = [](std::string_view first, std::string_view second) {
        return launches(1, [&](int) {
            return read_hotspot_log(
                fmt::format("1 1       4       a.A::f (50 bytes)\n{0:30}@ 1   a.A::g (9 bytes)   {1}\n"
                            "{0:30}@ 5   a.A::h (9 bytes)   {2}\n",
                            "", first, second));
        });
    };
    const auto a = log("(intrinsic)", "size > DesiredMethodLimit"), b = log("inline (hot)", "inline (hot)");
    const std::vector<CallDifference> calls = contrast_calls({a, b}).calls;
    ASSERT_EQ(calls.size(), 2);
    EXPECT_EQ(std::tuple(calls[0].callee, calls[0].side, calls[0].cause), std::tuple("a.A.h", 1, "budget spent"));
    EXPECT_EQ(std::tuple(calls[1].callee, calls[1].side, calls[1].cause), std::tuple("a.A.g", 0, "no intrinsic"));
}

TEST(JitCombination, JoinsOnlyFilesOfTheSameLaunch) {
    const auto log_of = [](std::string_view order) {
        std::string log = "1 1       4       a.A::loop (50 bytes)\n";
        for (size_t i = 0; i < order.size(); ++i)
            log += fmt::format("2 {}       4       a.A::{} (5 bytes)\n", i + 2, order[i]);
        return read_hotspot_log(log + "3 1       4       a.A::loop (50 bytes)   made not entrant: uncommon trap\n");
    };
    Launch recorded;
    for (const char name : std::string_view("pqrst")) recorded.compile(fmt::format("a.A.{}", name), 4);
    std::vector<jit::CompilerRun> runs;
    runs.push_back(log_of("pqrts"));
    runs.push_back(log_of("pqrst"));
    runs.push_back(recorded.spend("a.A.p", FrameKind::compiled, 4, 7).run());
    runs = combine_launches(std::move(runs));
    ASSERT_EQ(runs.size(), 2);
    EXPECT_EQ(std::pair(runs[0].heat.samples, runs[1].heat.samples), std::pair(0UL, 7UL));
    EXPECT_EQ(census_of({&runs[1], 1}).code_bytes, 600);
    EXPECT_EQ(churn_of({&runs[1], 1}).at(0).reason, "uncommon trap");
}

}  // namespace
}  // namespace perfgap::jit
