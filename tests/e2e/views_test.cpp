#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using testing::HasSubstr;
using testing::Not;

void expect_failure(const Outcome& outcome, int exit_code, const std::string& message) {
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(message));
}

TEST(Views, FindTheKnownSplitBetweenTwoCallers) {
    const Shell shell;
    ASSERT_EQ(shell.run("perfgap record --interval 4ms -o run.rec -- java TwoCallers 1500 500").exit_code, 0);

    const auto top = shell.run("perfgap top run.rec --format json").json();
    EXPECT_EQ(top["tables"]["rows"][0]["name"], "TwoCallers.spin");
    // It is four frames deep in itself, and counts once.
    EXPECT_NEAR(find_row(top, "rows", "name", "TwoCallers.first")["total_seconds"].get<double>(), 1.5, 0.3);

    for (const std::string group : {"symbol", "line", "class", "package", "tier", "module", "thread", "process"}) {
        const auto report = shell.run("perfgap top run.rec --format json --by " + group).json();
        int64_t self = 0;
        for (const auto& row : report["tables"]["rows"]) self += row["self"].get<int64_t>();
        EXPECT_EQ(self, top["summary"]["samples"]) << group;
    }

    const auto callers = shell.run("perfgap callers run.rec spin --format json").json();
    EXPECT_EQ(callers["summary"]["symbol"], "TwoCallers.spin");
    EXPECT_NEAR(find_row(callers, "callers", "name", "TwoCallers.first")["samples_pct"].get<double>(), 75, 8);
    EXPECT_NEAR(find_row(callers, "callers", "name", "TwoCallers.second")["samples_pct"].get<double>(), 25, 8);
}

TEST(Views, CutTablesAndExplainMistakes) {
    const Shell shell;
    ASSERT_EQ(shell.run("perfgap record --interval 4ms -o run.rec -- java TwoCallers 100 100").exit_code, 0);

    const size_t rows = shell.run("perfgap top run.rec --format json").json()["tables"]["rows"].size();
    const std::string cut = shell.run("perfgap top run.rec --limit 1").out;
    EXPECT_THAT(cut, HasSubstr(std::to_string(rows - 1) + " more rows left out"));
    EXPECT_THAT(cut, Not(HasSubstr("\x1b")));

    expect_failure(shell.run("perfgap callers run.rec TwoCallers"), 1, "TwoCallers.second");
    expect_failure(shell.run("perfgap callers run.rec TwoCallers.secnod"), 1, "closest are:\n  TwoCallers.second");
    expect_failure(shell.run("perfgap top run.rec -e nope"), 1, "it has cpu");
    expect_failure(shell.run("perfgap top run.rec --by nope"), 2, "symbol, own, gem, line");
    expect_failure(shell.run("perfgap top run.rec --table nope"), 2, "it has rows");
    expect_failure(shell.run("perfgap top missing.rec"), 1, "missing.rec");
    expect_failure(shell.run("perfgap flame run.rec"), 2, "-o flame.html");
    expect_failure(shell.run("perfgap flame run.rec -o ./run.rec"), 2, "would overwrite");

    expect_failure(shell.run("perfgap top run.rec --html missing/page.html"), 1, "missing/page.html");

    const Outcome unwritable = shell.run("perfgap top run.rec --html /dev/full");
    expect_failure(unwritable, 1, "No space left");
    EXPECT_THAT(unwritable.out, HasSubstr("TwoCallers.spin"));
}

}  // namespace
}  // namespace perfgap::test
