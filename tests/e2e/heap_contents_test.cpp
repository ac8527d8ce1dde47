#include <gmock/gmock.h>

#include "base/error.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class HeapContents : public testing::Test {
protected:
    void dump_pantry() const {
        const Outcome made = shell.run("java -XX:+UseSerialGC -Xmx512m -Xmn256m Pantry");
        if (made.exit_code != 0) throw Error("Pantry failed: {}", made.err);
    }

    json heap(const std::string& arguments) const {
        return shell.run("perfgap heap " + arguments + " --format json").json();
    }
    json summary(const std::string& arguments) const { return heap(arguments)["summary"]; }
    json rows(const std::string& query, const std::string& dump = "all.hprof") const {
        return heap(fmt::format("sql {} \"$(cat {})\"", dump, shell.write("query", query)))["tables"]["rows"];
    }
    json single(const std::string& query) const { return rows(query).at(0).front(); }

    std::string pantry_field(const std::string& path) const {
        return single(fmt::format("SELECT ref(address, '{}') FROM classes WHERE name = 'Pantry'", path));
    }

    void expect_refusal(const std::string& arguments, int exit_code, const std::string& message) const {
        const Outcome outcome = shell.run("perfgap heap " + arguments);
        EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }

    static std::vector<json> column(const json& table, const std::string& key) {
        std::vector<json> values;
        for (const json& row : table) values.push_back(row.at(key));
        return values;
    }

    Shell shell;
};

TEST_F(HeapContents, InstancesAreCountedFilteredAndListed) {
    dump_pantry();
    const json jars = heap("instances all.hprof 'Pantry$Jar' --subclasses");
    EXPECT_EQ(jars["summary"]["count"], 1050);
    EXPECT_EQ(jars["summary"]["live"], 1000);
    EXPECT_EQ(jars["summary"]["unreachable"], 50);
    EXPECT_EQ(std::ranges::count(column(jars["tables"]["instances"], "state"), "unreachable"), 50);
    EXPECT_EQ(find_row(jars, "classes", "class", "Pantry$TallJar")["count"], 100);

    const auto count = [&](const std::string& arguments) {
        return summary("instances all.hprof " + arguments)["count"];
    };
    for (const std::string name : {"Jar", "Pantry.Jar", "'LPantry$Jar;'"}) EXPECT_EQ(count(name), 950) << name;
    for (const std::string pattern : {"'Pantry$*Jar'", "'Pan.*(Tall)?Jar'"}) EXPECT_EQ(count(pattern), 1050) << pattern;
    EXPECT_EQ(count("'[B'"), count("'byte[]'"));
    EXPECT_EQ(count("java/lang/String"), count("String"));
    EXPECT_EQ(count("java.lang.Object --subclasses --limit 1"), summary("summary all.hprof")["objects"]);
    EXPECT_EQ(count("Lid"), 2);
    EXPECT_EQ(count("Pantry"), 0);
    EXPECT_THAT(column(heap("instances all.hprof Crumb --state live")["tables"]["instances"], "state"),
                UnorderedElementsAre("soft", "weak", "weak"));

    EXPECT_EQ(count("Jar --where content=jam-3 --state live"), 100);
    EXPECT_EQ(count("Jar --where 'id < 20' --where open=true"), 10);
    EXPECT_EQ(count("Jar --where kilos=0.1"), 1);
    EXPECT_EQ(count("Jar --where 'content~[12]$' --where 'id>=5000'"), 10);
    EXPECT_EQ(count("Jar --where beside=null"), 51);
    EXPECT_EQ(count("Jar --where beside.beside.id=3"), 1);
    EXPECT_EQ(count("Jar --where keeps=DAYS"), 950);
    EXPECT_EQ(count("TallJar --where id=-7 --where 'super.id<100'"), 10);
    EXPECT_EQ(count("Sticker --where text=1000"), 6);
    EXPECT_EQ(count("Sticker --where 'text[0]=1000'"), 3);
    EXPECT_EQ(count("String --where 'value=žluv 🍯' --state live"), 1);
    EXPECT_EQ(heap("instances all.hprof Jar --where id=12 --fields content")["tables"]["instances"][0][".content"],
              "jam-2");

    const json crumbs = heap("instances all.hprof Crumb");
    EXPECT_EQ(crumbs["summary"]["rows_left_out"]["instances"], 10'003);
    EXPECT_THAT(crumbs["warnings"].dump(), HasSubstr("--limit 0"));
    EXPECT_EQ(heap("instances all.hprof Crumb --limit 0")["tables"]["instances"].size(), 20'003);

    EXPECT_THAT(heap("instances live.hprof Jar")["warnings"].dump(), HasSubstr("--all"));
    EXPECT_THAT(heap("instances all.hprof Lid")["warnings"].dump(), Not(HasSubstr("--all")));
    expect_refusal("instances all.hprof java.util.HsahMap", 1, "closest are:\n  java.util.HashMap\n");
    expect_refusal("instances all.hprof Node", 1, "could be any of");
    expect_refusal("instances all.hprof Jar --where weight=1", 1, "kilos");
    expect_refusal("instances all.hprof Jar --where beside.wieght=1", 1, "wieght");
    expect_refusal("instances all.hprof Jar --where id=many", 2, "cannot be compared");
    expect_refusal("instances all.hprof Jar --where id", 2, "not a condition");
    expect_refusal("instances all.hprof Jar --state asleep", 2, "phantom");
}

TEST_F(HeapContents, TotalsAgreeAndDifferencesAreFound) {
    dump_pantry();
    const json plain = heap("histogram all.hprof");
    EXPECT_EQ(shell.run("find cache -name facts").out, "");
    const json jar = find_row(plain, "layouts", "class", "Pantry$Jar");
    EXPECT_EQ(jar["reference_fields"], 3);
    EXPECT_EQ(jar["field_bytes"], 3 * 4 + 4 + 4 + 1);
    EXPECT_EQ(jar["padding_bytes"], jar["instance_bytes"].get<int>() - jar["header_bytes"].get<int>() - 21);
    EXPECT_EQ(find_row(plain, "classes", "class", "Pantry$Jar")["bytes"], 950 * jar["instance_bytes"].get<int>());

    const json whole = summary("summary all.hprof");
    EXPECT_EQ(whole["partial"], false);
    EXPECT_EQ(whole["live_bytes"].get<int64_t>() + whole["unreachable_bytes"].get<int64_t>(), whole["bytes"]);
    for (const auto& [by, table] : {std::pair{"class", "classes"}, {"package", "packages"}, {"loader", "loaders"}}) {
        const json report = heap(fmt::format("histogram all.hprof --live --by {}", by));
        for (const std::string key : {"objects", "bytes", "live_objects", "live_bytes"}) {
            int64_t sum = 0;
            for (const json& row : report["tables"][table]) sum += row[key].get<int64_t>();
            EXPECT_EQ(sum, whole[key]) << by << " " << key;
        }
        for (const json& row : report["tables"][table]) {
            EXPECT_GE(row["retained"], row["live_bytes"]) << row;
            EXPECT_LE(row["retained"], whole["live_bytes"]) << row;
        }
    }
    EXPECT_THAT(heap("histogram all.hprof Lid --by loader").dump(), HasSubstr("java.net.URLClassLoader@0x"));

    const json grown = heap("diff all.hprof live.hprof");
    EXPECT_EQ(find_row(grown, "classes", "class", "Pantry$Jar")["objects_delta"], 450);
    EXPECT_EQ(find_row(heap("diff all.hprof live.hprof --all"), "classes", "class", "Pantry$Jar")["objects_delta"],
              400);
    EXPECT_TRUE(heap("diff all.hprof all.hprof")["tables"]["classes"].empty());

    ASSERT_EQ(shell.run("head -c -100000 all.hprof >cut.hprof").exit_code, 0);
    const json cut = summary("instances cut.hprof String --limit 1");
    EXPECT_EQ(cut["partial"], true);
    EXPECT_EQ(cut["unreachable"], 0);
    EXPECT_GT(cut["unknown"], 0);
    EXPECT_THAT(heap("duplicates cut.hprof")["warnings"].dump(), HasSubstr("not known to be live"));
}

TEST_F(HeapContents, DuplicatesAndSlackHaveTheirKnownSizes) {
    dump_pantry();
    const json jam = rows("SELECT bytes, retained FROM objects WHERE address = '" +
                          pantry_field("KEPT.elementData[0].content") + "'")[0];
    const json strings = find_row(heap("duplicates all.hprof"), "groups", "value", "jam-3");
    EXPECT_EQ(strings["count"], 100);
    EXPECT_EQ(strings["wasted_bytes"], 99 * jam["retained"].get<int>());

    const json by_content = heap("duplicates all.hprof live.hprof Jar --subclasses --by content");
    EXPECT_THAT(column(by_content["tables"]["dumps"], "total"), ElementsAre(1000, 1500));
    EXPECT_THAT(column(by_content["tables"]["dumps"], "unique"), ElementsAre(10, 10));
    EXPECT_EQ(by_content["tables"]["dumps"][0]["duplication_pct"], 99);
    EXPECT_EQ(by_content["summary"]["value_bytes"], (990 + 1490) * jam["retained"].get<int>());
    EXPECT_EQ(summary("duplicates all.hprof Jar --by open,keeps")["unique"], 2);
    EXPECT_EQ(summary("duplicates all.hprof Jar --by content --all")["total"], 950);
    EXPECT_EQ(summary("duplicates all.hprof Jar")["wasted_bytes"], 0);
    // An Integer and a Long differ, and so do arrays that are not the same one.
    EXPECT_EQ(summary("duplicates all.hprof Sticker")["unique"], 2 + 3);
    // The ovens are alike, but shared, and so told apart.
    EXPECT_EQ(summary("duplicates all.hprof Recipe")["unique"], 12);
    const json recipes = heap("duplicates all.hprof Recipe --deep");
    EXPECT_THAT(column(recipes["tables"]["groups"], "count"), ElementsAre(9, 2));
    EXPECT_EQ(recipes["summary"]["wasted_bytes"],
              (8 + 1) * heap("instances all.hprof Recipe")["tables"]["instances"][0]["retained"].get<int>());
    expect_refusal("duplicates all.hprof --by id", 2, "need a class");
    expect_refusal("duplicates all.hprof missing.hprof", 1, "missing.hprof");
    expect_refusal("duplicates all.hprof live.hprof Jarr", 1, "Pantry$Jar");

    const json drawers = find_row(heap("collections all.hprof"), "classes", "class", "Pantry$Drawer");
    EXPECT_EQ(drawers["count"], 30);
    EXPECT_EQ(drawers["empty"], 10);
    EXPECT_EQ(drawers["sparse"], 15);
    EXPECT_EQ(drawers["sparse_bytes"], 15 * 98 * 4);
    EXPECT_EQ(drawers["empty_bytes"],
              single("SELECT sum(retained) FROM objects WHERE class = 'Pantry$Drawer' AND size(address) = 0"));
}

TEST_F(HeapContents, ShowGivesFieldsContentsAndReferrers) {
    dump_pantry();
    const auto contents_of = [&](const std::string& field) {
        std::vector<json> shown;
        for (const json& row : rows("SELECT target FROM elements WHERE address = '" + pantry_field(field) + "'"))
            shown.push_back(heap("show all.hprof " + row["target"].get<std::string>()));
        EXPECT_FALSE(shown.empty());
        return shown;
    };
    for (const json& shown : contents_of("ordered"))
        EXPECT_THAT(column(shown["tables"].at("elements"), "value"), ElementsAre("a", "b", "c")) << shown["summary"];
    for (const json& shown : contents_of("unordered"))
        EXPECT_THAT(column(shown["tables"].at("elements"), "value"), UnorderedElementsAre("a", "b", "c"))
            << shown["summary"];
    for (const json& shown : contents_of("maps")) {
        EXPECT_EQ(shown["summary"].at("size"), 3) << shown["summary"];
        EXPECT_EQ(find_row(shown, "elements", "key", "b")["value"], 2);
        EXPECT_EQ(shown["warnings"], json::array());
    }
    EXPECT_EQ(heap("show all.hprof " + pantry_field("clashes"))["tables"]["elements"].size(), 40);

    const json wide = heap("show all.hprof " + pantry_field("WIDE"));
    EXPECT_EQ(wide["summary"]["value"], "žluv 🍯");
    EXPECT_EQ(find_row(wide, "referrers", "field", "static WIDE")["state"], "strong");

    const std::string address = pantry_field("KEPT.elementData[9]");
    const json tall = heap("show all.hprof " + address);
    EXPECT_EQ(find_row(tall, "fields", "name", "id")["value"], -7);
    EXPECT_EQ(find_row(tall, "fields", "name", "super.id")["value"], 9);
    EXPECT_THAT(column(tall["tables"]["referrers"], "field"), testing::IsSupersetOf({"[9]", "beside"}));
    expect_refusal(fmt::format("show all.hprof {:x}", std::stoull(address, nullptr, 16) + 8), 1,
                   "8 bytes into the Pantry$TallJar");
    expect_refusal("show all.hprof 0x10", 1, "no object at 0x10");
    expect_refusal("show all.hprof Nowhere", 2, "not an address");
}

TEST_F(HeapContents, SqlOnlyReadsAndItsLookupsAgreeWithScans) {
    dump_pantry();
    EXPECT_EQ(single("SELECT count(*) FROM objects WHERE instance_of(address, 'Jar') AND live"), 1000);
    EXPECT_EQ(single("SELECT sum(value) FROM fields WHERE class = 'Pantry$TallJar' AND name = 'super.id'"), 50'400);
    EXPECT_EQ(single("SELECT count(DISTINCT field(address, 'content')) FROM objects WHERE class LIKE 'pantry$%jar'"),
              10);
    EXPECT_EQ(single("SELECT count(*) FROM objects WHERE class = 'pantry$lid' COLLATE NOCASE"), 2);
    EXPECT_EQ(single("SELECT count(*) FROM objects o JOIN refs r ON r.source = o.address JOIN objects t ON t.address = "
                     "r.target WHERE o.class = 'Pantry$Jar' AND t.class = 'Pantry$TallJar'"),
              99);
    EXPECT_EQ(single("SELECT sum(retained) FROM dominators WHERE dominator IS NULL"),
              summary("summary all.hprof")["live_bytes"]);

    // A plus before a column keeps the condition from the table.
    const std::string array = pantry_field("KEPT.elementData"), jar = pantry_field("KEPT.elementData[5]");
    for (const auto& [query, operand] : {std::pair{"objects WHERE {}address = {}", jar},
                                         {"refs WHERE {}target = {}", jar},
                                         {"fields WHERE {}target = {}", jar},
                                         {"dominators WHERE {}dominator = {}", array}}) {
        const auto ask = [&, condition = query](const std::string& plus, const std::string& value) {
            json found = rows("SELECT * FROM " + fmt::format(fmt::runtime(condition), plus, value));
            std::sort(found.begin(), found.end());
            return found;
        };
        const json scanned = ask("+", "'" + operand + "'");
        EXPECT_FALSE(scanned.empty()) << query;
        EXPECT_EQ(ask("", "'" + operand + "'"), scanned) << query;
        EXPECT_EQ(ask("", operand), scanned) << query;
    }
    EXPECT_EQ(single("SELECT count(*) FROM objects WHERE referrer = " + array),
              single("SELECT count(*) FROM objects WHERE referrer = '" + array + "'"));
    EXPECT_EQ(summary("sql all.hprof 'SELECT * FROM refs; ' --limit 1")["rows"],
              single("SELECT count(*) FROM \"references\""));

    for (const std::string statement : {"ATTACH 'made.db' AS made", "VACUUM INTO 'made.db'", "DELETE FROM classes",
                                        "CREATE TEMP TABLE t(a)", "PRAGMA query_only = OFF"})
        expect_refusal("sql all.hprof \"" + statement + "\"", 1, "can only be read");
    EXPECT_FALSE(std::filesystem::exists(shell / "made.db"));
    expect_refusal("sql all.hprof 'SELECT * FROM things'", 1, "objects(address");
    expect_refusal("sql all.hprof 'SELECT 1; SELECT 2'", 2, "one statement");
}

TEST_F(HeapContents, TheShellRunsScriptsAndCompletesOnATerminal) {
    dump_pantry();
    shell.write(
        "script",
        "# a comment\ninstances Pantry$Jar --where 'id < 3'\nnonsense\nselect 6 * \\\n 7 as answer;\nquit\nsummary\n");
    const Outcome piped = shell.run("perfgap heap shell all.hprof <script");
    EXPECT_EQ(piped.exit_code, 2);
    EXPECT_THAT(piped.out, testing::AllOf(HasSubstr("3 matching instances"), HasSubstr("answer\n    42"),
                                          Not(HasSubstr("GC roots"))));
    EXPECT_THAT(piped.err, HasSubstr("'nonsense' is not a command"));
    EXPECT_EQ(shell.run("echo 'instances Lid' | perfgap heap shell all.hprof --format json").json()["summary"]["count"],
              2);
    EXPECT_FALSE(std::filesystem::exists(shell / "state"));

    // Each line is typed once its prompt shows.
    const Outcome typed = shell.run(R"(
        prompts() { for _ in {1..600}; do (($(grep -c 'heap> ' screen) >= $1)) && return; sleep 0.05; done; }
        : >screen
        { prompts 1; printf 'inst\tPantry$Tal\t--limit 1\n'; prompts 2; echo quit; } |
            TERM=dumb timeout 100 script -qefc 'perfgap heap shell all.hprof' /dev/null >screen
        cat screen; stat -c 'mode %a' state/perfgap/heap_history; cat state/perfgap/heap_history)");
    EXPECT_THAT(typed.out, HasSubstr("100 instances of Pantry$TallJar"));
    EXPECT_THAT(typed.out, testing::ContainsRegex("mode 600.*Pantry.TallJar"));
}

TEST_F(HeapContents, CtrlCEndsAnEndlessQueryAndNotTheShell) {
    dump_pantry();
    // The history shows that the line was read. Ctrl-C is typed again if it came before the query began.
    const Outcome typed = shell.run(R"(
        : >screen
        { for _ in {1..1200}; do grep -q 'heap> ' screen && break; sleep 0.05; done
          echo 'with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n'
          for _ in {1..1200}; do grep -qs recursive state/perfgap/heap_history && break; sleep 0.05; done
          for _ in {1..120}; do printf '\003'; sleep 0.5; grep -q interrupted screen && break; done
          echo 'select 6 * 7 + 4000'; echo quit; } |
            TERM=dumb timeout 200 script -qefc 'exec perfgap heap shell all.hprof' /dev/null >screen
        cat screen)");
    EXPECT_THAT(typed.out, testing::ContainsRegex("perfgap: interrupted.*4,?042"));
}

TEST_F(HeapContents, OldCollectionsHaveTheirKnownSizes) {
    if (!corpus_dir()) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    const std::string dump = *corpus_dir() / "heap/sun_jdk6_18_x32.hprof";
    for (const auto& [address, size] : {std::pair{"0x241957d0", 60}, {"0x24166668", 45}}) {
        const json shown = heap(fmt::format("show {} {}", dump, address));
        EXPECT_EQ(shown["summary"]["size"], size);
        EXPECT_EQ(shown["tables"]["elements"].size(), size);
    }
    const std::string portable = *corpus_dir() / "heap/heapdump.20100112.141124.11580.0002.phd";
    EXPECT_EQ(summary("show " + portable + " 0xcb1d88")["size"], 454);
    expect_refusal("duplicates " + portable, 1, "holds no field values");
    for (const std::string name : {"sun_jdk5_13_x32.hprof", "oracle_jdk8_05_x64.hprof", "leak_service_binder.hprof"}) {
        const std::string other = *corpus_dir() / "heap" / name;
        EXPECT_GT(summary("instances " + other + " String --where 'this~^java'")["count"], 0) << name;
        EXPECT_GT(summary("duplicates " + other)["wasted_bytes"], 0) << name;
        EXPECT_GT(summary("collections " + other)["empty"], 0) << name;
    }
}

}  // namespace
}  // namespace perfgap::test
