#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {

using testing::HasSubstr;

TEST(Explanation, NamesThePlantedMethodAndAddsUpToTheTotal) {
    const Shell shell;
    const auto report = shell
                            .run(
                                "perfgap compare --runs 6 --out runs --format json --html page.html "
                                "'java Kitchen 1000' 'java -XX:+UseSerialGC Kitchen 120000'")
                            .json();
    const auto& first = report["tables"]["symbols"][0];
    EXPECT_EQ(first["name"], "Kitchen.stir");
    EXPECT_EQ(first["caller"], "Kitchen.cook");
    EXPECT_EQ(first["significant"], true);
    EXPECT_EQ(report["tables"]["modules"][0]["name"], "compiled code");
    EXPECT_EQ(find_row(report, "differences", "setting", "collector")["b"], "Serial");

    EXPECT_EQ(report["tables"]["causes"][0]["name"], "Kitchen.stir");

    const auto cpu = find_row(report, "metrics", "metric", "cpu");
    for (const char* table : {"processes", "modules", "symbols"}) {
        double sum = 0;
        for (const auto& row : report["tables"][table]) sum += row["delta"].get<double>();
        EXPECT_NEAR(sum, cpu["b"].get<double>() - cpu["a"].get<double>(), 1e-9) << table;
        // The remainder makes any table add up, so it must be the smaller part.
        EXPECT_LT(std::abs(find_row(report, table, "name", "(not explained)")["delta"].get<double>()), 0.6 * sum)
            << table;
    }
    EXPECT_THAT(read_file(shell / "page.html"), HasSubstr("Kitchen.stir"));
    EXPECT_EQ(shell.run("perfgap report runs --format json").json()["tables"], report["tables"]);
}

TEST(Stats, TheGateHasAnExitCodeForEachOutcome) {
    const Shell shell;
    shell.write("a.csv", "run,throughput\n1,100\n2,101\n3,99\n4,100\n");
    shell.write("b.csv", "Run;Throughput\n1;95,0\n2;96,0\n3;94,0\n4;95,0\n");
    EXPECT_EQ(shell.run("perfgap stats a.csv b.csv --fail-if-worse 2%").exit_code, 3);
    EXPECT_EQ(shell.run("perfgap stats a.csv b.csv --fail-if-worse 5%").exit_code, 4);
    EXPECT_EQ(shell.run("perfgap stats a.csv b.csv --fail-if-worse 8%").exit_code, 0);
    EXPECT_EQ(shell.run("perfgap stats a.csv b.csv --fail-if-worse 2% --lower-is-better throughput").exit_code, 0);
    EXPECT_EQ(shell.run("perfgap stats a.csv b.csv --metric speed").exit_code, 2);
    EXPECT_EQ(shell.run("perfgap stats a.csv absent.csv").exit_code, 1);
    EXPECT_THAT(shell.run("perfgap stats a.csv --vs b.csv").out, HasSubstr("B is 5.0% slower than A (3.6% to 6.4%)"));
}

TEST(Stats, ThinOrTiedResultsStillGetAVerdict) {
    const Shell shell;
    const auto verdict = [&](const char* a, const char* b) {
        shell.write("a", a);
        shell.write("b", b);
        return shell.run("perfgap stats a b --format json").json()["tables"]["metrics"][0]["verdict"];
    };
    EXPECT_EQ(verdict("5\n", "9\n"), "unknown");
    EXPECT_EQ(verdict("5\n5\n", "5\n5\n"), "same");
    EXPECT_EQ(verdict("5\n5\n", "6\n6\n"), "worse");
    EXPECT_EQ(verdict("0\n0\n0\n", "6\n7\n6\n"), "worse");
}

}  // namespace perfgap::test
