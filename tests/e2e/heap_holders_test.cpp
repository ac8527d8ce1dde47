#include <gmock/gmock.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class HeapHolders : public ::testing::Test {
protected:
    static constexpr int order_bytes = 24 + 1016, plugin_bytes = (2 << 20) + 16;

    void keep(const std::string& arguments) const {
        const Outcome outcome = shell.run("java -Xmx64m -XX:TieredStopAtLevel=1 " + arguments);
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    }
    json ask(const std::string& arguments) const {
        return shell.run("perfgap heap " + arguments + " --format json").json();
    }
    std::string said(const std::string& arguments) const { return shell.run("perfgap heap " + arguments).out; }

    const Shell shell;
};

TEST_F(HeapHolders, NamesEachKindOfSuspectAsTheProgramDoes) {
    keep("Keeper many");
    const json leaks = ask("leaks b.hprof");
    EXPECT_EQ(leaks["summary"]["suspects"], 4);
    EXPECT_EQ(leaks["summary"]["out_of_memory"], false);
    const json orders = leaks["tables"]["suspects"][0];
    EXPECT_EQ(orders["name"], "static Keeper.ORDERS, 8,100 entries");
    EXPECT_EQ(orders["mostly_in"], "Keeper$Order.body");
    EXPECT_NEAR(orders["retained"], 8100 * (order_bytes + 32 + 16) + 65'552, 5000);
    const json trail = find_row(leaks, "suspects", "kind", "thread-local");
    EXPECT_EQ(trail["name"], "thread-local Keeper.TRAIL, 4,000 entries in 4 threads");
    EXPECT_NEAR(trail["retained"], 4000 * (order_bytes + 4), 5000);
    const json plans = find_row(leaks, "suspects", "kind", "ClassValue");
    EXPECT_EQ(plans["held_through"], "ClassValue Keeper.PLANS");
    EXPECT_EQ(plans["retained"], 3 * plugin_bytes);
    const json stopped = find_row(leaks, "suspects", "kind", "stopped loaders");
    EXPECT_EQ(stopped["objects"], 3);
    EXPECT_NEAR(stopped["retained"], 3 * plugin_bytes, 50'000);
    EXPECT_THAT(said("leaks b.hprof"), HasSubstr("pinned by static java.lang.ApplicationShutdownHooks.hooks through "
                                                 "java.lang.Thread.contextClassLoader."));
    EXPECT_LT(ask("summary b.hprof")["summary"]["unreachable_bytes"], plugin_bytes / 2);

    const json loaders = ask("histogram b.hprof --by loader --live");
    int plugins = 0;
    for (const json& row : loaders["tables"]["loaders"]) {
        if (!row["loader"].get<std::string>().starts_with("java.net.URLClassLoader")) continue;
        EXPECT_NEAR(row["retained"], plugin_bytes, 20'000);
        ++plugins;
    }
    EXPECT_EQ(plugins, 4);
}

TEST_F(HeapHolders, MergesThePathsToAClassAndComparesThem) {
    keep("Keeper many");
    const json holders = ask("holders b.hprof 'Keeper$Order'");
    ASSERT_EQ(holders["tables"]["holders"].size(), 2);
    const json first = holders["tables"]["holders"][0];
    EXPECT_EQ(first["holder"], "Keeper.ORDERS");
    EXPECT_EQ(first["objects"], 8100);
    EXPECT_EQ(first["bytes"], 8100 * 24);
    EXPECT_EQ(first["retained"], 8100 * order_bytes);
    EXPECT_EQ(find_row(holders, "holders", "holder", "Keeper.TRAIL")["objects"], 4000);
    const json bodies = find_row(ask("holders b.hprof 'byte[]'"), "holders", "holder", "Keeper$Order.body");
    EXPECT_EQ(bodies["objects"], 12'100);
    EXPECT_EQ(bodies["under"], "static Keeper.ORDERS");

    // The bodies grew only because there are more orders.
    const json diff = ask("diff a.hprof b.hprof");
    EXPECT_EQ(diff["tables"]["holders"][0]["holder"], "Keeper.ORDERS");
    EXPECT_NEAR(diff["tables"]["holders"][0]["bytes_delta"], 8000 * (order_bytes + 32 + 16) + 65'552, 5000);
    EXPECT_NEAR(find_row(diff, "holders", "kind", "stopped loaders")["bytes_delta"], 3 * plugin_bytes, 50'000);
    int64_t sum = 0;
    for (const json& row : diff["tables"]["holders"]) sum += row["bytes_delta"].get<int64_t>();
    EXPECT_EQ(sum, diff["summary"]["bytes_delta"]);
    EXPECT_THAT(said("diff b.hprof a.hprof"), StartsWith("static Keeper.ORDERS shrank by"));
    EXPECT_THAT(said("diff a.hprof b.hprof --format csv"), StartsWith("class,"));

    const json by_loader = ask("diff a.hprof b.hprof --by loader");
    const json stopped = find_row(by_loader, "loaders", "loader", "java.net.URLClassLoader (stopped)");
    EXPECT_EQ(stopped["loaders_b"], 3);
    EXPECT_NEAR(stopped["bytes_delta"], 3 * plugin_bytes, 50'000);
    EXPECT_EQ(find_row(by_loader, "holders", "loader", "java.net.URLClassLoader")["holder"], "Keeper$Plugin.DATA");

    const std::string map = ask(R"sql(sql b.hprof "SELECT m.address FROM entries e JOIN objects m USING (address)
        WHERE e.class = 'java.lang.ThreadLocal\$ThreadLocalMap' AND size(e.target) = 1000")sql")["tables"]["rows"]
                                .at(3)["address"];
    EXPECT_THAT(said("show b.hprof " + map), HasSubstr("java.util.ArrayList@0x"));
}

TEST_F(HeapHolders, ADiffNamesTheFieldThatHoldsMoreInEachOwner) {
    keep("Keeper countries");
    const json first = ask("diff a.hprof b.hprof")["tables"]["holders"][0];
    EXPECT_EQ(first["holder"], "Keeper$Order.country");
    EXPECT_NEAR(first["bytes_delta"], 10'000 * (24 + 24), 100);
    EXPECT_THAT(said("diff a.hprof b.hprof"), StartsWith("Keeper$Order.country grew by 469 KiB"));
}

TEST_F(HeapHolders, FindsMemoryOutsideTheHeapButNoSlicesAndNothingThatWasFreed) {
    keep("Keeper outside");
    const json leaks = ask("leaks b.hprof");
    const json buffers = leaks["tables"]["suspects"].at(0);
    EXPECT_EQ(buffers["kind"], "direct");
    EXPECT_EQ(buffers["retained"], 100 << 16);
    EXPECT_EQ(buffers["held_through"], "Keeper$Upload.content");
    EXPECT_EQ(find_row(leaks, "outside", "holder", "Keeper$Upload.content")["under"], "static Keeper.UPLOADS");
    EXPECT_EQ(find_row(ask("summary b.hprof"), "outside", "holder", "Keeper.ZIPS")["objects"], 10);
}

TEST_F(HeapHolders, SaysWhichThreadRanOutOfMemory) {
    keep("-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=b.hprof Keeper export");
    EXPECT_EQ(ask("summary b.hprof")["summary"]["out_of_memory_thread"], "exporter");
    EXPECT_THAT(said("leaks b.hprof"), StartsWith("Suspect 1: a local variable in Keeper.export(Keeper.java:"));
    EXPECT_THAT(said("report b.hprof"), HasSubstr("OutOfMemoryError in thread #"));
}

TEST_F(HeapHolders, AVirtualThreadsStackIsAsLargeAsTheJvmSays) {
    if (shell.run("javap java.lang.VirtualThread").exit_code != 0) GTEST_SKIP() << "this JDK has no virtual threads";
    for (const std::string references : {"-XX:+UseCompressedOops", "-XX:-UseCompressedOops"}) {
        shell.run("rm -f ?.hprof");
        keep(references + " Keeper virtual");
        int64_t bytes = 0;
        ASSERT_TRUE(
            RE2::PartialMatch(read_file(shell / "histogram"), R"((\d+)\s+jdk.internal.vm.StackChunk )", &bytes));
        EXPECT_EQ(ask("histogram b.hprof StackChunk")["summary"]["bytes"], bytes);
        EXPECT_EQ(ask("histogram b.hprof StackChunk --live")["summary"]["live_bytes"], bytes);
    }
}

TEST_F(HeapHolders, ADumpOfJhsdbHasNoUnreachableObjects) {
    const Outcome taken = shell.run(with_hoarder + "start java Hoarder threads\n" +
                                    "jhsdb jmap --binaryheap --dumpfile b.hprof --pid $pid; test -s b.hprof");
    if (taken.exit_code != 0) GTEST_SKIP() << "jhsdb cannot attach here";
    const json totals = ask("summary b.hprof")["summary"];
    EXPECT_EQ(totals["unreachable_bytes"], 0);
    EXPECT_GT(totals["unknown_bytes"], 20 * 1'000'000);
}

// PERFGAP_TEST_LIBRARIES can name other releases, and Kotlin's library.
TEST_F(HeapHolders, ReadsTheCollectionsOfLibraries) {
    const Outcome made = shell.run(fmt::format(
        R"(at=/usr/share/java; [[ -e $at/guava.jar && -e $at/caffeine.jar && -e $at/scala-library.jar ]] || exit 77
        java -XX:TieredStopAtLevel=1 -cp "${{PERFGAP_TEST_LIBRARIES:-}}:$at/guava.jar:$at/caffeine.jar:$at/scala-library.jar" '{}')",
        (source_dir() / "tests/e2e/Libraries.java").string()));
    if (made.exit_code == 77) GTEST_SKIP() << "needs libguava-java, libcaffeine-java and scala-library";
    ASSERT_EQ(made.exit_code, 0) << made.err;
    shell.write("query", R"(SELECT kept.key AS name, size(kept.target) AS size,
        (SELECT group_concat(coalesce(key || '=', '') || value, ' ') FROM entries WHERE address = kept.target) AS entries
        FROM entries kept WHERE address = (SELECT ref(address, 'KEPT') FROM classes WHERE name = 'Libraries'))");
    const json read = ask("sql d.hprof \"$(<query)\"");
    ASSERT_GE(split_lines(made.out).size(), 45);
    for (const std::string_view line : split_lines(made.out)) {
        std::vector<std::string_view> expected = split(line, ' ');
        const std::string name(expected.front());
        expected.erase(expected.begin());
        const json row = find_row(read, "rows", "name", name);
        EXPECT_EQ(row["size"], expected.size()) << name;
        const std::string listed = row["entries"].is_null() ? "" : row["entries"];
        std::vector<std::string_view> found = listed.empty() ? std::vector<std::string_view>{} : split(listed, ' ');
        if (!RE2::PartialMatch(name, "[Ll]ist|Vector|Array|Linked")) {
            std::ranges::sort(expected);
            std::ranges::sort(found);
        }
        EXPECT_TRUE(found == expected) << name << " has " << listed.substr(0, 200);
    }
}

}  // namespace
}  // namespace perfgap::test
