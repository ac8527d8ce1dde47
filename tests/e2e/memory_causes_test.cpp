// `compare` on programs that take known amounts of memory of one kind.

#include <gmock/gmock.h>

#include "e2e/runtimes.h"

namespace perfgap::memory_causes_test {
namespace {

using testing::HasSubstr;

constexpr double mib = 1 << 20;

class MemoryCauses : public testing::Test {
protected:
    // Returns the first cause.
    nlohmann::json compare(const std::string& a, const std::string& b, const std::string& options) {
        report = shell
                     .run(fmt::format("perfgap compare '{}' '{}' --runs 4 --no-follow-up --out runs --format json {}",
                                      a, b, options))
                     .json();
        text = shell.run("perfgap report runs").out;
        EXPECT_LE(std::ranges::count(text, '\n'), 25) << text;
        EXPECT_FALSE(report["tables"]["causes"].empty()) << text;
        return report["tables"]["causes"].at(0);
    }

    // This collector sizes its heap the same however busy the machine is.
    nlohmann::json compare_java(const std::string& kinds, const std::string& metric = "peak_rss") {
        const std::string command = "java -XX:+UseSerialGC -Xmn8m Holdings ";
        return compare(command + "none", command + kinds, "--metric " + metric);
    }

    double change_in(const std::string& part) const { return test::find_row(report, "memory", "name", part)["delta"]; }

    double change_of_live_heap() const {
        const nlohmann::json row = test::find_row(report, "metrics", "metric", "live_heap");
        return row["b"].get<double>() - row["a"].get<double>();
    }

    void expect_cause(const nlohmann::json& cause, const char* name, const char* kind) const {
        EXPECT_EQ(cause["name"], name) << text;
        EXPECT_EQ(cause["kind"], kind) << text;
        EXPECT_EQ(cause["significant"], true) << text;
        EXPECT_GT(cause["share_pct"], 60) << text;
    }

    const test::Shell shell;
    nlohmann::json report;
    std::string text;
};

TEST_F(MemoryCauses, NameWhereTheKeptObjectsWereMade) {
    expect_cause(compare_java("heap"), "Holdings.makeRows", "heap");
    EXPECT_NEAR(change_of_live_heap(), 64 * mib, 2 * mib);
    EXPECT_THAT(text, HasSubstr("mostly byte[]"));
}

TEST_F(MemoryCauses, NameWhoAllocatedTheBuffers) {
    expect_cause(compare_java("direct"), "Holdings.allocateBuffers", "direct");
    EXPECT_NEAR(change_in("direct"), 48 * mib, mib);
}

TEST_F(MemoryCauses, NameWhoStartedTheThreads) {
    expect_cause(compare_java("threads"), "Holdings.startWorkers", "threads");
}

TEST_F(MemoryCauses, NameWhoDefinedTheClasses) {
    expect_cause(compare_java("classes"), "Holdings.loadPlugins", "classes");
}

TEST_F(MemoryCauses, NameWhoRunsTheLibraryThatUsesMalloc) {
    expect_cause(compare_java("zlib"), "Holdings.openDeflaters", "malloc");
    EXPECT_THAT(text, HasSubstr("Native memory that libz"));
}

TEST_F(MemoryCauses, FindALiveHeapThatIsGoneByTheEnd) {
    expect_cause(compare_java("brief", "live_heap"), "Holdings.makeRows", "heap");
}

TEST_F(MemoryCauses, CallGarbageGarbage) {
    const std::string command = "java -XX:+UseSerialGC -Xmn100m Holdings ";
    const nlohmann::json cause = compare(command + "none", command + "garbage", "--metric peak_rss");
    expect_cause(cause, "garbage and free heap", "heap");
    EXPECT_EQ(cause["where"], "Holdings.makeGarbage");
    EXPECT_NEAR(change_of_live_heap(), 0, mib);
}

TEST_F(MemoryCauses, CallALargerHeapASetting) {
    const nlohmann::json cause = compare("java -XX:+UseSerialGC -Xmn8m Holdings garbage",
                                         "java -XX:+UseSerialGC -Xmn100m Holdings garbage", "--metric peak_rss");
    expect_cause(cause, "-Xmn100m", "heap");
    EXPECT_THAT(text, HasSubstr("only a larger heap setting"));
}

TEST_F(MemoryCauses, NameTheRubyMethodWhoseStringsAreKept) {
    shell.write("cache.rb", R"(
        class Pages
          def render(n) = 'x' * (20_000 + n % 7)
        end
        $kept = []
        3000.times { |n| page = Pages.new.render(n); $kept << page if ARGV[0] == 'keep'; GC.start if n % 300 == 0 })");
    expect_cause(compare("ruby cache.rb drop", "ruby cache.rb keep", "--metric peak_rss"), "Pages#render", "heap");
}

}  // namespace
}  // namespace perfgap::memory_causes_test
