#include "causes/ranking.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "causes/anatomy.h"
#include "causes/inside.h"
#include "causes/suspects.h"
#include "causes/waiting/anatomy.h"
#include "support/sampled.h"

namespace perfgap::causes {
namespace {

using changes::MethodChange;
using test::MeanSamples;

constexpr size_t launches = 8;

double total_of(const MeanSamples& program) {
    double total = 0;
    for (const auto& [stack, mean] : program) total += mean;
    return total;
}

// Two programs, each with forty more methods that cost the same on both sides.
class Sides {
public:
    Sides(MeanSamples a, MeanSamples b, uint64_t seed = 1) : a_(std::move(a)), b_(std::move(b)), random_(seed) {
        question.gap = {total_of(b_) - total_of(a_), 5, launches - 1};
        question.gap_is_shown = std::abs(question.gap.value) > 30;
    }

    Sides& with(const std::string& method, MethodChange change = {}) {
        question.code.methods[method] = std::move(change);
        question.code.places[method] = {.file = "App.java", .size = 50};
        return *this;
    }

    Round round(MeanSamples a, MeanSamples b) {
        for (int i = 0; i < 40; ++i) {
            const std::string stack = fmt::format("app.Main.main;app.Main.serve;app.Steps.step{}", i);
            a[stack] = b[stack] = 20;
        }
        Evidence evidence;
        for (size_t i = 0; i < 2 * launches; ++i)
            add_launch(evidence, test::sample(i < launches ? a : b, random_), {.is_a = i < launches});
        profile::Ruler ruler = make_ruler(evidence.costs, {launches, total_of(a)});
        return {std::move(evidence), std::move(ruler)};
    }
    Round round() { return round(a_, b_); }

    Ranking ranking(const Round* isolated = nullptr) { return rank_causes(round(), isolated, question); }

    std::vector<Cause> significant(const Round* isolated = nullptr) {
        std::vector<Cause> causes = ranking(isolated).causes;
        std::erase_if(causes, [](const Cause& cause) { return !cause.difference.significant; });
        return causes;
    }

    Question question;

private:
    MeanSamples a_, b_;
    std::mt19937_64 random_;
};

}  // namespace

TEST(Ranking, ANewCallInAChangedMethodIsALeadWhereItsWholeCostIsTooNoisy) {
    const std::string value = "app.Main.main;app.Writer.value";
    Sides sides({{value, 30'000}}, {{value, 30'000}, {value + ";java.lang.String.equals", 400}}, 2);
    sides.with("app.Writer.value").question.gap_is_shown = false;
    const std::vector<Cause> causes = sides.ranking().causes;
    ASSERT_FALSE(causes.empty());
    EXPECT_EQ(causes[0].name, "app.Writer.value");
    EXPECT_TRUE(causes[0].does_new_work);
}

TEST(Ranking, TheWorkOfTheJdkAndTheKernelGoesToTheMethodThatAskedForIt) {
    const std::string log = "app.Main.main;app.Log.write;java.io.FileOutputStream.write;";
    const auto causes =
        Sides({{log + "write", 20}, {log + "memcpy", 10}}, {{log + "write", 120}, {log + "memcpy", 60}}).significant();
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "app.Log.write");
    EXPECT_NEAR(causes[0].delta(), 150, 25);
    EXPECT_EQ(causes[0].anatomy.services.at(0).name, "java.io.FileOutputStream.write");
}

TEST(Ranking, ASlowdownOpensWithWhatGrewThoughSomethingElseFellByMore) {
    const auto causes = Sides({{"app.Main.main;app.In.read", 200},
                               {"app.Main.main;app.Out.write", 20},
                               {"app.Main.main;app.Db.query", 20}},
                              {{"app.Main.main;app.In.read", 60},
                               {"app.Main.main;app.Out.write", 140},
                               {"app.Main.main;app.Db.query", 120}})
                            .significant();
    ASSERT_EQ(causes.size(), 3U);
    EXPECT_EQ(causes[0].name, "app.Out.write");
    EXPECT_EQ(causes[2].name, "app.In.read");
}

TEST(Ranking, AChangedCallerIsBlamedForTheCostOfItsUnchangedCallee) {
    const std::string stack = "app.Main.main;app.Cart.total;app.Prices.lookUp";
    const auto causes = Sides({{stack, 50}}, {{stack, 200}}).with("app.Cart.total").significant();
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "app.Cart.total");
    EXPECT_EQ(causes[0].where, "app.Prices.lookUp");
    EXPECT_EQ(causes[0].code, Code::changed);
}

TEST(Ranking, AChangedMethodThatIsOnlyCalledMoreOftenIsNotToBlame) {
    const std::string stack = "app.Main.main;app.Cart.total;app.Prices.lookUp";
    Sides sides({{stack, 50}}, {{stack, 200}});
    sides.with("app.Cart.total").with("app.Prices.lookUp");
    sides.question.calls = {{"app.Cart.total", {10, 10}}, {"app.Prices.lookUp", {100, 100}}};
    EXPECT_EQ(sides.significant().at(0).name, "app.Prices.lookUp");
    sides.question.calls["app.Prices.lookUp"].b = 400;
    EXPECT_EQ(sides.significant().at(0).name, "app.Cart.total");
}

TEST(Ranking, AChangedMethodThatOneSideNeverCallsGivesWayToItsChangedCaller) {
    const std::string stack = "app.Main.main;app.Cart.total";
    Sides sides({{stack, 50}}, {{stack, 50}, {stack + ";app.Prices.lookUp", 200}});
    sides.with("app.Cart.total").with("app.Prices.lookUp");
    sides.question.calls = {{"app.Cart.total", {10, 10}}, {"app.Prices.lookUp", {100, 100}}};
    EXPECT_EQ(sides.significant().at(0).name, "app.Prices.lookUp");
    sides.question.calls["app.Prices.lookUp"].a = 0;
    EXPECT_EQ(sides.significant().at(0).name, "app.Cart.total");
}

TEST(Ranking, TheCodeNamesACauseThatIsNotOnTheCostlyStack) {
    Sides sides({{"app.Main.main;app.Unzip.fill;java.io.BufferedInputStream.read;app.Zip.read;pread", 30}},
                {{"app.Main.main;app.Unzip.fill;app.Zip.read;pread", 300}});
    sides.with("app.Zip.open", {.lost = {"java.io.BufferedInputStream.<init>"}});
    for (int i = 0; i < 200; ++i) sides.with(fmt::format("app.Other.method{}", i));
    const auto causes = sides.significant();
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "app.Zip.open");
    EXPECT_EQ(causes[0].where, "app.Zip.read");
}

TEST(Ranking, AThinGapIsRolledUpToItsPackage) {
    MeanSamples a, b;
    for (int i = 0; i < 150; ++i) {
        const std::string stack = fmt::format("app.Main.main;lib.json.Class{}.run", i);
        a[stack] = 2;
        b[stack] = 3;
    }
    const auto causes = Sides(a, b).significant();
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "lib.json");
    EXPECT_EQ(causes[0].scope, Scope::package);
}

TEST(Ranking, ACauseThatCallsMostMethodsMoreOftenKeepsItsSize) {
    MeanSamples a, b;
    for (int i = 0; i < 150; ++i) {
        const std::string step = fmt::format(";lib.Query.find;lib.Query.step{}", i);
        a["app.Main.main;app.Page.list" + step] = b["app.Main.main;app.Page.list" + step] = 20;
        b["app.Main.main;app.Page.author" + step] = 30;
        b[fmt::format("app.Main.main;app.Page.author;lib.Association.load{}", i)] = 20;
    }
    a["app.Main.main;app.Page.author"] = b["app.Main.main;app.Page.author"] = 10;
    Sides sides(a, b);
    for (const char* method : {"app.Page.author", "app.Page.list"})
        sides.question.code.places[method].container = "classes";
    const auto causes = sides.significant();
    ASSERT_FALSE(causes.empty());
    EXPECT_EQ(causes[0].name, "app.Page.author");
    EXPECT_NEAR(causes[0].delta(), 7500, 400);
}

TEST(Ranking, TheCompilerIsACauseOnlyWhereNothingElseChanged) {
    const Ranking both = Sides({{"app.Main.main;app.Work.run", 50}, {"compile;optimise", 200}},
                               {{"app.Main.main;app.Work.run", 200}, {"compile;optimise", 400}})
                             .ranking();
    EXPECT_EQ(both.causes.at(0).name, "app.Work.run");
    EXPECT_EQ(std::ranges::count(both.causes, compiler_name, &Cause::name), 0);
    EXPECT_EQ(both.consequences.at(0).name, compiler_name);
    const auto alone = Sides({{"compile;optimise", 200}}, {{"compile;optimise", 400}}).significant();
    EXPECT_EQ(alone.at(0).name, compiler_name);
    EXPECT_EQ(alone.at(0).kind, Kind::jit);
}

TEST(Ranking, KnowsThatOpenJ9KeepsNothingOutOfLine) {
    const std::string run = "app.Main.main;app.Work.run";
    Sides sides({{run, 50}}, {{run, 400}});
    Round round = sides.with("app.Work.run").round();
    EXPECT_FALSE(choose_suspects(round, sides.question, false).isolated.empty());
    round.evidence.is_openj9[1] = true;
    EXPECT_TRUE(choose_suspects(round, sides.question, false).isolated.empty());
}

TEST(Ranking, ComparesTheCollectionsOfTwoJvmsThatNameThemDifferently) {
    Evidence evidence{.launches_a = 1, .is_openj9 = {false, true}};
    evidence.costs.launches.resize(2);
    evidence.waiting.pauses = {{{"G1 Evacuation Pause", {2, 0.01, true}}, {"ThreadDump", {1, 0.01, false}}},
                               {{"collection", {50, 0.05, true}}}};
    const Calls count = changed_pauses(evidence, 1).value_or(Pauses()).count;
    EXPECT_EQ(count.a, 2);
    EXPECT_EQ(count.b, 50);
}

TEST(Ranking, ARuntimeThatDiffersIsTheCauseAndActsThroughMethods) {
    const std::string field = "app.Main.main;app.Binder.write;java.lang.reflect.Field.get";
    Sides sides({{field, 30}}, {{field + ";jdk.internal.reflect.MethodHandleFieldAccessor.get", 230}});
    sides.question.setting = "JDK 25";
    const auto causes = sides.significant();
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "JDK 25");
    EXPECT_EQ(causes[0].places.at(0).name, "app.Binder.write");
    EXPECT_EQ(causes[0].places.at(0).through, "java.lang.reflect.Field.get");
}

TEST(Ranking, MethodsKeptOutOfLineCorrectWhatInliningMisplaced) {
    const std::string outer = "app.Main.main;app.Loop.run", inner = outer + ";app.Loop.stamp";
    Sides sides({{outer, 50}, {inner, 10}}, {{outer, 190}, {inner, 70}});
    const Round isolated = sides.round({{outer, 50}, {inner, 10}}, {{outer, 50}, {inner, 210}});
    const auto causes = sides.significant(&isolated);
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "app.Loop.stamp");
    EXPECT_NEAR(causes[0].delta(), 200, 30);
}

TEST(Ranking, AHarmlessEditIsNotBlamedForTimeThatInliningMisplacedBesideIt) {
    const std::string book = "app.Main.main;app.Ledger.book", covers = "app.Main.main;app.Offers.covers";
    const std::string summary = "app.Main.main;app.Ledger.summary";
    Sides sides({{book, 50}, {covers, 10}, {summary, 1}}, {{book, 350}, {covers, 310}, {summary, 1}});
    sides.with("app.Offers.covers").with("app.Ledger.summary");
    sides.question.code.places["app.Ledger.summary"].fields = {"app.Ledger.totals"};
    sides.question.code.places["app.Ledger.book"].fields = {"app.Ledger.totals"};
    const Round isolated =
        sides.round({{book, 50}, {covers, 10}, {summary, 1}}, {{book, 50}, {covers, 610}, {summary, 15}});
    const auto causes = sides.significant(&isolated);
    ASSERT_EQ(causes.size(), 1U);
    EXPECT_EQ(causes[0].name, "app.Offers.covers");
}

TEST(Ranking, ARefactoringOfAHundredMethodsIsRarelyBlamed) {
    MeanSamples a, b;
    for (int i = 0; i < 100; ++i) {
        const std::string stack = fmt::format("app.Main.main;app.Parts.part{}", i);
        a[stack] = 200.0 / (i + 4);
        b[i % 2 == 0 ? stack : fmt::format("{};app.Parts.extracted{}", stack, i)] = a[stack];
    }
    int blamed = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        Sides sides(a, b, seed);
        for (int i = 0; i < 100; ++i) {
            sides.with(fmt::format("app.Parts.part{}", i));
            if (i % 2 == 1) sides.with(fmt::format("app.Parts.extracted{}", i), {MethodChange::added});
        }
        blamed += sides.significant().empty() ? 0 : 1;
    }
    EXPECT_LE(blamed, 3);
}

TEST(Inside, TheInnermostHolderMayBeSeenElsewhereBeforeItsCaller) {
    std::mt19937_64 random(1);
    Evidence evidence;
    add_launch(evidence, test::sample({{"app.Pool.start", 50}}, random), {.is_a = true});
    add_launch(evidence, test::sample({{"app.Main.main;app.Pool.start", 50}}, random), {.is_a = false});
    const changes::CodeComparison code;
    const Program program(evidence, code);
    const stats::Design design = design_for_counts(evidence, evidence.costs.launches);
    Claims claims(program);
    claims.add({"app.Main.main", Scope::method, {}, &design}, [&](size_t node) {
        return program.symbol(node) == "app.Main.main" || program.symbol(program.caller(node)) == "app.Main.main";
    });
    EXPECT_EQ(program.names[Inside(program, evidence.costs.launches, claims, 0).innermost_holder()], "app.Pool.start");
}

TEST(Ranking, NoCostCountsTwice) {
    for (uint64_t seed = 0; seed < 30; ++seed) {
        std::mt19937_64 random(seed);
        MeanSamples a, b;
        for (int i = 0; i < 12; ++i) {
            std::string stack = "app.Main.main";
            for (uint64_t depth = 1 + random() % 4; depth > 0; --depth)
                stack += fmt::format(";app.Tree.node{}", random() % 6);
            a[stack] = 30;
            b[stack] = i < 4 ? 230 : std::max(b[stack], 30.0);
        }
        Sides sides(a, b, seed);
        for (uint64_t i = 0; i < seed % 4; ++i) sides.with(fmt::format("app.Tree.node{}", random() % 6));
        double sum = 0;
        for (const Cause& cause : sides.significant()) sum += cause.delta();
        EXPECT_NEAR(sum / sides.question.gap.value, 1, 0.3) << seed;
    }
}

TEST(Suspects, ACalleeIsKeptOutOfLineThoughNoSampleShowsItInlined) {
    const std::string outer = "app.Main.main;app.Loop.run", inner = outer + ";app.Loop.stamp";
    Sides sides({{outer, 50}, {inner, 2}}, {{outer, 250}, {inner, 2}});
    EXPECT_EQ(std::ranges::count(choose_suspects(sides.round(), sides.question).isolated, "app.Loop.stamp"), 1);
}

TEST(Suspects, OnlyMethodsThatBothSidesHaveAreKeptOutOfLine) {
    const std::string stack = "app.Main.main;app.Cart.total";
    Sides sides({{stack, 50}}, {{stack, 50}, {stack + ";app.Cart.audit", 150}});
    sides.with("app.Cart.total").with("app.Cart.audit", {MethodChange::added});
    const Suspects suspects = choose_suspects(sides.round(), sides.question);
    EXPECT_EQ(std::set(suspects.isolated.begin(), suspects.isolated.end()), std::set<std::string>{"app.Cart.total"});
    EXPECT_EQ(suspects.counted.at(0), "app.Cart.audit");
}

}  // namespace perfgap::causes
