#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/shell.h"

namespace perfgap::event_changes_test {
namespace {

using nlohmann::json;
using test::Shell;
using testing::HasSubstr;

void expect_site(const json& report, const char* table, const char* method, const char* type, double least,
                 double most) {
    const json row = test::find_row(report, table, "class", type);
    EXPECT_EQ(row["name"], method);
    EXPECT_TRUE(row["significant"]) << row;
    EXPECT_EQ(row["a"], 0);
    EXPECT_GE(row["delta"], least) << row;
    EXPECT_LE(row["delta"], most) << row;
}

void expect_planted_sites(const json& report) {
    expect_site(report, "allocations", "Workshop.litter", "Workshop$Offcut", 36e6, 60e6);
    expect_site(report, "objects", "Workshop.litter", "Workshop$Offcut", 1.5e6, 2.5e6);
    expect_site(report, "exceptions", "Workshop.sand", "Workshop$Splinter", 89, 91);
}

TEST(EventChanges, CompareNamesWhatWasPlanted) {
    const Shell shell;
    const json report =
        shell
            .run(
                "perfgap compare --runs 1 --profile-runs 6 --discard 0 --out runs --format json --limit 0 "
                "'java Workshop careful' 'java Workshop careless'")
            .json();
    expect_planted_sites(report);
    // A busy machine stretches some waits, which may hide them in the spread but cannot shorten them.
    for (const char* method : {"Workshop.clamp", "Workshop.cut"})
        EXPECT_GE(test::find_row(report, "locks", "name", method)["delta"], 0.1) << method;
    EXPECT_EQ(test::find_row(report, "locks", "name", "Workshop.clamp")["class"], "Workshop$Bench");
    const json unchanged = test::find_row(report, "allocations", "name", "Workshop.plane");
    EXPECT_NEAR(unchanged["b"].get<double>() / unchanged["a"].get<double>(), 1, 0.3);

    // The run is held up by the holder of the locks, which sleeps for as long as the others wait.
    EXPECT_EQ(test::find_row(report, "causes", "name", "Workshop.keepWaiting")["kind"], "sleep");
}

TEST(EventChanges, DiffFindsThemInRecordingsAndFlagsNothingBetweenEquals) {
    const Shell shell;
    shell.run(
        "for i in 1 2 3 4; do for way in careful careless; do "
        "perfgap record -e cpu,alloc,lock,exception --interval 1ms -o $way$i.pgr -- java Workshop $way; done; done");
    expect_planted_sites(shell.run("perfgap diff careful?.pgr --vs careless?.pgr --format json --limit 0").json());
    const json equal =
        shell.run("perfgap diff careless[12].pgr --vs careless[34].pgr --confidence 99.9% --format json --limit 0")
            .json();
    for (const char* table : {"allocations", "objects", "locks", "exceptions"}) {
        EXPECT_FALSE(equal["tables"][table].at(0)["significant"]) << equal["tables"][table][0];
    }
}

TEST(EventChanges, AreChosenWithAnOption) {
    const Shell shell;
    const std::string compare =
        "perfgap compare --runs 1 --discard 0 --format json 'java Workshop x' 'java Workshop y' ";
    const json tables = shell.run(compare + "-e lock").json()["tables"];
    EXPECT_TRUE(tables.contains("locks") && tables.contains("callers"));
    EXPECT_FALSE(tables.contains("allocations"));
    EXPECT_EQ(shell.run(compare + "-e live").exit_code, 2);
}

// Half of the pages do not fit a buffer this small, which is where the sampler of JDK 11 to 24 miscounts.
TEST(EventChanges, RestOnEstimatesThatSmallAllocationBuffersDoNotSkew) {
    const Shell shell;
    shell.run(
        "perfgap record -e alloc --alloc-interval 128k -o out.pgr -- java -Xmx128m -XX:TLABSize=6k -XX:-ResizeTLAB "
        "Events mix");
    const json top = shell.run("perfgap top out.pgr --format json").json();
    // Each has over 7,000 samples, so 6% is five standard errors.
    EXPECT_NEAR(test::find_row(top, "rows", "name", "Events.points")["objects"].get<double>(), 40e6, 0.06 * 40e6);
    EXPECT_NEAR(test::find_row(top, "rows", "name", "Events.pages")["objects"].get<double>(), 256e3, 0.06 * 256e3);
}

}  // namespace
}  // namespace perfgap::event_changes_test
