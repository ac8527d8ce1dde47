// Runs on the `ruby` on PATH, and on each that PERFGAP_RUBIES names, with colons between.

#include <gmock/gmock.h>

#include <sstream>

#include "e2e/ruby_shell.h"
#include "profile/load.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class RubyAgent : public testing::TestWithParam<std::string> {
protected:
    RubyShell shell{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Each, RubyAgent, each_ruby(), ruby_name);

json ruby_row(const json& report, const std::string& name) { return find_row(report, "rows", "name", name); }

bool has_ruby_row(const json& report, const std::string& table, const std::string& name) {
    return std::ranges::any_of(report["tables"][table], [&](const json& row) { return row["name"] == name; });
}

void expect_ruby_estimate(const json& row, const std::string& unit, double truth, double tolerance) {
    EXPECT_NEAR(row[unit].get<double>(), truth, tolerance * truth) << row;
    EXPECT_LE(row[unit + "_low"].get<double>(), truth) << row;
    EXPECT_GE(row[unit + "_high"].get<double>(), truth) << row;
}

void expect_ruby_counts(const RubyShell& shell, const std::string& truths, double tolerance) {
    const json alloc = shell.top("-e alloc"), live = shell.top("-e live");
    std::istringstream lines(truths);
    int sites = 0;
    std::string word, name;
    for (double objects = 0, bytes = 0, kept = 0, kept_bytes = 0;
         lines >> word >> name >> objects >> bytes >> kept >> kept_bytes; ++sites) {
        expect_ruby_estimate(ruby_row(alloc, name), "objects", objects, tolerance);
        expect_ruby_estimate(ruby_row(alloc, name), "bytes", bytes, tolerance);
        if (kept == 0) continue;
        expect_ruby_estimate(ruby_row(live, name), "objects", kept, 2 * tolerance);
        expect_ruby_estimate(ruby_row(live, name), "bytes", kept_bytes, 2 * tolerance);
    }
    EXPECT_EQ(sites, 5);
    expect_ruby_estimate(alloc["summary"], "objects", alloc["summary"]["ruby_allocated_objects"], tolerance);
}

TEST_P(RubyAgent, CountsObjectsAndTheirPresentBytesThroughCompaction) {
    const Outcome outcome = shell.record("-e alloc,live --alloc-interval 1k", "$programs/counts.rb 150 compact");
    expect_ruby_counts(shell, outcome.out, 0.04);
    EXPECT_TRUE(has_ruby_row(shell.top("-e live --by class"), "rows", "Point"));
    EXPECT_TRUE(has_ruby_row(shell.top("-e alloc --by line"), "rows", "Sites#burst (counts.rb:19)"));
}

TEST_P(RubyAgent, CountsWithTheHookOffBetweenWindows) {
    const Outcome outcome = shell.record("-e alloc,live --alloc-interval 128k", "$programs/counts.rb 1500");
    expect_ruby_counts(shell, outcome.out, 0.2);
}

TEST_P(RubyAgent, RanksASlowLeakFirstAndLeavesOutTheChurn) {
    shell.record("-e live --alloc-interval 32k", "$programs/leak.rb 1.5");
    const json leaks = shell.succeed("perfgap leaks --format json r.pgr").json();
    EXPECT_EQ(leaks["tables"]["sites"][0]["name"], "Shop#remember");
    EXPECT_EQ(leaks["tables"]["sites"][0]["growing"], true);
    EXPECT_EQ(find_row(leaks, "sites", "name", "Shop#fill_cache")["growing"], false);
    // Its first call makes a cache that stays, and that may be sampled.
    for (const json& site : leaks["tables"]["sites"])
        EXPECT_TRUE(site["name"] != "Shop#churn" || site["samples"] < 3) << site;
}

TEST_P(RubyAgent, SplitsCpuTimeBetweenRubyCodeTheVmLibrariesAndTheCollector) {
    shell.record("--interval 2ms", "$programs/work.rb in_thread=0.2 in_fiber=0.2 core=0.2 compress=0.2 collect=0.2");
    const json modules = shell.top("--by module"), symbols = shell.top("");
    // Each should have about 100 samples.
    for (const char* name : {"Ruby code", "Ruby VM", "GC"}) EXPECT_GT(ruby_row(modules, name)["self"], 30) << name;
    for (const char* name : {"Work.count", "String#count", "[GC]"}) EXPECT_GT(ruby_row(symbols, name)["self"], 30);
    for (const char* name : {"Work.in_thread", "Work.in_fiber", "Work.collect", "Zlib.deflate"}) {
        EXPECT_GT(ruby_row(symbols, name)["total"], 30) << name;
    }
    EXPECT_THAT(modules.dump(), HasSubstr("libz.so"));
    EXPECT_GT(ruby_row(shell.top("--by class"), "Work")["self"], 30);
    EXPECT_THAT(shell.top("--by tier").dump(), Not(HasSubstr("Java")));
}

TEST_P(RubyAgent, ShowsCompiledCodeAsAModule) {
    if (shell.succeed("$ruby --yjit -e 'print RubyVM::YJIT.enabled?' || true").out != "true") GTEST_SKIP() << "no YJIT";
    shell.record("-e cpu,alloc,live --interval 2ms", "--yjit $programs/work.rb count=0.3");
    EXPECT_GT(ruby_row(shell.top("--by module"), "YJIT code")["self"], 30);
    EXPECT_EQ(shell.top("")["tables"]["rows"][0]["name"], "Work.count");
}

TEST_P(RubyAgent, RecordsEachWorkerToItsEndHoweverItLeaves) {
    const Outcome outcome = shell.succeed(
        "perfgap record -o r.pgr -e cpu,alloc --alloc-interval 4k -- $ruby $programs/family.rb || echo $?");
    EXPECT_EQ(outcome.out, "7\n");
    const json report = shell.top("-e alloc");
    EXPECT_THAT(report["warnings"], testing::IsEmpty());
    for (const std::string role :
         {"master", "returns", "exits_at_once", "execs", "fails_to_exec", "becomes_daemon", "successor"}) {
        expect_ruby_estimate(ruby_row(report, "Object#" + role), "objects", 200'000, 0.08);
    }
    // The master and its successor have one process id.
    EXPECT_GE(shell.top("-e alloc --by process")["tables"]["rows"].size(), 6);
}

TEST_P(RubyAgent, NeitherInterruptsCallsNorKillsChildrenNorRunsTheProgramsHandlers) {
    EXPECT_EQ(shell.record("-e cpu,alloc,wall --interval 1ms", "$programs/signals.rb").out,
              "interrupted 0 killed 0 trapped 2\n");
    EXPECT_GT(ruby_row(shell.top(""), "Object#spin")["total"], 30);
}

TEST_P(RubyAgent, StopsFollowingObjectsBeforeTheFirstRactorAndSaysSo) {
    const Outcome outcome =
        shell.record("-e cpu,alloc,live,wall --alloc-interval 4k --interval 1ms", "$programs/ractors.rb");
    EXPECT_EQ(outcome.out, "ractors.rb:15\n3000001\n");
    EXPECT_THAT(outcome.err, HasSubstr("objects are not recorded from here on, because the program uses Ractors"));
    EXPECT_THAT(outcome.err, HasSubstr("waits are not recorded from here on"));
    const json report = shell.top("-e alloc");
    expect_ruby_estimate(ruby_row(report, "Object#before"), "objects", 200'000, 0.08);
    EXPECT_THAT(report["warnings"].dump(), HasSubstr("Ractors"));
    EXPECT_GT(ruby_row(shell.top(""), "Object#within")["total"], 10);
}

TEST_P(RubyAgent, SurvivesAShortSoakWithCompactionForksThreadsAndAnonymousClasses) {
    shell.record("-e cpu,alloc,live,wall --alloc-interval 2k --interval 500us", "$programs/soak.rb 1.5");
    const json report = shell.top("-e alloc");
    EXPECT_THAT(report["warnings"], testing::IsEmpty());
    EXPECT_TRUE(has_ruby_row(report, "rows", "#<Class>#make"));
}

// A few hundred objects more can change how often Ruby collects for the rest of its life.
TEST_P(RubyAgent, LeavesTheHeapAndItsCollectionsAsTheyAreWhileIdle) {
    shell.write("heap.rb", R"(
        at_start = GC.stat
        kept = Array.new(300_000) { |i| i.to_s.then { |text| text if (i % 10).zero? } }
        at_end = GC.stat
        printf('{"objects":%d,"pages":%d,"minor":%d,"major":%d,"perfgap":%s}', at_start[:total_allocated_objects],
               at_start[:heap_allocated_pages], at_end[:minor_gc_count], at_end[:major_gc_count], !!defined?(Perfgap)))");
    const std::string command = GetParam() + " heap.rb";
    const json alone = shell.run(command).json(), idle = run_with_idle_agents(shell, command).json();
    EXPECT_EQ(idle["perfgap"], false);
    EXPECT_NEAR(idle["objects"].get<int>(), alone["objects"].get<int>(), 20);
    // Where its pages happen to lie moves these by one even alone.
    for (const char* count : {"pages", "minor", "major"})
        EXPECT_NEAR(idle[count].get<int>(), alone[count].get<int>(), 1) << count;
    EXPECT_EQ(profile::load_processes(shell / "idle.pgr").processes.at(0).name, "heap.rb");
}

TEST_P(RubyAgent, FollowsForksAndAnswersTheApiWhenItStartedIdle) {
    const std::string library = build_dir() / "lib/perfgap/ruby";
    const Outcome outcome = run_with_idle_agents(
        shell, GetParam() + " -I'" + library + "' -rperfgap -e 'Process.wait(fork { print Perfgap.recording? })'");
    EXPECT_EQ(outcome.out, "true") << outcome.err;
    EXPECT_EQ(profile::load_processes(shell / "idle.pgr").processes.size(), 2);
}

void expect_ruby_api_works(const RubyShell& shell, const std::string& command) {
    EXPECT_THAT(shell.succeed(command + " $programs/api.rb").out,
                testing::MatchesRegex("Perfgap::Error: this process is not being recorded\n"
                                      "ArgumentError: cannot record :lock.*\n"
                                      "ArgumentError: interval must be between.*\n"
                                      "Perfgap::Error: .* not a regular file\n"
                                      "Perfgap::Error: .* exists and is not a recording\nprecious\n"
                                      "Perfgap::Error: this process is being recorded already\n4\nfalse\n"));
    // A few objects are the array and the caches of its calls.
    const auto live = [&](const char* file, const char* method) {
        return ruby_row(shell.top("-e live", file), method)["objects"].get<double>();
    };
    EXPECT_NEAR(live("early.pgr", "Object#first"), 1005, 5);
    EXPECT_NEAR(live("first.pgr", "Object#first"), 605, 5);
    EXPECT_NEAR(live("second.pgr", "Object#second"), 3005, 5);
    EXPECT_FALSE(has_ruby_row(shell.top("-e live", "second.pgr"), "rows", "Object#unrecorded"));
}

TEST_P(RubyAgent, StartsStopsAndTakesSnapshotsThroughItsApi) { expect_ruby_api_works(shell, "$ruby -I$library"); }

TEST(RubyGem, BuildsWithGemInstall) {
    const RubyShell shell;
    shell.succeed(
        "$programs/../../scripts/gem perfgap.gem\n"
        "CXX='ccache g++' CXXFLAGS=-O0 gem install --local --no-document --install-dir gems perfgap.gem");
    expect_ruby_api_works(shell, "GEM_HOME=gems ruby");
    EXPECT_EQ(run_with_idle_agents(shell, "GEM_HOME=gems ruby -rperfgap -e 'print Perfgap.recording?'").out, "true");
}

TEST(RubyRecording, WorksUnderBundlerThroughAWrapperAndKeepsOtherOptions) {
    const RubyShell shell;
    shell.write("Gemfile", "");
    shell.write("wrapper", "#!/bin/sh\nbundle exec ruby \"$@\"\n");
    shell.write("hello.rb", "$stdout.syswrite('hello ')\n");
    const Outcome outcome =
        shell.succeed("RUBYOPT=-r./hello perfgap record -o r.pgr -- sh wrapper $programs/work.rb count=0.2");
    EXPECT_EQ(outcome.out, "hello hello ");
    EXPECT_THAT(outcome.err, HasSubstr("Ruby processes"));
    EXPECT_GT(ruby_row(shell.top(""), "Work.count")["self"], 5);
}

TEST(RubyRecording, WorksFromAFolderWithSpacesAndSaysWhichEventsRubyLacks) {
    const RubyShell shell;
    const Outcome outcome = shell.succeed(
        "mkdir -p 'a b/bin'; cp $(command -v perfgap) 'a b/bin'; cp -r $library/../.. 'a b/lib'\n"
        "XDG_CACHE_HOME=$PWD/cache 'a b/bin/perfgap' record -e cpu,lock -o 'a b/r.pgr' -- ruby -e0");
    EXPECT_THAT(outcome.err, HasSubstr("Recorded 1 Ruby process "));
    EXPECT_THAT(outcome.err, HasSubstr("no lock samples"));
}

TEST(RubyRecording, LeavesAnotherKindOfRubyAlone) {
    const RubyShell shell;
    shell.write("other.rb", "Object.send(:remove_const, :RUBY_ENGINE)\nRUBY_ENGINE = 'other'\n");
    const Outcome outcome =
        shell.succeed("perfgap record -o r.pgr -- ruby -r./other -e 'print defined?(Perfgap).inspect'");
    EXPECT_EQ(outcome.out, "nil");
    EXPECT_THAT(outcome.err, HasSubstr("it is not CRuby 3.1 to 4.0"));
}

TEST(RubyRecording, CompareSaysOnceThatRubyLacksAnEventThatWasAskedFor) {
    const std::string command = " 'ruby --disable-gems -e0'";
    const std::string err = RubyShell().succeed("perfgap compare --runs 3 --out runs -e lock" + command + command).err;
    EXPECT_THAT(err, HasSubstr("no lock samples"));
    EXPECT_EQ(err.find("no lock samples"), err.rfind("no lock samples"));
}

TEST(RubyRecording, CompareExplainsAGapAndDoctorFindsTheAgent) {
    const RubyShell shell;
    const std::string command = "ruby --disable-gems $programs/work.rb count=0.05";
    const json report = shell
                            .succeed("perfgap compare --runs 5 --out runs --format json \"" + command +
                                     "\" \"RUBY_GC_HEAP_GROWTH_FACTOR=2 " + command + " collect=0.1\"")
                            .json();
    EXPECT_EQ(report["tables"]["modules"][0]["name"], "explicit GC");
    EXPECT_EQ(find_row(report, "metrics", "metric", "gc_time")["n_b"], 5);
    EXPECT_EQ(find_row(report, "metrics", "metric", "allocated_objects")["n_b"], 5);
    const std::string text = shell.succeed("perfgap report runs").out;
    EXPECT_THAT(text, HasSubstr("Ruby has RUBY_GC_HEAP_GROWTH_FACTOR=2"));
    EXPECT_THAT(text, Not(testing::ContainsRegex("JVM|Java")));
    EXPECT_THAT(shell.succeed("perfgap report runs").err, Not(HasSubstr("no lock samples")));
    EXPECT_EQ(find_row(shell.succeed("perfgap doctor --format json").json(), "checks", "name", "Ruby agent")["works"],
              true);
}

}  // namespace
}  // namespace perfgap::test
