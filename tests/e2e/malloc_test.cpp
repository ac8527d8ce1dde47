#include <gmock/gmock.h>

#include <set>

#include "e2e/ruby_shell.h"
#include "e2e/runtimes.h"

namespace perfgap::malloc_test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr double mib = 1 << 20, rounds = 128;
constexpr std::array ways{"byCalloc", "byRealloc", "byAligned", "byNew", "byMmap", "byHalfOfMmap", "byMremap"};
constexpr std::array allocators{"", "LD_PRELOAD=libjemalloc.so.2"};

std::string library() { return test::build_dir() / "tests/libblocks.so"; }

json totals_under(const test::Shell& shell, const std::string& event, const std::string& method) {
    return shell.run(fmt::format("perfgap top r.pgr --format json -e {} --include '{}$'", event, method))
        .json()["summary"];
}

// Within a little over twice the reach of its own interval, which a right estimate all but never misses.
void expect_bytes(const test::Shell& shell, const std::string& event, const std::string& method, double truth,
                  double most_reach = 0.1) {
    const json totals = totals_under(shell, event, method);
    const double reach = totals["bytes_high"].get<double>() - totals["bytes"].get<double>();
    EXPECT_NEAR(totals["bytes"], truth, 2.2 * reach + 0.01 * truth) << method;
    EXPECT_LT(reach, most_reach * truth) << method;
}

std::set<std::string> growing_sites(const json& leaks) {
    std::set<std::string> names;
    for (const json& site : leaks["tables"]["sites"]) {
        if (site["growing"] == true) names.insert(fmt::format("{} {}", site.value("name", ""), site.value("kind", "")));
    }
    return names;
}

json leaks_in(const test::Shell& shell) { return shell.run("perfgap leaks r.pgr --format json --limit 0").json(); }

class Malloc : public test::OnEachJdk {
protected:
    std::string program(const std::string& steps) const {
        return fmt::format("{} Blocks {} {}", java, library(), steps);
    }

    std::string record(const std::string& steps, const std::string& settings = "") const {
        const test::Outcome outcome = shell.run(settings + " perfgap record -e malloc -o r.pgr -- " + program(steps));
        EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
        EXPECT_THAT(outcome.err, testing::Not(HasSubstr("cannot be preloaded")));
        return outcome.out;
    }
};
INSTANTIATE_TEST_SUITE_P(, Malloc, test::each_jdk(), test::jdk_name);

TEST_P(Malloc, EstimatesSitesOfAllSizes) {
    record("sizes");
    expect_bytes(shell, "malloc", "Blocks.of16", rounds * 8 * mib);
    for (const char* site : {"Blocks.of256", "Blocks.of4k", "Blocks.of64k", "Blocks.of1m"})
        expect_bytes(shell, "malloc", site, rounds * 16 * mib);
    EXPECT_THAT(shell.run("perfgap top r.pgr --by class").out, HasSubstr("libblocks"));
}

TEST_P(Malloc, KnowsWhatIsNeverFreedHoweverItWasTaken) {
    for (const char* allocator : allocators) {
        SCOPED_TRACE(allocator);
        record("free keep free", allocator);
        for (const char* way : ways) expect_bytes(shell, "unfreed", way, rounds * 4 * mib);
        expect_bytes(shell, "malloc", "Blocks.byNew", 3 * rounds * 4 * mib);
    }
}

TEST_P(Malloc, NamesASmallLeakAmidMuchThatIsFreed) {
    record("leak");
    const json leaks = leaks_in(shell);
    EXPECT_THAT(growing_sites(leaks), ElementsAre("Blocks.leak malloc"));
    EXPECT_THAT(leaks["summary"]["headline"].dump(), HasSubstr("of native memory, through libblocks"));
    expect_bytes(shell, "unfreed", "Blocks.leak", rounds * 2000 * 48, 0.3);
}

TEST_P(Malloc, DoesNotTakeTheBlocksOfDeadObjectsForALeak) {
    record("deflaters");
    EXPECT_GT(totals_under(shell, "malloc", "Blocks.dropDeflater")["bytes"], 20 * mib);
    EXPECT_THAT(growing_sites(leaks_in(shell)), IsEmpty());
}

TEST_P(Malloc, NamesKeptBuffersOnce) {
    record("buffers");
    EXPECT_THAT(growing_sites(leaks_in(shell)), ElementsAre("Blocks.keepBuffer direct"));
}

TEST_P(Malloc, LeavesTheChildOfAForkAlone) {
    for (const char* allocator : allocators) EXPECT_EQ(record("fork", allocator), "40 children\n");
}

TEST_P(Malloc, IsRecordedAgainAndAgainInARunningJvm) {
    const test::Outcome outcome = shell.run(fmt::format(R"sh(
        mkfifo input; {} <input >output & jvm=$!
        exec 3>input
        await() {{ until [ "$(grep -c ready output)" = "$1" ]; do sleep 0.05; done; }}
        await 1
        perfgap record -e malloc --pid $jvm --duration 0.3s -o first.pgr
        perfgap record -e malloc --collect --pid $jvm -o r.pgr & recorder=$!
        until perfgap top r.pgr -e malloc >/dev/null 2>&1; do sleep 0.05; done
        echo >&3; await 2
        kill -INT $recorder; wait $recorder
        echo >&3; wait $jvm)sh",
                                                        program("wait keep free wait")));
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    for (const char* way : ways) expect_bytes(shell, "unfreed", way, rounds * 4 * mib);
}

class RubyMalloc : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, RubyMalloc, test::each_ruby(), test::ruby_name);

TEST_P(RubyMalloc, CountsExtensionsAndStringsThatGrowInEachFork) {
    for (const char* allocator : allocators) {
        SCOPED_TRACE(allocator);
        const test::Shell shell;
        const test::Outcome outcome =
            shell.run(fmt::format("{} perfgap record -e malloc -o r.pgr -- {} {} {}", allocator, GetParam(),
                                  (test::source_dir() / "tests/ruby/blocks.rb").string(), library()));
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
        expect_bytes(shell, "malloc", "Object#churn", 2 * rounds * 8 * mib);
        expect_bytes(shell, "malloc", "Object#copy", 2 * rounds * 2 * mib);
        expect_bytes(shell, "unfreed", "Object#leak", 2 * rounds * 2000 * 48, 0.3);
        EXPECT_GE(totals_under(shell, "unfreed", "Object#append")["bytes"], 2 * rounds * mib / 4);
        EXPECT_THAT(growing_sites(leaks_in(shell)), UnorderedElementsAre("Object#leak malloc", "Object#append heap"));
    }
}

}  // namespace
}  // namespace perfgap::malloc_test
