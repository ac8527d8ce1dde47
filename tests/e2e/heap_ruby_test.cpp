#include <gmock/gmock.h>

#include <sstream>

#include "base/error.h"
#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Runs on the first `ruby` of PATH.
class HeapOfRuby : public testing::Test {
protected:
    void SetUp() override {
        const Outcome made = shell.run(fmt::format("ruby '{}'", (source_dir() / "tests/ruby/pantry.rb").string()));
        ASSERT_EQ(made.exit_code, 0) << made.err;
        std::istringstream(made.out) >> generation >> jar_bytes;
    }

    Outcome run(const std::string& arguments) const { return shell.run("perfgap heap " + arguments); }
    json report(const std::string& arguments) const { return run(arguments + " --format json").json(); }
    json totals(const std::string& arguments) const { return report(arguments)["summary"]; }
    json first_row(const std::string& query) const {
        return report(fmt::format("sql after.json \"$(cat {})\"", shell.write("query", query)))["tables"]["rows"].at(0);
    }

    Shell shell;
    int generation = 0, jar_bytes = 0;
};

TEST_F(HeapOfRuby, CountsAreTheKnownOnes) {
    EXPECT_EQ(totals("summary before.json")["partial"], false);
    EXPECT_LT(totals("summary before.json")["unreachable_objects"], 50);
    EXPECT_EQ(totals("instances after.json Jar")["live"], 1501);
    EXPECT_EQ(totals("instances after.json Pantry::Jar --subclasses")["count"], 1503);
    EXPECT_EQ(totals("instances after.json Pantry::Jar --subclasses")["bytes"], jar_bytes);
    // The collector takes any word on the machine's stack for a reference.
    EXPECT_EQ(totals("instances after.json Crumb")["count"], 200);
    EXPECT_GT(totals("instances after.json Crumb")["unreachable"], 190);
    EXPECT_EQ(find_row(report("histogram after.json --by package"), "packages", "package", "Pantry")["objects"], 1703);

    EXPECT_GT(totals("summary full.json")["empty_slots"], 0);
    EXPECT_EQ(totals("instances full.json Jar")["live"], 1501);
    EXPECT_EQ(totals("summary since.json")["partial"], true);
    EXPECT_EQ(totals("instances since.json String --site jam.rb:7 --where length=2000")["unknown"], 500);

    ASSERT_EQ(
        shell.run("gzip -k after.json && head -n 9000 after.json >lines && head -c 2000000 after.json >cut").exit_code,
        0);
    EXPECT_EQ(totals("summary after.json.gz"), totals("summary after.json"));
    for (const std::string name : {"lines", "cut"}) {
        EXPECT_EQ(totals("summary " + name)["partial"], true) << name;
        EXPECT_EQ(totals("summary " + name)["unreachable_objects"], 0) << name;
    }
}

TEST_F(HeapOfRuby, SitesAndGenerationsTellWhatGrew) {
    const json site = find_row(report("histogram before.json String --by site --live"), "sites", "site", "jam.rb:7");
    EXPECT_EQ(site["live_objects"], 1000);
    EXPECT_EQ(site["retained"], site["live_bytes"]);
    const json newest = report("histogram after.json Jar --by generation")["tables"]["generations"].back();
    EXPECT_EQ(newest["generation"], generation);
    EXPECT_EQ(newest["objects"], 500);
    EXPECT_EQ(totals(fmt::format("instances after.json Jar --generation {}-", generation))["count"], 500);
    EXPECT_EQ(report("diff before.json after.json --by site")["tables"]["sites"][0]["site"], "jam.rb:7");
    EXPECT_EQ(find_row(report("diff before.json after.json"), "classes", "class", "Pantry::Jar")["objects_delta"], 500);

    const json largest = first_row(
        "SELECT a.address, site, method, generation FROM objects o JOIN allocations a USING (address) "
        "WHERE o.class = 'String' AND value LIKE 'jam-3jam-3%' ORDER BY generation DESC");
    const json shown = totals("show after.json " + largest["address"].get<std::string>());
    for (const json& found : {largest, shown}) {
        EXPECT_EQ(found["site"], "jam.rb:7");
        EXPECT_EQ(found["method"], "*");
        EXPECT_EQ(found["generation"], generation);
    }
}

TEST_F(HeapOfRuby, FindsDuplicatesAndTheirHolder) {
    const json jam = totals("duplicates before.json --site jam.rb");
    EXPECT_EQ(jam["total"], 1000);
    EXPECT_EQ(jam["unique"], 10);
    EXPECT_EQ(jam["wasted_bytes"], totals("histogram before.json String --site jam.rb")["bytes"].get<int>() / 100 * 99);
    const Outcome all = run("duplicates before.json --format json");
    EXPECT_GE(find_row(all.json(), "groups", "value", "a\"b\\\n")["count"], 3);
    EXPECT_THAT(all.err, HasSubstr("whose content Ruby does not dump"));

    const json suspect = report("leaks after.json")["tables"]["suspects"].at(0);
    EXPECT_EQ(suspect["class"], "Array");
    EXPECT_EQ(suspect["held_through"], "Pantry::Shelf");
    EXPECT_EQ(first_row(fmt::format("SELECT size({}) AS n", suspect["address"].get<std::string>()))["n"], 1500);
}

TEST_F(HeapOfRuby, NamesHoldersAndSetsTheTracerApart) {
    EXPECT_EQ(find_row(report("holders after.json Pantry::Jar"), "holders", "holder", "Pantry::Shelf")["objects"],
              1500);
    EXPECT_EQ(report("diff before.json after.json")["tables"]["holders"].at(0)["holder"], "Pantry::Shelf");
    const Outcome traced = shell.run(R"(ruby -robjspace -e 'ObjectSpace.trace_object_allocations_start
        KEPT = Array.new(100_000) { Object.new }
        File.open("traced.json", "w") { |file| ObjectSpace.dump_all(output: file) }')");
    ASSERT_EQ(traced.exit_code, 0) << traced.err;
    const json leaks = report("leaks traced.json");
    EXPECT_EQ(leaks["tables"]["suspects"].at(0)["name"], "Array[100000]");
    EXPECT_THAT(leaks["tables"]["suspects"].dump(), Not(HasSubstr("ObjectTracing")));
    EXPECT_THAT(run("leaks traced.json").out, HasSubstr("Ruby's own record"));
}

TEST(HeapDumpOfRuby, ComesFromAnIdleWorkerOfARecordedProgramAndFromNoOtherRuby) {
    const Shell shell;
    shell.write("idle.rb", R"(Crate = Class.new
        Process.wait(fork do
          KEPT = Array.new(1234) { Crate.new }
          go = File.open('go', 'r+')
          puts "#{Process.pid} ready"
          $stdout.flush
          go.gets
        end)
        exit $?.success?)");
    const Outcome outcome = shell.run(with_hoarder + R"sh(mkfifo go
        trap 'echo 1<>go' EXIT
        worker() { awk '/ready/ { print $1 }' jvm.log; }
        start ruby idle.rb
        perfgap heap dump $(worker) -o plain.json 2>refusal || true
        echo >go; wait $pid
        start perfgap record -o r.pgr -- ruby idle.rb
        perfgap heap dump $(worker) -o live.json
        perfgap heap dump $(worker) --all -o all.json.gz
        echo >go; wait $pid
        stat -c %a live.json; ls -A | grep -c -e '^\.perfgap' -e plain.json || true)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "600\n0\n");
    EXPECT_THAT(read_file(shell / "refusal"), HasSubstr("takes no requests"));
    for (const std::string dump : {"live.json", "all.json.gz"})
        EXPECT_EQ(shell.run("perfgap heap holders " + dump + " Crate --format json").json()["summary"]["objects"],
                  1234);
}

TEST_F(HeapOfRuby, NoCommandSpeaksOfJava) {
    const std::string jar = first_row("SELECT address FROM objects WHERE class = 'Pantry::Jar'")["address"];
    const std::string type = first_row("SELECT address FROM classes WHERE name = 'Pantry::Jar'")["address"];
    const auto expect_in_ruby_terms = [&](const std::string& command, int exit_code) {
        const Outcome outcome = run(command);
        EXPECT_EQ(outcome.exit_code, exit_code) << command << outcome.err;
        EXPECT_THAT(outcome.out + outcome.err, Not(ContainsRegex("[Jj]ava|JVM|JDK|jcmd|[Ll]oader|boxes|interface")))
            << command;
    };
    for (const std::string command :
         {"summary", "histogram", "duplicates", "collections", "leaks", "dominators", "report"})
        expect_in_ruby_terms(command + " before.json --format json --limit 3", 0);
    for (const std::string& command : std::vector<std::string>{
             "show after.json " + jar, "show after.json " + type, "path after.json " + jar,
             "instances before.json Comparable --subclasses", "instances before.json Jar --limit 1 --format json",
             "sql after.json 'SELECT * FROM classes LIMIT 1'"})
        expect_in_ruby_terms(command, 0);
    for (const std::string command :
         {"threads after.json", "histogram after.json --layout", "duplicates after.json Jar",
          "instances after.json Jar --fields content", "sql after.json 'SELECT * FROM nothing'",
          "sql after.json 'SELECT * FROM fields'"})
        expect_in_ruby_terms(command, 1);
}

}  // namespace
}  // namespace perfgap::test
