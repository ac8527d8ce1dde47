#include "report/render.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "report/fit.h"

namespace perfgap::report {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

Document sample() {
    const Table symbols{
        .key = "symbols",
        .title = "Symbols",
        .columns = {{"name", "Name"},
                    {"cost", "Cost"},
                    {"low", "", Audience::scripts},
                    {"range", "Interval", Audience::people},
                    {"verdict", "Verdict"}},
        .rows = {{text("a.B.slow"), seconds(1.5), number(-1.25), text("-1.2 to 10.8"), text("worse", Tone::bad)},
                 {text("idle"), seconds(0.02), number(NAN), text("0 to 1"), text("same")},
                 {text("short")}},
        .default_limit = 2};
    return {
        .title = "Title",
        .headline = {"B is slower.", "See why."},
        .summary = {{"runs", "Runs", count(1200)}, {"hidden", "", flag(true)}, {"", "Host", text("here")}},
        .tables =
            {symbols,
             {.key = "empty", .columns = {{"name"}}},
             {.key = "flags", .title = "Flags", .columns = {{"flag"}}, .rows = {{text("UseG1GC")}}, .detail = true}},
        .warnings = {"It was noisy."}};
}

Document with_name(const std::string& name) {
    return {.tables = {{.key = "t", .columns = {{"name"}, {"n"}}, .rows = {{text(name), count(-1)}}}}};
}

std::string row_of(const std::string& name, Format format) {
    const std::string out = render(with_name(name), format, {});
    return std::string(split_lines(out).back());
}

// Seeded, and rich in the characters that mean something to one of the formats.
std::vector<std::string> awkward_names() {
    const std::vector<std::string> pieces = {
        "a",         "org.example.", "Type",    ".",    " ",        "\"",     "\\", "|", "`", "<",
        "</script>", "\n",           "\x1b[2J", "\xff", "\xe2\x82", "日本語", "é",  "@", ",", std::string(1, '\0')};
    std::mt19937 random(1);
    std::vector<std::string> names(300);
    for (std::string& name : names) {
        for (size_t count = random() % 40; count > 0; --count) name += pieces[random() % pieces.size()];
    }
    return names;
}

TEST(Text, AlignsCutsAndNamesTheDetail) {
    EXPECT_EQ(render(sample(), Format::text, {}),
              "B is slower.\n"
              "See why.\n"
              "\n"
              "Runs  1,200\n"
              "Host  here\n"
              "\n"
              "Symbols\n"
              "Name        Cost      Interval  Verdict\n"
              "a.B.slow  1.50 s  -1.2 to 10.8  worse\n"
              "idle       20 ms        0 to 1  same\n"
              "1 more row left out; --limit 0 shows all.\n"
              "\n"
              "More with --table NAME: flags.\n");
}

TEST(Text, GivesOneTableOnRequest) {
    EXPECT_EQ(render(sample(), Format::text, {.table = "flags"}), "Flags\nflag\nUseG1GC\n");
    EXPECT_THAT(render(sample(), Format::text, {.limit = 0}), Not(HasSubstr("left out")));
    EXPECT_THAT([] { render(sample(), Format::json, {.table = "nope"}); },
                testing::ThrowsMessage<UsageError>(HasSubstr("symbols, empty, flags")));
}

TEST(Text, SaysHowManyRowsWereSkippedAsDoMarkdownAndJson) {
    Document document = sample();
    document.tables.front().rows_skipped = 1200;
    for (const Format format : {Format::text, Format::markdown}) {
        EXPECT_THAT(render(document, format, {}), HasSubstr("\n1,200 rows skipped. 1 more row left out.\n"));
        EXPECT_THAT(render(document, format, {.limit = 0}), HasSubstr("\n1,200 rows skipped.\n"));
    }
    EXPECT_THAT(render(document, Format::json, {}), HasSubstr(R"("rows_skipped":{"symbols":1200})"));
    document.tables.front().rows.clear();
    EXPECT_THAT(render(document, Format::text, {}), HasSubstr("1,200 rows skipped."));
}

TEST(Text, ColoursOnlyOnRequest) {
    EXPECT_THAT(render(sample(), Format::text, {.color = true}), HasSubstr("\x1b[31mworse\x1b[0m"));
}

TEST(Text, ShortensPackagesFirst) {
    const std::string name = "java.util.concurrent.ConcurrentHashMap.get";
    EXPECT_EQ(shorten(name, 42), name);
    EXPECT_EQ(shorten(name, 37), "j.u.concurrent.ConcurrentHashMap.get");
    EXPECT_EQ(shorten(name, 30), "j.u.c.ConcurrentHashMap.get");
    EXPECT_EQ(shorten(name, 21), "j.u.c....tHashMap.get");
    EXPECT_EQ(shorten("libsomething.so.6", 12), "lib...g.so.6");
    EXPECT_EQ(shorten("日本語日本語日本語", 9), "日...本語");
}

TEST(Text, NeverShortensWhenPiped) {
    const std::string name(500, 'x');
    EXPECT_EQ(row_of(name, Format::text), name + "  -1");
}

TEST(Text, FitsTheTerminalAndKeepsEveryNumber) {
    Table table{.key = "wide", .columns = {{"name"}, {"other"}}, .default_limit = 0};
    for (int i = 0; i < 14; ++i) table.columns.push_back({fmt::format("column{}", i)});
    for (const std::string& name : awkward_names()) {
        auto& row = table.rows.emplace_back(2, text(name));
        for (int i = 0; i < 14; ++i) row.push_back(count(1000000 + i));
    }
    std::string sentence;
    for (int i = 0; i < 100; ++i) sentence += "word ";
    for (const size_t width : {80, 97, 200}) {
        const std::string out = render({.headline = {sentence}, .tables = {table}}, Format::text, {.width = width});
        for (const std::string_view line : split_lines(out)) ASSERT_LE(display_width(line), width) << line;
        for (int i = 0; i < 14; ++i) EXPECT_THAT(out, HasSubstr(count(1000000 + i).shown));
        EXPECT_EQ(printable(out, true), out);
    }
}

TEST(Json, HasTheDocumentedShape) {
    EXPECT_EQ(json::parse(render(sample(), Format::json, {})), json::parse(R"({
        "schema": 1,
        "summary": {"headline": ["B is slower.", "See why."], "runs": 1200, "hidden": true},
        "tables": {"symbols": [{"name": "a.B.slow", "cost": 1.5, "low": -1.25, "verdict": "worse"},
                               {"name": "idle", "cost": 0.02, "low": null, "verdict": "same"},
                               {"name": "short", "cost": null, "low": null, "verdict": null}],
                   "empty": [], "flags": [{"flag": "UseG1GC"}]},
        "warnings": ["It was noisy."]})"));
}

TEST(Json, CountsTheRowsLeftOut) {
    Document document = sample();
    document.tables[0].rows_not_built = 10;
    const json report = json::parse(render(document, Format::json, {.limit = 1}));
    EXPECT_EQ(report["tables"]["symbols"].size(), 1);
    EXPECT_EQ(report["summary"]["rows_left_out"], json({{"symbols", 12}}));
}

TEST(Json, KeepsEveryDigit) {
    const json summary = json::parse(render(
        {.summary = {{"big", "", count(INT64_MAX)}, {"third", "", number(1.0 / 3)}}}, Format::json, {}))["summary"];
    EXPECT_EQ(summary["big"].get<int64_t>(), INT64_MAX);
    EXPECT_EQ(summary["third"].get<double>(), 1.0 / 3);
}

TEST(Json, IsValidForAnyName) {
    const auto round_trip = [](const std::string& name) {
        return json::parse(render(with_name(name), Format::json, {}))["tables"]["t"][0]["name"].get<std::string>();
    };
    EXPECT_EQ(round_trip("a\xffz"), "a\ufffdz");
    for (const std::string& name : awkward_names()) {
        const std::string back = round_trip(name);
        EXPECT_TRUE(back == name || name.find_first_of("\xff\xe2") != std::string::npos) << back;
    }
}

TEST(Csv, GivesExactValuesOfOneTable) {
    EXPECT_EQ(render(sample(), Format::csv, {}),
              "name,cost,low,verdict\r\na.B.slow,1.5,-1.25,worse\r\nidle,0.02,,same\r\nshort,,,\r\n");
    EXPECT_EQ(render(sample(), Format::csv, {.table = "empty"}), "name\r\n");
}

TEST(Csv, QuotesTextAndDisarmsFormulas) {
    EXPECT_EQ(row_of("a,\"b\"", Format::csv), R"("a,""b""",-1)");
    EXPECT_EQ(row_of("a;=1", Format::csv), R"("a;=1",-1)");
    EXPECT_EQ(row_of("\t=1", Format::csv), R"(\x09=1,-1)");
    for (const std::string formula : {"=1+1", "+1", "-1+2", "@SUM(A1)", "  =1"}) {
        EXPECT_EQ(row_of(formula, Format::csv), "'" + formula + ",-1");
    }
}

TEST(Markdown, FoldsDetailAndIncludesWarnings) {
    EXPECT_EQ(
        render(sample(), Format::markdown, {}),
        "## Title\n\n**B is slower.**\n\nSee why.\n\n> **Warning:** It was noisy.\n\n- Runs: 1,200\n- Host: here\n\n"
        "### Symbols\n\n"
        "| Name | Cost | Interval | Verdict |\n"
        "| :--- | ---: | ---: | :--- |\n"
        "| `a.B.slow` | 1.50 s | -1.2 to 10.8 | **worse** |\n"
        "| idle | 20 ms | 0 to 1 | same |\n\n"
        "1 more row left out; `--limit` 0 shows all.\n\n"
        "<details><summary>Flags</summary>\n\n| flag |\n| :--- |\n| UseG1GC |\n\n</details>\n");
}

TEST(Markdown, PutsAnythingWithAMeaningInCodeSpans) {
    for (const std::string name : {"@team", "#12", "GH-12", "www.example.org", "https://example.org", "![a](b)", "<b>",
                                   "*a*", "_a_", ":smile:", "&lt", "$a$", "~~a~~", "#", "---", "a\\"}) {
        EXPECT_EQ(row_of(name, Format::markdown), "| `" + name + "` | -1 |");
        EXPECT_THAT(render({.headline = {"First", "In " + name + "."}}, Format::markdown, {}), HasSubstr("\nIn `"));
    }
    EXPECT_EQ(row_of("a|b\\|c", Format::markdown), R"(| `a\|b\x5c\|c` | -1 |)");
    EXPECT_EQ(row_of("`a`` <b>", Format::markdown), R"(| `` `a\x60\x60 <b> `` | -1 |)");
    EXPECT_EQ(row_of("a\n# b", Format::markdown), R"(| `a\x0a# b` | -1 |)");
    EXPECT_EQ(render({.headline = {"B is 4.1% slower (3.2 to 5.0).", "1. place"}}, Format::markdown, {}),
              "**B is 4.1% slower (3.2 to 5.0).**\n\n1\\. place\n");
}

TEST(Html, ShowsCommandsAsCode) {
    const Document document{.headline = {"Kernel#` and Shell#` are slow; run `top <b>`."}, .warnings = {"`a` failed"}};
    const std::string page = render(document, Format::html, {});
    EXPECT_THAT(page, HasSubstr("Kernel#` and Shell#` are slow; run <code>top &#60;b&#62;</code>."));
    EXPECT_THAT(page, HasSubstr("<code>a</code> failed"));
}

TEST(Warnings, AreSaidOnce) {
    const Document document{.warnings = {"a.rec: it is cut short", "left out: 3", "b.rec: it is cut short",
                                         "left out: 3", "kept in: 3", "a.rec: it is empty", "a.rec: it is cut short",
                                         "c.rec: it is cut short", "d.rec: it is cut short"}};
    EXPECT_THAT(warnings_said_once(document), testing::ElementsAre("a.rec, b.rec, c.rec and 1 more: it is cut short",
                                                                   "left out: 3", "kept in: 3", "a.rec: it is empty"));
}

TEST(Html, NoNameAddsMarkup) {
    const auto count_tags = [](const std::string& name) {
        Document document = with_name(name);
        document.title = name;
        document.headline = document.warnings = {name};
        document.summary = {{"key", "x" + name, text(name)}};
        document.figures = {{name, name, FlameGraph{.a_name = name, .names = {name}, .nodes = {{}}}}};
        // What stands between backticks is shown as code.
        std::string page = render(document, Format::html, {});
        RE2::GlobalReplace(&page, "<code>[^<]*</code>", "");
        return std::ranges::count(page, '<');
    };
    const auto expected = count_tags("plain");
    for (const std::string& name : awkward_names()) ASSERT_EQ(count_tags(name), expected) << name;
}

}  // namespace
}  // namespace perfgap::report
