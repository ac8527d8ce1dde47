#include "profile/attribution.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "profile/matching.h"
#include "support/sampled.h"

namespace perfgap::profile {
namespace {

using Program = test::MeanSamples;

Attribution compare(Program a, Program b, double operations_b = 1) {
    for (int i = 0; i < 40; ++i) {
        const std::string stack = "App.main;App.serve;App.step" + std::string(i + 1, 's');
        a[stack] = 20;
        b[stack] = 20 * operations_b;
    }
    std::mt19937_64 random(7);
    Costs costs;
    for (int i = 0; i < 16; ++i) {
        const Profile profile = test::sample(i < 8 ? a : b, random);
        costs.launches.push_back(
            CostReader(costs, profile).read(samples_of(profile, "cpu"), {.operations = i < 8 ? 1 : operations_b}));
    }
    return attribute(costs, make_ruler(costs, {.launches_a = 8}), 0.05);
}

size_t count_significant(const std::vector<Part>& parts) {
    return std::ranges::count_if(parts, [](const Part& part) { return part.difference.significant; });
}

}  // namespace

TEST(Attribution, NamesTheSymbolItsModuleAndItsJavaCaller) {
    const Attribution result = compare({{"App.main;App.log;write;memcpy", 10}, {"App.main;App.load;memcpy", 30}},
                                       {{"App.main;App.log;write;memcpy", 70}, {"App.main;App.load;memcpy", 30}});
    EXPECT_EQ(count_significant(result.symbols), 1U);
    EXPECT_EQ(result.symbols[0].name, "memcpy");
    EXPECT_EQ(result.symbols[0].caller, "App.log");
    EXPECT_NEAR(result.symbols[0].difference.delta.value, 60, 12);
    EXPECT_EQ(result.modules[0].name, "libc.so");
    EXPECT_EQ(count_significant(result.callers), 1U);
    EXPECT_EQ(result.callers[0].caller, "App.log");
    for (const auto* parts : {&result.symbols, &result.modules, &result.processes}) {
        const double sum = std::accumulate(parts->begin(), parts->end(), 0.0, [](double total, const Part& part) {
            return total + part.difference.delta.value;
        });
        EXPECT_NEAR(sum, result.total_b - result.total_a, 1e-6);
    }
}

TEST(Attribution, ACostSpreadOverCalleesIsPinnedOnTheirNewCaller) {
    Program b;
    for (int i = 0; i < 40; ++i) b["App.main;App.serve;App.audit;App.audit;App.step" + std::string(i + 1, 's')] = 1;
    const Attribution result = compare({}, b);
    ASSERT_EQ(result.methods.size(), 1U);
    EXPECT_EQ(result.methods[0].name, "App.audit");
    EXPECT_EQ(result.methods[0].caller, "App.serve");
    EXPECT_NEAR(result.methods[0].difference.delta.value, 40, 8);
}

TEST(Attribution, ARenameIsAMoveEvenIfTheCallerWasRenamedToo) {
    const Attribution result =
        compare({{"App.main;Old.run;Old.encode", 80}}, {{"App.main;New.run;New.implEncode", 80}});
    EXPECT_EQ(count_significant(result.symbols), 0U);
    EXPECT_TRUE(result.methods.empty());
    const auto moved = std::ranges::find(result.symbols, "New.implEncode", &Part::name);
    ASSERT_NE(moved, result.symbols.end());
    EXPECT_EQ(moved->moved_from, "Old.encode");
}

TEST(Attribution, CostThatMovedIntoItsCallerIsNoRegression) {
    const Attribution result =
        compare({{"App.main;App.outer", 20}, {"App.main;App.outer;App.inner", 60}}, {{"App.main;App.outer", 80}});
    EXPECT_EQ(count_significant(result.symbols), 0U);
}

TEST(Attribution, ANewWrapperIsNoRegression) {
    EXPECT_TRUE(compare({{"App.main;App.work", 300}}, {{"App.main;App.runWith;App.work", 300}}).methods.empty());
}

TEST(Attribution, ARenameThatCostsMoreIsARegression) {
    const Attribution result = compare({{"App.main;App.old", 30}}, {{"App.main;App.fresh", 120}});
    EXPECT_EQ(result.symbols[0].name, "App.fresh");
    EXPECT_TRUE(result.symbols[0].difference.significant);
}

TEST(Attribution, ARenameHidesNoGrowthHoweverSmallAPartOfIt) {
    const Attribution result = compare({{"App.main;App.old", 600}}, {{"App.main;App.fresh", 750}});
    EXPECT_EQ(result.symbols[0].name, "App.fresh");
    EXPECT_EQ(result.symbols[0].moved_from, "App.old");
    EXPECT_TRUE(result.symbols[0].difference.significant);
    EXPECT_NEAR(result.symbols[0].difference.delta.value, 150, 50);
}

TEST(Attribution, UnrelatedGainAndLossBothShow) {
    const Attribution result = compare({{"App.main;App.read", 90}, {"App.main;App.write", 30}},
                                       {{"App.main;App.read", 30}, {"App.main;App.write", 90}});
    EXPECT_EQ(count_significant(result.symbols), 2U);
    EXPECT_EQ(result.symbols[0].name, "App.write");
}

TEST(Attribution, ABusierCompilerIsNotASlowerMachine) {
    Program a, b;
    for (int i = 0; i < 200; ++i) {
        const std::string stack = "compile;phase" + std::string(i + 1, 'e');
        a[stack] = 10;
        b[stack] = 12;
    }
    const Attribution result = compare(a, b);
    EXPECT_EQ(count_significant(result.modules), 1U);
    EXPECT_EQ(result.modules[0].name, modules::compiler);
    EXPECT_NEAR(result.modules[0].difference.delta.value / result.modules[0].difference.a, 0.2, 0.05);
}

TEST(Attribution, MoreOperationsAreNotMoreCost) {
    const Attribution result = compare({}, {}, 3);
    EXPECT_EQ(count_significant(result.symbols), 0U);
    EXPECT_NEAR(result.total_b / result.total_a, 1, 0.03);
}

TEST(Matching, IgnoresWhatDiffersBetweenLaunchesAndBuilds) {
    for (const auto& [a, b] : std::map<std::string, std::string>{
             {"a.B$$Lambda$12/0x0000000800c03000.apply", "a.B$$Lambda/0x00007f3c4c001a00.apply"},
             {"a.B$$Lambda$7.0x00007f3c4c001a00.run", "a.B$$Lambda$3/1831932724.run"},
             {"a.B.lambda$main$0", "a.B.lambda$main$12"},
             {"java.lang.invoke.LambdaForm$MH/0x0000000800c0a400.invoke",
              "java.lang.invoke.LambdaForm$MH/932583850.invoke"},
             {"jdk.proxy2.$Proxy17.get", "jdk.proxy3.$Proxy9.get"},
             {"a.B$$EnhancerBySpringCGLIB$$1a2b3c.save", "a.B$$EnhancerBySpringCGLIB$$ffee01.save"},
             {"inflate_fast.part.0", "inflate_fast"},
             {"[/opt/a/libz.so.1.2.13]", "[libz.so.1]"}}) {
        EXPECT_EQ(stable_symbol(a), stable_symbol(b)) << a;
    }
    EXPECT_EQ(stable_file("/usr/lib/libc-2.31.so"), stable_file("/lib/libc.so.6"));
    EXPECT_EQ(stable_file("app-1.2.0-SNAPSHOT.jar"), "app.jar");
}

TEST(Matching, KeepsNumbersThatAreAPartOfTheName) {
    for (const char* name :
         {"a.B$1.run", "java.util.zip.CRC32.update", "org.h2.part.Table2.add", "a.B.access$100", "a.sort.Heap.sift"}) {
        EXPECT_EQ(stable_symbol(name), name);
    }
    EXPECT_EQ(stable_symbol("a.B$$Lambda$4/0x0000000800c03000.accept"), "a.B$$Lambda.accept");
    EXPECT_EQ(stable_file("libj9vm29.so"), "libj9vm29.so");
}

}  // namespace perfgap::profile
