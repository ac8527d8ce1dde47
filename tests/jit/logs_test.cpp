#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/error.h"
#include "jit/census.h"
#include "jit/formats/readers.h"
#include "jit/load.h"
#include "support/paths.h"

namespace perfgap::jit {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Census census_of_one(const CompilerRun& run) { return census_of({&run, 1}); }

std::vector<std::string> compilations_in(const CompilerRun& run) {
    std::vector<std::string> all;
    all.reserve(run.compilations.size());
    for (const Compilation& c : run.compilations) {
        all.push_back(fmt::format("{} {} {}{}{}", c.id, name_of(c.tier), run.names[c.method], c.osr ? " osr" : "",
                                  c.retired ? " retired" : ""));
    }
    return all;
}

std::vector<std::string> decisions_in(const CompilerRun& run, const ByCall<Decisions>& decisions) {
    std::vector<std::string> all;
    all.reserve(decisions.size());
    for (const auto& [call, made] : decisions) {
        const std::string outcome = made.intrinsic > 0 ? "intrinsic"
                                    : made.inlined > 0 ? "yes"
                                                       : run.names[made.reason];
        all.push_back(fmt::format("{} > {}: {}", run.names[caller_of(call)], run.names[callee_of(call)], outcome));
    }
    return all;
}

constexpr std::string_view shop_log = R"(Starting the shop: 12 34 items at Foo::bar (a method)
    118    1     n 0       java.lang.System::arraycopy (native)   (static)
    120    2  s!   3       a.Shop::sell (42 bytes)
    121    3 %     3       a.Shop::main @ 2 (100 bytes)
    130    4       4       a.Shop::sell (42 bytes)
    135    2  s!   3       a.Shop::sell (42 bytes)   made not entrant
progress...    140    5       4       a.Shop$$Lambda$7/0x0000000800c01234::run (8 bytes)
    141    6       4       a.Shop::open the till (900 bytes)
    190    6       4       a.Shop::open the till (900 bytes)   COMPILE SKIPPED: out of nodes (retry at different tier)
200    4       4       a.Shop::sell (42 bytes)   made not entrant: uncommon trap
    201    2  s!   3       a.Shop::sell (42 bytes)   made zombie
    210    7       4       a.Shop::sell (42 bytes)
### Excluding compile: static a.Shop::count
made not compilable on level 3  a.Shop::count (34 bytes)   excluded by CompileCommand
)";

TEST(HotSpotLog, ReadsEachKindOfLineAmongTheProgramsOutput) {
    const jit::CompilerRun run = read_hotspot_log(shop_log);
    EXPECT_THAT(compilations_in(run),
                ElementsAre("2 3 a.Shop.sell retired", "3 3 a.Shop.main osr", "4 4 a.Shop.sell retired",
                            "5 4 a.Shop$$Lambda.run", "7 4 a.Shop.sell"));
    EXPECT_EQ(run.compilations[3].time, 0.14);
    EXPECT_THAT(run.warnings, IsEmpty());
    const Census census = census_of_one(run);
    EXPECT_EQ(std::tuple(census.methods, census.recompilations, census.deoptimisations, census.failures,
                         census.native_wrappers),
              std::tuple(3, 1, 1, 1, 1));
    EXPECT_TRUE(std::isnan(census.code_bytes) && std::isnan(census.compile_seconds));
    EXPECT_EQ(churn_of({&run, 1}).at(0).reason, "uncommon trap");
    const std::vector<Failure> failures = failures_of({&run, 1});
    ASSERT_EQ(failures.size(), 2);
    EXPECT_EQ(failures[0].method + ": " + failures[0].reason, "a.Shop.count: excluded by CompileCommand");
    EXPECT_THAT(failures[1].method + ": " + failures[1].reason, HasSubstr("a.Shop.open the till: out of nodes"));
}

TEST(HotSpotLog, TakesAnyDecorators) {
    for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
             {"[0.000s][debug][jit,compilation] ", "[1.500s][debug][jit,compilation] "},
             {"[0,000s] ", "[1,500s] "},
             {"[host][0ms][77][78] ", "[host][1500ms][77][79] "},
             {"[2027-01-31T23:59:59.000+0100] ", "[2027-02-01T00:00:00.500+0100] "},
             {"[1798761600000ms][info ] ", "[1798761601500ms][info ] "},
             {"[5000000000ns] ", "[6500000000ns] "}}) {
        const jit::CompilerRun run = read_hotspot_log(fmt::format(
            "{}   1       3       a.A::f (9 bytes)\r\n{}12345 %     4       a.A::f @ 2 (9 bytes)", first, second));
        EXPECT_THAT(compilations_in(run), ElementsAre("1 3 a.A.f", "12345 4 a.A.f osr")) << first;
        EXPECT_NEAR(run.compilations.at(1).time, 1.5, 1e-3) << first;
        EXPECT_EQ(run.failures.detail, Detail::nothing) << first;
    }
    const jit::CompilerRun bare = read_hotspot_log("   1       3       a.A::f (9 bytes)\n");
    EXPECT_THAT(compilations_in(bare), ElementsAre("1 3 a.A.f"));
    EXPECT_THAT(timeline_of({&bare, 1}, 10).slices, IsEmpty());
}

TEST(HotSpotLog, CountsOnceWhatBothLogsSayAndNoticesASecondJvm) {
    const std::string jvm =
        "[0.1s]    1       4       a.A::f (9 bytes)\n    100    1       4       a.A::f (9 bytes)\n"
        "[0.2s]    1       4       a.A::f (9 bytes)   made not entrant\n"
        "    200    1       4       a.A::f (9 bytes)   made not entrant\n";
    EXPECT_THAT(read_hotspot_log(jvm).warnings, IsEmpty());
    const jit::CompilerRun two = read_hotspot_log(jvm + jvm);
    const Census census = census_of_one(two);
    EXPECT_EQ(std::tuple(census.all.compilations, census.deoptimisations, census.recompilations), std::tuple(2, 2, 0));
    EXPECT_THAT(two.warnings, ElementsAre(HasSubstr("several JVMs")));
}

TEST(HotSpotLog, ReadsAJvmWithoutTiers) {
    const jit::CompilerRun run = read_hotspot_log(R"(    220    1             a.A::f (21 bytes)
    225    3 %  b        a.A::main @ 2 (100 bytes)
                            @ 13   a.A::f (21 bytes)   inline (hot)
    235    3 %           a.A::main @ -2 (100 bytes)   made not entrant
)");
    EXPECT_THAT(compilations_in(run), ElementsAre("1 4 a.A.f", "3 4 a.A.main osr retired"));
    EXPECT_THAT(decisions_in(run, run.by_c2), ElementsAre("a.A.main > a.A.f: yes"));
    EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("no tiers")));
}

// These are the pieces in which HotSpot writes the two lines.
TEST(HotSpotLog, MendsALineThatTheProgramWroteInto) {
    const std::vector<std::string> pieces{
        "    100 ", "   7 ", "%     ", "4 ", "     ", " a.A::", "f", " @ 2", " (9 bytes)", "\n",
        "    200 ", "   7 ", "%     ", "4 ", "     ", " a.A::", "f", " @ 2", " (9 bytes)", "   made not entrant",
        "\n"};
    for (size_t cut = 0; cut < pieces.size(); ++cut) {
        std::string log;
        for (size_t i = 0; i < pieces.size(); ++i) log += (i == cut ? "Hello, world\nand more\n" : "") + pieces[i];
        const jit::CompilerRun run = read_hotspot_log(log);
        const bool loses_name = cut == 7 || cut == 8;
        EXPECT_THAT(compilations_in(run),
                    ElementsAre(testing::StartsWith(loses_name ? "7 4 a.A.[unknown]" : "7 4 a.A.f osr")))
            << log;
        EXPECT_EQ(run.deoptimisations.listed.size(), 1) << log;
    }
}

TEST(HotSpotLog, CountsALineThatIsTornEverywhere) {
    std::string log;
    for (const char* piece : {"100 ", "   7 ", "%     ", "3 ", "     ", " a.A::", "f", " @ 2", " (9 bytes)", "\n"})
        log += std::string(piece) + "Hello\n";
    const jit::CompilerRun run = read_hotspot_log(log);
    EXPECT_THAT(compilations_in(run), ElementsAre("7 3 a.A.[unknown] osr"));
    EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("tore the method's name out of 1")));
}

TEST(HotSpotLog, FindsTheCallerWhenCompilersInterleave) {
    const jit::CompilerRun run = read_hotspot_log(R"(     10    1       3       a.A::outer (50 bytes)
                              @ 5   a.A::middle (20 bytes)
               !                @ 3   a.A::inner (90 bytes)   callee is too large
                              @ 30   a/B::late (not loaded)   not inlineable
     11    2       4       a.A::outer (50 bytes)
     12    3       4       a.A::other (60 bytes)
     13    4       3       a.A::third (70 bytes)
                              @ 8   a.A::leaf (4 bytes)                              @ 5   a.A::middle (20 bytes)   inline (hot)
                                @ 3   a.A::inner (90 bytes)   failed to inline: hot method too big
                                 \-> TypeProfile (7/7 counts) = a/A
                              @ 30   a.B::late (5 bytes)   disallowed by CompileCommand
   inline
                              @ 9   java.lang.Object::clone (0 bytes)   failed to inline: native method   (intrinsic)
)");
    EXPECT_THAT(decisions_in(run, run.by_c1),
                UnorderedElementsAre("a.A.outer > a.A.middle: yes", "a.A.middle > a.A.inner: callee is too large",
                                     "a.A.outer > a.B.late: not inlineable"));
    EXPECT_THAT(decisions_in(run, run.by_c2),
                UnorderedElementsAre("a.A.outer > a.A.middle: yes", "a.A.middle > a.A.inner: hot method too big",
                                     "a.A.outer > a.B.late: disallowed by CompileCommand",
                                     testing::EndsWith("> java.lang.Object.clone: intrinsic")));
    EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("1 of 8 lines about inlining")));
}

TEST(HotSpotLog, TrustsThreadsWhereTheyAreNamed) {
    const jit::CompilerRun run = read_hotspot_log(R"([7]    1       4       a.A::first (50 bytes)
[8]    2       4       a.A::second (50 bytes)
[7]                               @ 5   a.A::x (20 bytes)   inline (hot)
[8]                               @ 5   a.A::y (20 bytes)   inline (hot)
[7]                                 @ 1   a.A::z (20 bytes)   too big
)");
    EXPECT_THAT(decisions_in(run, run.by_c2),
                UnorderedElementsAre("a.A.first > a.A.x: yes", "a.A.second > a.A.y: yes", "a.A.x > a.A.z: too big"));
}

constexpr std::string_view verbose_log = R"(#INFO:  Version Information:
 (cold) Compiling a/A.f(I)V  OrdinaryMethod j9m=00000A10  t=1000 compThreadID=0 memLimit=262144 KB
+ (cold) a/A.f(I)V @ 00007F0000000100-00007F0000000180 OrdinaryMethod - Q_SZ=0 j9m=00000A10 bcsz=3 time=500us compThreadID=0 queueTime=9us
+ (AOT load) a/A.g()V @ 0x00007F0000000200-0x00007F0000000210 Q_SZ=0 j9m=00000B10 bcsz=3 time=50us compThreadID=1
! (profiled hot) a/A.f(I)V Q_SZ=0 j9m=00000A10 time=7us compilationHeapLimitExceeded memLimit=262144 KB
! a/A.g()V time=7us compilationInterrupted
+ (no-opt) a/A.main([Ljava/lang/String;)V @ 00007F0000000300-00007F0000000340 MethodInProgress j9m=00000C10 DLT@182 time=1000us
+ (cold) a/A.f(I)V @ 00007F0000000400-00007F0000000420 OrdinaryMethod G j9m=00000A10 bcsz=3 OSR time=450us compThreadID=0
)";

TEST(OpenJ9Log, ReadsLevelsSizesTimesAndFailures) {
    const jit::CompilerRun run = read_openj9_log(verbose_log);
    EXPECT_THAT(compilations_in(run),
                ElementsAre("0 cold a.A.f", "0 AOT load a.A.g", "0 no-opt a.A.main osr", "0 cold a.A.f"));
    EXPECT_DOUBLE_EQ(run.compilations[0].time, 1.0005);
    const Census census = census_of_one(run);
    EXPECT_EQ(std::tuple(census.code_bytes, census.recompilations, census.failures), std::tuple(240, 1, 2));
    EXPECT_DOUBLE_EQ(census.compile_seconds, 0.002);
    EXPECT_TRUE(std::isnan(census.deoptimisations));
    const Failure failure = failures_of({&run, 1}).at(0);
    EXPECT_EQ(std::pair(failure.reason, failure.tier),
              std::pair(std::string("compilationHeapLimitExceeded"), Tier::profiled_hot));
}

TEST(JitFiles, AgreeWithTheCountsOfOtherTools) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    EXPECT_EQ(load_run(*corpus / "openj9/h2.default.vlog.gz").compilations.size(), 2052);
    EXPECT_EQ(load_run(*corpus / "openj9/h2.cold.vlog.gz").compilations.size(), 1563);
    const jit::CompilerRun jfr = load_run(*corpus / "jfr/jfr-parser__dd-trace-java.jfr.gz");
    EXPECT_EQ(jfr.compilations.size(), 2);
    EXPECT_FALSE(jfr.lists_all);
    EXPECT_THAT(jfr.warnings, Contains(HasSubstr("threshold")));
}

TEST(JitFiles, AreRecognisedByContent) {
    const test::TempDir folder;
    EXPECT_EQ(load_run(folder.write("a", std::string(500'000, '\n').append(shop_log))).source,
              Source::print_compilation);
    EXPECT_EQ(load_run(folder.write("b", verbose_log)).source, Source::openj9_log);
    EXPECT_THAT([&] { load_run(folder.write("c", "Foo::bar (3 bytes)\n+ (a) b\n")); },
                testing::ThrowsMessage<Error>(HasSubstr("tells of no compilation")));
}

TEST(JitFiles, SurviveAnyDamage) {
    const std::string whole = std::string(shop_log) +
                              "[1.000s][7]                               @ 5   a.A::x (20 bytes)   too big\n" +
                              std::string(verbose_log);
    std::mt19937 random(6);
    for (int round = 0; round < 500; ++round) {
        std::string text = whole;
        for (int edits = 0; edits < 12; ++edits)
            text.replace(random() % text.size(), random() % 20, whole.substr(random() % whole.size(), random() % 20));
        for (const auto read : {read_hotspot_log, read_openj9_log}) {
            const jit::CompilerRun run = read(text);
            EXPECT_LE(run.compilations.size(), std::ranges::count(text, '\n') + 1);
            EXPECT_LE(timeline_of({&run, 1}, 10).slices.size(), 10);
        }
    }
}

}  // namespace
}  // namespace perfgap::jit
