#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/shell.h"

namespace perfgap::manual_test {
namespace {

using test::Outcome;
using test::Shell;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

void expect_commands_to_run(std::string_view pages) {
    const Outcome outcome =
        Shell().run(fmt::format("'{0}/tests/docs/run-commands' '{0}'/{1}", test::source_dir().string(), pages));
    EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, ContainsRegex("[0-9]{2,} commands"));
}

TEST(Manual, EveryCommandOfTheGuideRuns) { expect_commands_to_run("{README,docs/guide/*}.md"); }

TEST(Manual, EveryCommandOfTheReferenceRuns) { expect_commands_to_run("docs/{reference,internals}/*.md"); }

TEST(Manual, ShowsWhatTheCommandsPrint) {
    const Outcome outcome = Shell().run(
        fmt::format("cd '{}' && tests/docs/check-output README.md docs/*/*.md", test::source_dir().string()));
    EXPECT_EQ(outcome.exit_code, 0) << "`tests/docs/check-output --update` rewrites the pages.\n"
                                    << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, ContainsRegex("[0-9]{2,} outputs"));
}

TEST(Manual, AWrongOutputIsFoundAndUpdated) {
    const Shell shell;
    const auto page = [](std::string_view first, std::string_view status) {
        return fmt::format("Text\n```console\n$ seq 3; false\n{}\n...\n$ echo $?\n{}\n```\n", first, status);
    };
    const std::string check = fmt::format("'{}/tests/docs/check-output' ", test::source_dir().string());
    shell.write("page.md", page("7", "0"));
    EXPECT_EQ(shell.run(check + "page.md").exit_code, 1);
    EXPECT_EQ(shell.run(check + "--update page.md").exit_code, 0);
    EXPECT_EQ(read_file(shell / "page.md"), page("1", "1"));
    EXPECT_EQ(shell.run(check + "page.md").exit_code, 0);
}

TEST(Manual, LinksLeadToPagesAndHeadings) {
    const Outcome outcome = Shell().run(fmt::format(R"sh(cd '{}'
        grep -HoP '\]\(\K(?!https?:)[^)]+' *.md docs/*/*.md | while IFS=':#' read -r page file anchor; do
            target=$(dirname "$page")/${{file:-$(basename "$page")}}
            [[ -e $target ]] && {{ [[ -z $anchor ]] ||
                sed -nE '/^#+ /{{s/^#+ //; s/[^[:alnum:] _-]//g; y/ /-/; p}}' "$target" | grep -qix "$anchor"; }} &&
                echo found || echo "$page: $file#$anchor"
        done | sort -u)sh",
                                                    test::source_dir().string()));
    EXPECT_EQ(outcome.out, "found\n") << outcome.err;
}

TEST(Installation, CanBeMovedAndHasItsManualPageAndCompletion) {
    const Shell shell;
    const Outcome installed =
        shell.run(fmt::format("cmake --install '{}' --prefix first && mv first 'a b'", test::build_dir().string()));
    ASSERT_EQ(installed.exit_code, 0) << installed.err;
    EXPECT_THAT(
        shell
            .run("'a b/bin/perfgap' record --interval 1ms -o app.pgr -- java Steady 1 && perfgap top app.pgr --limit 0")
            .out,
        HasSubstr("Steady.spin"));

    const std::string page = read_file(shell / "a b/share/man/man1/perfgap.1");
    EXPECT_THAT(page, HasSubstr(".SS perfgap heap duplicates\n"));
    EXPECT_THAT(page, HasSubstr("\\-\\-fail\\-if\\-worse \\fIPERCENT"));
    EXPECT_THAT(page, Not(HasSubstr("perfgap complete")));

    const auto completions = [&](std::string_view words) {
        return shell
            .run(fmt::format(R"(source 'a b/share/bash-completion/completions/perfgap'; COMP_WORDS=(perfgap {})
                COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _perfgap; echo -n "${{COMPREPLY[*]}}")",
                             words))
            .out;
    };
    EXPECT_EQ(completions("co"), "compare convert codecache");
    EXPECT_EQ(completions("heap du"), "duplicates dump");
    EXPECT_EQ(completions("compare --side"), "--side-by-side");
    EXPECT_EQ(completions("top heap --format ''"), "text json csv markdown");
    EXPECT_EQ(completions("top --html --"), "");
    EXPECT_EQ(completions("record -- java --"), "");
}

}  // namespace
}  // namespace perfgap::manual_test
