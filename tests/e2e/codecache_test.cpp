#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using testing::HasSubstr;

constexpr uint64_t two_mebibytes = 2 << 20;

uint64_t address_in(const nlohmann::json& row) { return std::stoull(row["address"].get<std::string>(), nullptr, 16); }

// The Java side of `codecache bench --jvm`, which builds the layout in a file and runs it for some milliseconds.
class BuiltLayouts : public Shell {
public:
    BuiltLayouts() {
        const Outcome compiled = run(fmt::format(
            "javac -Xlint:all -Werror -cp . -d . '{}'/src/codecache/bench/java/*.java", source_dir().string()));
        EXPECT_EQ(compiled.exit_code, 0) << compiled.err;
    }

    std::string command(int methods, int groups, int milliseconds) const {
        std::string layout;
        for (int i = 0; i < groups; ++i) {
            layout += fmt::format("{} {} ", i * two_mebibytes, (i + 1) * methods / groups - i * methods / groups);
        }
        write(fmt::format("layout{}", groups), layout);
        return fmt::format(
            "java -XX:+UnlockDiagnosticVMOptions -XX:+WhiteBoxAPI -Xbootclasspath/a:. -Xbatch -XX:-TieredCompilation "
            "-XX:+SegmentedCodeCache -XX:ReservedCodeCacheSize=300m -XX:-UseCodeCacheFlushing -XX:LoopUnrollLimit=0 "
            "-XX:CompileCommand=compileonly,SparseCode::callAll -XX:CompileCommand=compileonly,SparseCode*::add "
            "-XX:CompileCommand=dontinline,SparseCode*::add SparseCode layout{0} results{0} {1} 40 {2} 666000",
            groups, two_mebibytes, milliseconds);
    }

    // As the JVM itself reported them.
    std::set<uint64_t> regions_built(int groups) const {
        std::istringstream results(read_file(path() / fmt::format("results{}", groups)));
        std::string version, time;
        results >> version >> time;
        std::set<uint64_t> regions;
        for (uint64_t address = 0; results >> address;) regions.insert(address / two_mebibytes * two_mebibytes);
        return regions;
    }
};

}  // namespace

TEST(CodeCache, ReportsTheRegionsThatWereBuilt) {
    const BuiltLayouts shell;
    for (const int groups : {1, 32, 112}) {
        SCOPED_TRACE(groups);
        const auto report = shell
                                .run(fmt::format("set -f; perfgap record --interval 500us -o run.pgr -- {} >log && "
                                                 "perfgap codecache run.pgr --format json --limit 0",
                                                 shell.command(112, groups, groups == 1 ? 400 : 1200)))
                                .json();
        std::set<uint64_t> with_copies, sampled;
        for (const auto& row : report["tables"]["methods"]) {
            if (row["name"] != "SparseCode.callAll")
                with_copies.insert(address_in(row) / two_mebibytes * two_mebibytes);
        }
        for (const auto& row : report["tables"]["regions"]) sampled.insert(address_in(row));
        const std::set<uint64_t> built = shell.regions_built(groups);
        ASSERT_EQ(built.size(), groups);
        EXPECT_TRUE(std::ranges::includes(built, with_copies));
        const auto missed = std::ranges::count_if(built, [&](uint64_t region) { return !sampled.contains(region); });
        EXPECT_LE(missed, groups / 25);

        // The caller has a region of its own, and the hot set leaves out the last 1% of the samples.
        const auto& summary = report["summary"];
        EXPECT_LE(summary["regions"], groups + 1);
        EXPECT_GE(summary["regions"], groups - groups / 10);
        EXPECT_EQ(summary["min_regions"], 1);
        EXPECT_EQ(summary["scattered"], groups > 1);
        EXPECT_EQ(summary["aliased"], groups > 1);
        EXPECT_EQ(summary["crossing_pct"], 100);
    }
}

TEST(CodeCache, SamplesResolveAfterCodeIsFlushedAndItsAddressReused) {
    const Shell shell;
    const auto report = shell
                            .run(R"(
        perfgap record --interval 1ms -o run.pgr -- java -Xbatch -XX:-TieredCompilation -XX:+SegmentedCodeCache \
            -XX:ReservedCodeCacheSize=64m -XX:CompileThreshold=200 -XX:-UseOnStackReplacement -XX:SweeperThreshold=0.00001 \
            '-XX:CompileCommand=compileonly,Flushed$*::applyAsLong' Flushed >log
        perfgap codecache run.pgr --format json)")
                            .json();
    std::map<std::string, double> samples;
    std::map<uint64_t, std::set<std::string>> names_at;
    for (const auto& row : report["tables"]["methods"]) {
        samples[row["name"]] += row["samples"].get<double>();
        names_at[address_in(row)].insert(row["name"].get<std::string>());
    }
    EXPECT_THAT(names_at,
                testing::Contains(testing::Pair(
                    testing::_, testing::IsSupersetOf({"Flushed$First.applyAsLong", "Flushed$Second.applyAsLong"}))));
    EXPECT_FALSE(samples.contains("[unloaded method]"));
    // A stack's methods are read at the instant of its sample, so they are the truth. The hot set leaves out 1% of the
    // samples.
    const double nameless = report["summary"]["unresolved_samples"].get<double>() +
                            0.01 * report["summary"]["method_samples"].get<double>();
    for (const std::string name : {"First", "Second"}) {
        const auto top = shell.run("perfgap top run.pgr --by tier --format json --include " + name).json();
        EXPECT_GE(samples["Flushed$" + name + ".applyAsLong"] + nameless,
                  find_row(top, "rows", "name", "tier 4")["self"]);
    }
}

TEST(CodeCache, ARunningJvmGetsAReplayAndAPlanThatRuns) {
    const Shell shell;
    const auto report = shell
                            .run(R"(
        java TwoCallers 20000 0 >log & jvm=$!
        trap 'kill $jvm' EXIT
        sleep 0.5
        perfgap codecache --pid $jvm --duration 0.5s --replay --format json \
            --write-plan plan.toml --command "java -Dquoted='a \"b\" \\c' TwoCallers 1 0")")
                            .json();
    EXPECT_THAT(report["tables"]["methods"][0]["name"].get<std::string>(), HasSubstr("TwoCallers."));
    EXPECT_TRUE(report["summary"].contains("itlb_misses_per_1000"));
    EXPECT_LT(report["tables"]["replay"][0]["low_pct"], report["tables"]["replay"][0]["high_pct"]);

    const auto compared = shell.run("perfgap compare --plan plan.toml --runs 1 --discard 0 --no-profile --format json");
    ASSERT_EQ(compared.exit_code, 0) << compared.err;
    EXPECT_EQ(compared.json()["tables"]["variants"].size(), 1 + report["tables"]["suggestions"].size());
    EXPECT_NO_THROW(find_row(compared.json(), "differences", "setting", "TieredCompilation"));
    EXPECT_THAT(shell.run("perfgap codecache x --write-plan plan.toml --command java").err,
                HasSubstr("exists already"));
}

TEST(CodeCache, CompareListsAChangedLayoutAndNoOther) {
    const BuiltLayouts shell;
    shell.write("plan.toml", fmt::format("[[variant]]\ncommand = '{0}'\n[[variant]]\ncommand = '{0}'\n"
                                         "[[variant]]\ncommand = '{1}'\n",
                                         shell.command(16, 1, 150), shell.command(16, 16, 150)));
    const auto report = shell
                            .run(
                                "perfgap compare --plan plan.toml --runs 1 --profile-runs 3 --discard 0 "
                                "--interval 250us --format json")
                            .json();
    for (const auto& row : report["tables"]["code_layout"]) {
        if (row["benchmark"] == "B vs A" || row["measure"] == "regions") {
            EXPECT_EQ(row["significant"], row["benchmark"] == "C vs A") << row;
        }
    }
    EXPECT_GT(find_row(report, "code_layout", "benchmark", "C vs A")["delta"], 10);
}

TEST(CodeCache, TheBenchmarkRunsNativelyAndOnTheJvm) {
    const Shell shell;
    for (const char* form : {"", "--jvm"}) {
        const auto report =
            shell
                .run(
                    fmt::format("perfgap codecache bench --methods 8 --groups 1,4,9 --rounds 2 --format json {}", form))
                .json();
        const auto& cells = report["tables"]["cells"];
        ASSERT_EQ(cells.size(), 4) << form;
        EXPECT_EQ(cells[0]["change_pct"], 0);
        EXPECT_EQ(cells[1]["control"], true);
        EXPECT_EQ(cells[3]["layout"], "staggered");
        EXPECT_GT(cells[3]["us_per_pass"], 0);
        EXPECT_LT(cells[3]["low_pct"], cells[3]["high_pct"]);
    }
}

TEST(CodeCache, WrongInputIsNamed) {
    const Shell shell;
    shell.write("stacks.txt", "main;work 5\n");
    EXPECT_THAT(shell.run("perfgap codecache stacks.txt").err, HasSubstr("stacks.txt: it has no addresses"));
    EXPECT_THAT(shell.run("JAVA_HOME=/nowhere perfgap codecache bench --jvm").err, HasSubstr("needs a HotSpot JDK"));
    for (const char* usage : {"", "a --pid 1", "a --write-plan b", "bench --groups 0", "bench --region 3m"}) {
        EXPECT_EQ(shell.run(fmt::format("perfgap codecache {}", usage)).exit_code, 2) << usage;
    }
}

}  // namespace perfgap::test
