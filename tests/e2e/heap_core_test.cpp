#include <gmock/gmock.h>

#include <set>

#include "base/error.h"
#include "base/java_names.h"
#include "base/text.h"
#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

class OpenJ9Core : public testing::Test {
protected:
    void SetUp() override {
        const char* home = std::getenv("PERFGAP_OPENJ9_HOME");
        if (home == nullptr || *home == 0) GTEST_SKIP() << "PERFGAP_OPENJ9_HOME names no OpenJ9";
    }

    // The young generation is large enough to keep the garbage.
    static std::string warehouse(const std::string& options) {
        return "\"$PERFGAP_OPENJ9_HOME/bin/java\" -Xms128m -Xmx128m -Xmn48m "
               "'-Xjit:{Warehouse.holdInCompiledCode*}(count=0,optLevel=hot)' " +
               options + " Warehouse ";
    }
    std::string run(const std::string& script) const {
        const Outcome outcome =
            shell.run("export OPENJ9_JAVA_OPTIONS='-Xshareclasses:none -Dcom.ibm.tools.attach.enable=no'\n" + script);
        if (outcome.exit_code != 0) throw Error("{} failed: {}", script, outcome.err);
        return outcome.out;
    }

    json heap(const std::string& command, const std::string& arguments = "") const {
        return shell.run(fmt::format("perfgap heap {} warehouse.dmp {} --limit 0 --format json", command, arguments))
            .json();
    }
    json value_of(const std::string& path) const {
        return heap("sql", fmt::format("\"SELECT field(address, '{}') AS v FROM classes WHERE name = 'Warehouse'\"",
                                       path))["tables"]["rows"][0]["v"];
    }
    std::map<std::string, int> states_of(const std::string& nested_class) const {
        const json report = heap("instances", "'Warehouse$" + nested_class + "' --subclasses");
        std::map<std::string, int> counts;
        for (const json& row : report["tables"]["instances"]) ++counts[row["state"]];
        return counts;
    }

    void expect_known_states() const {
        const std::map<std::string, std::map<std::string, int>> known{
            {"Parcel", {{"strong", 2900}, {"unreachable", 300}}},
            {"Fragile", {{"strong", 290}, {"unreachable", 30}}},
            {"Cached", {{"soft", 25}}},
            {"Forgotten", {{"weak", 5}}},
            {"Mortal", {{"strong", 1}, {"finalizer", 5}}},
            {"Annex", {{"strong", 1}, {"unreachable", 1}}},
            {"InInterpreter", {{"strong", 1}}},
            {"InCompiledCode", {{"strong", 3}}},
            {"InVirtualThread", {{"strong", 1}}},
            {"OutOfUse", {{"unreachable", 2}}},
            {"OnLastShelf", {{"strong", 1}}}};
        for (const auto& [name, states] : known) EXPECT_EQ(states_of(name), states) << name;
    }

    const Shell shell;
};

struct CollectorCase {
    std::string name, options;
    bool is_balanced = false;
};
void PrintTo(const CollectorCase& one, std::ostream* out) { *out << one.options; }

class OpenJ9Collectors : public OpenJ9Core, public testing::WithParamInterface<CollectorCase> {
protected:
    void expect_known_values() const {
        EXPECT_EQ(value_of("GREETING"), "gr\u00fc\u00df \u4e16\u754c");
        EXPECT_EQ(value_of("OPENED"), 1234567890123);
        EXPECT_EQ(value_of("aisles"), -7);
        EXPECT_EQ(value_of("LEDGER.length"), 300001);
        for (const int i : {1, 65535, 65536, 300000}) EXPECT_EQ(value_of(fmt::format("LEDGER[{}]", i)), 3 * i);
        const json fragile =
            heap("instances",
                 "Fragile --where id=2999 --fields city,layers,kilos,mark,insured,height")["tables"]["instances"];
        const json known = json::parse(
            R"({".city": "city-49", ".layers": -3, ".kilos": 2.5, ".mark": "\u20ac", ".insured": true, ".height": 0.25})");
        for (const auto& [key, value] : known.items()) EXPECT_EQ(fragile.at(0)[key], value) << key;
        EXPECT_EQ(heap("duplicates", "Parcel --subclasses --by city")["summary"]["unique"], 50);
    }

    void expect_agreement_with_jdmpview() const {
        shell.write("commands", "info class\n!findinstances Warehouse$Parcel\n");
        const std::string answers = run("\"$PERFGAP_OPENJ9_HOME/bin/jdmpview\" -core warehouse.dmp -cmdfile commands");
        std::map<std::string, std::array<uint64_t, 2>> theirs, ours;
        std::set<uint64_t> their_addresses, our_addresses;
        for (const std::string_view line : split_lines(answers)) {
            uint64_t objects = 0, bytes = 0;
            std::string name;
            if (line.starts_with("0x")) their_addresses.insert(std::stoull(std::string(line), nullptr, 16));
            if (!(std::istringstream(std::string(line)) >> objects >> bytes >> name) || objects == 0) continue;
            theirs[source_name(name)][0] += objects;
            theirs[source_name(name)][1] += bytes;
        }
        const json histogram = heap("histogram"), instances = heap("instances", "Parcel --subclasses");
        for (const json& row : histogram["tables"]["classes"]) {
            ours[row["class"]][0] += row["objects"].get<uint64_t>();
            ours[row["class"]][1] += row["bytes"].get<uint64_t>();
        }
        for (const json& row : instances["tables"]["instances"])
            our_addresses.insert(std::stoull(row["address"].get<std::string>(), nullptr, 16));
        EXPECT_EQ(our_addresses.size(), 3200);
        EXPECT_EQ(our_addresses, their_addresses);
        // Under balanced, jdmpview leaves out elements off the heap, a full last leaf, and a word of empty arrays.
        for (auto& [name, amount] : theirs) {
            if (GetParam().is_balanced && name.ends_with("[]")) amount[1] = std::max(amount[1], ours[name][1]);
        }
        EXPECT_NEAR(ours["long[]"][1], 8 * 300'001, 20'000);
        EXPECT_EQ(ours, theirs);
    }
};

INSTANTIATE_TEST_SUITE_P(
    Policies, OpenJ9Collectors,
    testing::Values(CollectorCase{"Gencon", "-Xgcpolicy:gencon"},
                    CollectorCase{"GenconShiftedWithClassCache",
                                  "-Xgcpolicy:gencon -Xmx40g -Xshareclasses:cacheDir=$PWD -Xscmx16m"},
                    CollectorCase{"Optavgpause", "-Xgcpolicy:optavgpause"},
                    CollectorCase{"OptthruputFull", "-Xgcpolicy:optthruput -Xnocompressedrefs"},
                    CollectorCase{"BalancedOffHeap", "-Xgcpolicy:balanced", true},
                    CollectorCase{"BalancedArraylets", "-Xgcpolicy:balanced -XXgc:disableVirtualLargeObjectHeap", true},
                    CollectorCase{"BalancedArrayletsFull",
                                  "-Xgcpolicy:balanced -XXgc:disableVirtualLargeObjectHeap -Xnocompressedrefs", true}),
    [](const auto& one) { return one.param.name; });

TEST_P(OpenJ9Collectors, GiveTheKnownAnswersAndThoseOfJdmpview) {
    if (std::string_view(GetParam().options).ends_with("-Xnocompressedrefs") &&
        shell.run("$PERFGAP_OPENJ9_HOME/bin/java -Xnocompressedrefs -Xshareclasses:none -version").exit_code != 0)
        GTEST_SKIP() << "this OpenJ9 has only compressed references";
    run(warehouse(GetParam().options) + "exclusive");
    expect_known_states();
    const std::string all_plain = "'.*(Map|Node|Entry|Ref.*|Name|Parcel|Plugin)' --state soft,weak,finalizer,dead";
    const json without_index = heap("instances", all_plain);
    EXPECT_THAT(run("perfgap heap cache"), Not(HasSubstr("warehouse.dmp")));
    EXPECT_THAT(heap("summary")["warnings"], IsEmpty());
    EXPECT_THAT(run("perfgap heap cache"), HasSubstr("warehouse.dmp"));
    EXPECT_EQ(heap("instances", all_plain), without_index);
    expect_known_values();
    expect_agreement_with_jdmpview();
}

// A root that the reader missed would show as an object that the collector kept.
TEST_F(OpenJ9Core, HasNoDeadObjectAfterCompaction) {
    run(warehouse("'-Xjit:count=5,{Warehouse.descend*}(count=0,optLevel=warm)'") + "exclusive+compact+prepwalk");
    const json report = heap("summary");
    EXPECT_THAT(report["warnings"], IsEmpty());
    EXPECT_EQ(report["summary"]["unreachable_objects"], 0);
    EXPECT_EQ(report["summary"]["dangling_references"], 0);
}

TEST_F(OpenJ9Core, AnswersEveryCommand) {
    // A compiler thread holds the constants of the method that it is working on.
    run(warehouse("'-Xjit:limit={Warehouse.holdInCompiledCode*},count=0'") + "exclusive");
    // The program looks one method up 25 times.
    const json members = heap(
        "duplicates", "java.lang.invoke.MemberName --by vmtarget --where name=parcel --where 'vmtarget!=0'")["summary"];
    EXPECT_GE(members["total"], 25);
    EXPECT_EQ(members["unique"], 1);
    EXPECT_GE(members["duplication_pct"], 96);

    const json threads = heap("threads", "compiled");
    std::vector<std::string> frames;
    for (const json& row : threads["tables"]["frames"]) frames.push_back(row["frame"].is_null() ? "" : row["frame"]);
    const auto line_of = [&](const std::string& after, const std::string& text) {
        const std::string source = read_file(source_dir() / "tests/java/Warehouse.java");
        return 1 + std::count(source.begin(), source.begin() + source.find(text, source.find(after)), '\n');
    };
    EXPECT_THAT(frames, IsSupersetOf({std::string("jdk.internal.misc.Unsafe.park(Native Method)"),
                                      fmt::format("Warehouse.holdInCompiledCode(Warehouse.java:{})",
                                                  line_of("void holdInCompiledCode", "rest();"))}));

    const std::string shelved = value_of("SHELVES[400000]"), parcels = value_of("PARCELS");
    EXPECT_EQ(heap("instances", "OnLastShelf --retained")["tables"]["instances"][0]["retained"], 16);
    EXPECT_THAT(heap("path", shelved).dump(), HasSubstr("static SHELVES"));
    EXPECT_EQ(heap("show", parcels)["tables"]["elements"].size(), 2900);
    EXPECT_THAT(heap("leaks").dump(), HasSubstr("Warehouse"));
    EXPECT_GT(heap("dominators")["tables"]["objects"][0]["retained"], 5'000'000);
    EXPECT_GT(find_row(heap("collections"), "classes", "class", "java.lang.Object[]")["wasted_bytes"], 1'500'000);
    EXPECT_THAT(run("gzip -1 <warehouse.dmp >copy.gz && perfgap heap diff warehouse.dmp copy.gz"), HasSubstr("0 B)"));
    EXPECT_THAT(run("perfgap heap report warehouse.dmp -o report.html >/dev/null && cat report.html"),
                HasSubstr("Warehouse"));
    EXPECT_THAT(run("echo 'instances Fragile' | perfgap heap shell warehouse.dmp"), HasSubstr("290 live"));
}

TEST_F(OpenJ9Core, MayComeFromGcore) {
    if (shell.run("command -v gcore").exit_code != 0) GTEST_SKIP() << "gdb is not installed";
    run(with_hoarder + "start " + warehouse("") + "idle; gcore -o core $pid; mv core.$pid warehouse.dmp");
    expect_known_states();
}

TEST_F(OpenJ9Core, MayComeFromTheKernelWhileAThreadRuns) {
    if (read_file("/proc/sys/kernel/core_pattern") != "core\n") GTEST_SKIP() << "the kernel writes cores elsewhere";
    run(with_hoarder + "ulimit -c unlimited; start " + warehouse("-Xrs") +
        "busy; sleep 0.3; kill -ABRT $pid; wait $pid || true; mv core* warehouse.dmp");
    EXPECT_THAT(heap("summary")["warnings"], ElementsAre(HasSubstr("stacks that were running")));
    expect_known_states();
    const Outcome cut = shell.run("truncate -s 200M warehouse.dmp && perfgap heap summary warehouse.dmp");
    EXPECT_EQ(cut.exit_code, 1);
    EXPECT_THAT(cut.err, HasSubstr("is cut short"));
}

// Under balanced, the JVM hangs when it is to dump at this event.
TEST_F(OpenJ9Core, IsPartialDuringACollection) {
    run(warehouse("-Xdump:system:events=fullgc,range=1..1,file=early.dmp") + "exclusive && mv early.dmp warehouse.dmp");
    const json report = heap("instances", "Parcel --subclasses");
    EXPECT_THAT(report["warnings"], Contains(HasSubstr("during a collection")));
    EXPECT_EQ(report["summary"]["live"], 3000);
    EXPECT_EQ(report["summary"]["partial"], true);
}

}  // namespace
}  // namespace perfgap::test
