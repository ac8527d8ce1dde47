#include <gmock/gmock.h>

#include <set>

#include "e2e/ruby_shell.h"

namespace perfgap::leaks_test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

constexpr double mebibyte = 1 << 20, rounds = 150;

json leaks_in(const test::Shell& shell) { return shell.run("perfgap leaks r.pgr --format json --limit 0").json(); }

json leaks_of_java(const test::Shell& shell, const std::string& arguments) {
    const test::Outcome outcome = shell.run("perfgap record -e live -o r.pgr -- java " + arguments);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return leaks_in(shell);
}

// With their kinds, where those are not `heap`.
std::set<std::string> named_in(const json& leaks) {
    std::set<std::string> names;
    for (const json& site : leaks["tables"]["sites"]) {
        if (site["growing"] == false && site["pattern"] != "unconfirmed") continue;
        names.insert(site["name"].get<std::string>() +
                     (site["kind"] == "heap" ? "" : ' ' + site["kind"].get<std::string>()));
    }
    return names;
}

json site_named(const json& leaks, const std::string& name) { return test::find_row(leaks, "sites", "name", name); }

TEST(Leaks, NamesTheProgramsOwnLineAndNeitherStartUpNorAFullCache) {
    // The last promotes the cache's garbage at once.
    for (const std::string flags :
         {"-XX:+UseG1GC", "-XX:+UseZGC", "-XX:+UseSerialGC -Xmn8m -XX:MaxTenuringThreshold=0"}) {
        SCOPED_TRACE(flags);
        const json leaks = leaks_of_java({}, "-Xms512m -Xmx512m " + flags + " Keepers table leak cache");
        EXPECT_THAT(named_in(leaks), ElementsAre("Keepers.leak"));
        const json first = leaks["tables"]["sites"].at(0);
        EXPECT_EQ(first["line"], 35);
        EXPECT_EQ(first["caller"], "Keepers.work");
        EXPECT_NEAR(first["bytes"], rounds * 100 * 1040, 5 * mebibyte);
        EXPECT_LT(first["growth_low"], first["growth_high"]);
        EXPECT_EQ(site_named(leaks, "Keepers.remember")["pattern"], "turns over");
        EXPECT_LT(site_named(leaks, "Keepers.remember")["bytes"], 6 * mebibyte);
        EXPECT_GT(site_named(leaks, "Keepers.table")["bytes"], first["bytes"]);
    }
}

TEST(Leaks, DoesNotTakeStartUpBeforeIdlenessForOne) {
    const json leaks = leaks_of_java({}, "-Xmn8m Keepers table idle");
    EXPECT_THAT(named_in(leaks), IsEmpty());
    EXPECT_THAT(leaks["summary"]["headline"].dump(), HasSubstr("would take longer to show"));
}

TEST(Leaks, SeesLargeArraysAndOneThatGrowsThoughTheProgramNeverCollects) {
    const json leaks = leaks_of_java({}, "-XX:+UseG1GC -Xms2g -Xmx2g Keepers large journal");
    EXPECT_THAT(named_in(leaks), ElementsAre("Keepers.keepLarge", "Keepers.note"));
    EXPECT_NEAR(site_named(leaks, "Keepers.keepLarge")["bytes"], rounds * mebibyte, 5 * mebibyte);
    EXPECT_EQ(site_named(leaks, "Keepers.note")["pattern"], "swells");
}

TEST(Leaks, SeesDirectBuffersThreadsAndClassesThatStay) {
    const test::Shell shell;
    const json leaks = leaks_of_java(shell, "-Xcheck:jni Keepers outside");
    EXPECT_THAT(named_in(leaks), IsSupersetOf({"Keepers.keepBuffer direct", "Keepers.keepThread threads",
                                               "Keepers$Loader.load classes"}));
    EXPECT_THAT(leaks["tables"]["sites"].at(0)["name"], "Keepers.keepBuffer");
    EXPECT_NEAR(leaks["tables"]["sites"].at(0)["bytes"], rounds * mebibyte / 4, 3 * mebibyte);
    const auto held = [&](const std::string& event, const std::string& method) {
        return shell.run("perfgap top r.pgr --format json -e " + event + " --include " + method).json()["summary"];
    };
    EXPECT_EQ(held("threads", "keepThread")["objects"], rounds);
    EXPECT_GE(held("classes", "keepClass")["objects"], rounds);
    EXPECT_EQ(held("direct", "dropBuffer")["samples"], 0);
    EXPECT_EQ(held("threads", "dropThread")["samples"], 0);
    EXPECT_EQ(held("classes", "dropClass")["samples"], 0);
}

TEST(Leaks, LooksBeforeTheShutdownHooksOfAProgramThatIsStopped) {
    const test::Shell shell;
    shell.run(
        "perfgap record -e live -o r.pgr -- java Keepers leak stay >out & "
        "until grep -q ready out; do sleep 0.05; done; kill $!; wait");
    const json leaks = leaks_in(shell);
    EXPECT_EQ(leaks["summary"]["examined"], true);
    EXPECT_NEAR(site_named(leaks, "Keepers.leak")["bytes"], rounds * 100 * 1040, 5 * mebibyte);
}

TEST(Leaks, OpensWithTheLedgerAndNamesTheHolderFromADump) {
    const test::Shell shell;
    shell.run(
        "perfgap record -e live -o r.pgr -- java Keepers cache large stay >out & "
        "until grep -q ready out; do sleep 0.05; done; "
        "perfgap heap dump $(pgrep -P $!) -o d.hprof; kill $!; wait");
    const json leaks = shell.run("perfgap leaks r.pgr d.hprof --format json").json();
    EXPECT_THAT(leaks["summary"]["headline"][0].dump(), HasSubstr("resident memory"));
    EXPECT_EQ(leaks["tables"]["holders"].at(0)["name"], "Keepers.keepLarge");
    EXPECT_EQ(leaks["tables"]["holders"].at(0)["holder"], "Keepers.kept");
    EXPECT_EQ(leaks["tables"]["holders"].at(0)["objects"], rounds);
}

TEST(Leaks, SeesWhatALocalVariableHeldUntilTheEnd) {
    const json leaks = leaks_of_java({}, "Keepers local collect");
    EXPECT_THAT(named_in(leaks), ElementsAre("Keepers.leak"));
    EXPECT_THAT(leaks["summary"]["headline"].dump(), HasSubstr("only when it ended"));
}

TEST(Leaks, PausesAProgramThatGoesOnOnlyIfAskedAndOtherwiseSaysWhatIsMissing) {
    const test::Shell shell;
    const std::string program = " -e live --duration 1s -o r.pgr -- java -Xlog:gc -Xms1g -Xmn512m Keepers leak";
    EXPECT_THAT(shell.run("perfgap record" + program).out, Not(HasSubstr("Pause Full")));
    const json unasked = leaks_in(shell);
    EXPECT_EQ(unasked["summary"]["examined"], false);
    EXPECT_THAT(unasked["summary"]["headline"].dump(), HasSubstr("add --collect"));
    EXPECT_THAT(shell.run("perfgap record --collect" + program).out, HasSubstr("Pause Full"));
    EXPECT_EQ(leaks_in(shell)["summary"]["examined"], true);
}

TEST(Leaks, ChargesWhatALibraryAllocatesToItsCaller) {
    const test::Shell shell;
    const test::Outcome outcome = shell.run(R"(set -e
        echo 'package lib; public class Store { static java.util.List<Object> all = new java.util.ArrayList<>();
              public static void add() { all.add(new byte[1 << 20]); } }' >Store.java
        echo 'class App { public static void main(String[] a) { for (int i = 0; i < 20; i++) lib.Store.add(); } }' >App.java
        javac -d out Store.java App.java; jar cf lib.jar -C out lib; jar cf app.jar -C out App.class
        perfgap record -e live -o r.pgr -- java -cp app.jar:lib.jar App)");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(leaks_in(shell)["tables"]["sites"].at(0)["name"], "App.main");
}

class RubyLeaks : public testing::TestWithParam<std::string> {
protected:
    json leaks_of(const std::string& habits) {
        shell.record("-e live", "$programs/keepers.rb " + habits);
        return leaks_in(shell);
    }

    test::RubyShell shell{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Each, RubyLeaks, test::each_ruby(), test::ruby_name);

TEST_P(RubyLeaks, PoolsWorkersAndNamesNeitherALibraryNorStartUpNorAFullCache) {
    const json leaks = leaks_of("table fork leak ring");
    EXPECT_THAT(named_in(leaks), ElementsAre("Keepers.leak"));
    const json first = leaks["tables"]["sites"].at(0);
    EXPECT_EQ(first["processes"], 2);
    EXPECT_EQ(first["file"], "keepers.rb");
    EXPECT_EQ(first["line"], 15);
    EXPECT_NEAR(first["bytes"], 2 * rounds * 100 * 550, 7 * mebibyte);
    EXPECT_EQ(site_named(leaks, "Keepers.ring")["pattern"], "turns over");
}

TEST_P(RubyLeaks, DoesNotTakeStartUpBeforeIdlenessForOne) { EXPECT_THAT(named_in(leaks_of("table idle")), IsEmpty()); }

TEST_P(RubyLeaks, ChargesAStringOrArrayThatGrowsToTheLineThatMakesItGrow) {
    const json leaks = leaks_of("note count");
    EXPECT_THAT(named_in(leaks), ElementsAre("Keepers.count", "Keepers.note"));
    for (const auto& [name, bytes] :
         {std::pair("Keepers.note", rounds * 100'000), {"Keepers.count", rounds * 40'000}}) {
        EXPECT_GE(site_named(leaks, name)["bytes"], bytes);
        EXPECT_LE(site_named(leaks, name)["bytes"], 2 * bytes);
    }
}

TEST_P(RubyLeaks, CallsNoSumOfSizesAtBirthExact) {
    shell.record("-e alloc --alloc-interval 0", "-e 'a = []; 100_000.times { a << 1 }'");
    const std::string text = shell.succeed("perfgap top r.pgr").out;
    EXPECT_THAT(text, HasSubstr("size at birth"));
    EXPECT_THAT(text, Not(HasSubstr("iB (exact)")));
}

}  // namespace
}  // namespace perfgap::leaks_test
