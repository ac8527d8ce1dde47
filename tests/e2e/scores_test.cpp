// Programs that score themselves, and the default rule for stopping.

#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::scores_test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

json score_of(const json& report, const std::string& benchmark) {
    for (const json& row : report["tables"]["metrics"]) {
        if (row["metric"] == "score" && row.value("benchmark", "") == benchmark) return row;
    }
    return {};
}

TEST(Scores, JmhRunsForkByForkUnderABuildToolAndOnlyWhatChangedIsProfiled) {
    const test::Shell shell;
    shell.write("tool", "echo building; java \"$@\" org.openjdk.jmh.Main Till -f 3 -o log; echo done");
    const json report =
        shell.run("perfgap compare 'sh tool' 'sh tool -Drounds=2000' --no-follow-up --out runs --format json").json();
    EXPECT_EQ(score_of(report, "shop.Till.add")["verdict"], "same");
    const json pack = score_of(report, "shop.Till.pack");
    EXPECT_EQ(pack["verdict"], "worse");
    EXPECT_NEAR(pack["b"], 2e-6, 2e-9);
    EXPECT_EQ(pack["n_b"], 3);
    EXPECT_THAT(report["tables"]["causes"][0]["name"].get<std::string>(), HasSubstr("ForkedMain"));
    EXPECT_EQ(report["tables"]["causes"][0]["benchmark"], "shop.Till.pack");
    for (const json& symbol : report["tables"]["symbols"]) {
        EXPECT_EQ(symbol["benchmark"], "shop.Till.pack");
        EXPECT_TRUE(symbol["name"] != "org.openjdk.jmh.runner.ForkedMain.warmUp" || symbol["a"] < 0.2e-6) << symbol;
    }
    const json resumed =
        shell.run("perfgap compare 'sh tool' 'sh tool -Drounds=2000' --runs 4 --no-profile --out runs --format json")
            .json();
    EXPECT_EQ(score_of(resumed, "shop.Till.pack")["n_a"], 4);
}

TEST(Scores, ABenchmarkThatIsGonePassesNoGate) {
    const test::Outcome outcome = test::Shell().run(
        "perfgap compare 'java org.openjdk.jmh.Main' 'java -Dsuite=shop.Till.add org.openjdk.jmh.Main' --no-profile "
        "--fail-if-worse 5% --out runs");
    EXPECT_EQ(outcome.exit_code, 4) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("the benchmark shop.Till.pack is gone"));
}

TEST(Scores, BenchmarkIpsGetsAVerdictAndACauseForEachReport) {
    const test::Shell shell;
    const std::string source = R"(require 'benchmark/ips'
        def steady = 100.times { nil }
        def pack = @@.times { Array.new(3) }
        Benchmark.ips do |x|
          x.config(time: 0.25, warmup: 0.05)
          x.report('steady') { steady }
          x.report('a label that is too long for its line') { pack }
        end)";
    shell.run("mkdir a b");
    shell.write("a/suite.rb", std::string(source).replace(source.find("@@"), 2, "10"));
    shell.write("b/suite.rb", std::string(source).replace(source.find("@@"), 2, "300"));
    const json report =
        shell.run("perfgap compare 'ruby a/suite.rb' 'ruby b/suite.rb' --runs 6 --out runs --format json").json();
    EXPECT_EQ(score_of(report, "steady")["higher_is_better"], true);
    EXPECT_EQ(score_of(report, "a label that is too long for its line")["verdict"], "worse");
    const json cause = test::find_row(report, "causes", "benchmark", "a label that is too long for its line");
    EXPECT_EQ(cause["name"], "Object#pack");
    EXPECT_NEAR(cause["calls_b"], 1, 0.5);
}

TEST(Scores, APatternFindsAnyScoreAndItsWordsSayWhichWayIsBetter) {
    const test::Shell shell;
    const auto compare = [&](const std::string& line, const std::string& options) {
        shell.write("print", "awk -v seed=$$ -v n=$1 'BEGIN { srand(seed); printf \"" + line + "\\n\", n + rand() }'");
        return shell.run("rm -rf runs; perfgap compare 'sh print 1000' 'sh print 2000' --out runs --format json " +
                         options);
    };
    EXPECT_EQ(score_of(compare("ops/s %f", R"(--score-pattern 'ops/s (\S+)')").json(), "")["verdict"], "better");
    EXPECT_EQ(score_of(compare("elapsed %f ms", R"(--score-pattern '([\d.]+)')").json(), "")["verdict"], "worse");
    EXPECT_THAT(compare("result %f", R"(--score-pattern 'result (\S+)')").err, HasSubstr("--higher-is-better"));
    EXPECT_EQ(
        score_of(compare("result %f", R"(--score-pattern 'result (\S+)' --higher-is-better)").json(), "")["verdict"],
        "better");
    EXPECT_THAT(compare("nothing", R"(--score-pattern 'ops/s (\S+)')").err, HasSubstr("printed no number"));
}

class Objects : public testing::Test {
protected:
    test::Outcome compare(int thousands, const std::string& options) const {
        shell.write("make.rb", "Integer(ARGV[0]).times { 1000.times { Object.new } }");
        return shell.run("rm -rf runs; perfgap compare 'ruby make.rb 300' 'ruby make.rb " + std::to_string(thousands) +
                         "' --out runs --format json " + options);
    }

    test::Shell shell;
};

TEST_F(Objects, AClearAnswerTakesThreeBlocksAndNoGapNoProfiles) {
    for (const int thousands : {300, 600}) {
        const json report = compare(thousands, "--metric allocated_objects").json();
        EXPECT_EQ(test::find_row(report, "metrics", "metric", "allocated_objects")["n_a"], 3);
        EXPECT_EQ(report["tables"]["modules"].empty(), thousands == 300);
    }
}

TEST_F(Objects, MoreObjectsAreChargedToTheMethodThatMakesThem) {
    shell.write("two.rb", R"(
        def few_and_large = 3000.times { 'x' * 20_000 }
        def many_and_small(count) = count.times { Object.new }
        few_and_large if ARGV[0]
        many_and_small(ARGV[0] ? 3_000_000 : 1_000_000))");
    const json report =
        shell.run("perfgap compare 'ruby two.rb' 'ruby two.rb more' --metric allocated_objects --format json").json();
    const json& cause = report["tables"]["causes"].at(0);
    EXPECT_EQ(cause["name"], "Object#many_and_small");
    EXPECT_NEAR(cause["delta"], 2e6, 1e6);
}

TEST_F(Objects, AGateOnSeveralMetricsFailsOnAnyAndHistoriesGetThemAll) {
    const test::Outcome outcome = compare(600,
                                          "--metric peak_rss,allocated_objects --fail-if-worse 30% --no-profile "
                                          "--bencher b.json --github-benchmark g.json");
    EXPECT_EQ(outcome.exit_code, 3);
    EXPECT_THAT(outcome.json()["summary"]["gate_reason"].get<std::string>(), HasSubstr("shown in allocated objects"));
    const json objects = test::find_row(outcome.json(), "metrics", "metric", "allocated_objects")["b"];
    const json bencher = json::parse(read_file(shell / "b.json")), github = json::parse(read_file(shell / "g.json"));
    EXPECT_NEAR(bencher["B"]["allocated-objects"]["value"], objects, 1);
    EXPECT_LE(bencher["B"]["peak-rss"]["lower_value"], bencher["B"]["peak-rss"]["upper_value"]);
    EXPECT_EQ(github.at(0)["unit"], "bytes");
    EXPECT_NEAR(github.at(1)["value"], objects, 1);
    EXPECT_THAT(shell.run("perfgap report runs --bencher make.rb").err, HasSubstr("not a file for Bencher"));
}

}  // namespace
}  // namespace perfgap::scores_test
