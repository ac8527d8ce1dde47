#include <gmock/gmock.h>

#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class HeapRetention : public ::testing::Test {
protected:
    void dump(const std::string& mode) const {
        const Outcome outcome = shell.run(with_hoarder + "start java -Xmx256m Hoarder " + mode +
                                          "\nperfgap heap dump $pid --all -o d.hprof");
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    }
    nlohmann::json ask(const std::string& command, const std::string& arguments = "") const {
        return shell.run("perfgap heap " + command + " d.hprof --format json " + arguments).json();
    }
    std::string address_of(const std::string& name) const {
        return find_row(ask("dominators", "--depth 5 --threshold 0"), "tree", "class", "Hoarder$" + name).at("address");
    }
    // The names of the last references on one of the paths.
    static std::vector<std::string> last_references(const nlohmann::json& report, int path, size_t count) {
        std::vector<std::string> names;
        for (const auto& step : report.at("tables").at("paths")) {
            if (step.at("path") == path) names.push_back(step.at("via"));
        }
        return {names.end() - static_cast<ptrdiff_t>(std::min(count, names.size())), names.end()};
    }

    const Shell shell;
};

TEST_F(HeapRetention, ExplainsAMapAChainAndEachKindOfPath) {
    dump("map");
    const auto leaks = ask("leaks");
    ASSERT_EQ(leaks["summary"]["suspects"], 1);
    const auto& suspect = leaks["tables"]["suspects"][0];
    EXPECT_EQ(suspect["class"], "java.util.HashMap$Node[]");
    EXPECT_EQ(suspect["held_through"], "static Hoarder.sessions");
    // The table, and for each entry a node, a key with its bytes, and a session with its buffer.
    EXPECT_NEAR(suspect["retained"], 131'088 + 20'000 * (32 + 24 + 32 + 16 + 1016), 1000);
    EXPECT_EQ(find_row(leaks, "contents", "class", "Hoarder$Session")["objects"], 20'000);

    const auto tree = ask("dominators", "--depth 8");
    EXPECT_EQ(find_row(tree, "tree", "via", "static chain")["objects"], 50'000);
    EXPECT_EQ(find_row(tree, "tree", "via", "static chain")["retained"], 50'000 * 24 + 16);
    const auto nodes = ask("dominators", suspect["address"].get<std::string>() + " --limit 3")["tables"]["objects"];
    ASSERT_EQ(nodes.size(), 3);
    EXPECT_GE(nodes[0]["retained"], nodes[2]["retained"]);
    EXPECT_EQ(find_row(ask("dominators", "--by class"), "classes", "class", "Hoarder$Session")["retained"],
              20'000 * 1032);

    const auto chain = ask("path", address_of("ChainEnd"));
    EXPECT_THAT(last_references(chain, 1, 2), ElementsAre("static chain", "payload"));
    EXPECT_EQ(find_row(chain, "paths", "class", "Hoarder$Link")["objects"], 50'000);
    const auto shared = ask("path", address_of("Shared") + " --paths 50");
    EXPECT_THAT(last_references(shared, 1, 1), ElementsAre("static direct"));
    EXPECT_THAT(last_references(shared, 2, 3), ElementsAre("static listed", "elementData", "[0]"));
    EXPECT_EQ(find_row(shared, "paths", "via", "static watched")["strength"], "weak");
    EXPECT_EQ(ask("path", address_of("Cached"))["summary"]["state"], "soft");

    EXPECT_EQ(shell.run("perfgap heap path d.hprof 0x8").exit_code, 1);
}

TEST_F(HeapRetention, FindsWhatThreadsHoldAndKeepsTheirNamesOutOfTheReport) {
    dump("threads");
    const auto threads = ask("threads", "customer-7");
    EXPECT_NEAR(find_row(threads, "threads", "name", "worker of customer-7")["retained"], 1'000'016, 2000);
    const auto frame = find_row(threads, "frames", "largest", "long[]");
    EXPECT_THAT(frame["frame"], HasSubstr("Hoarder$Worker.work(Hoarder.java:"));
    EXPECT_EQ(frame["retained"], 1'000'016);
    EXPECT_EQ(find_row(ask("leaks"), "suspects", "class", "Hoarder$Worker")["objects"], 20);

    const Outcome outcome = shell.run(R"(set -e; umask 0; touch plain.html
        perfgap heap report d.hprof -o plain.html >plain.txt
        perfgap heap report d.hprof --values --html values.html >/dev/null
        stat -c %a plain.html values.html)");
    EXPECT_EQ(outcome.out, "600\n600\n") << outcome.err;
    EXPECT_THAT(read_file(shell / "plain.html") + read_file(shell / "plain.txt"), Not(HasSubstr("customer-")));
    EXPECT_THAT(read_file(shell / "plain.html"), HasSubstr("\"treemap\",\"unit\""));
    EXPECT_THAT(read_file(shell / "values.html"), HasSubstr("worker of customer-7"));
}

TEST_F(HeapRetention, AHealthyHeapHasNoSuspectsAndItsIndexCanBeCleared) {
    dump("healthy");
    EXPECT_THAT(shell.run("perfgap heap leaks d.hprof").out, HasSubstr("No leak suspects"));
    EXPECT_EQ(
        find_row(shell.run("perfgap heap cache --format json").json(), "indexes", "dump", shell / "d.hprof")["state"],
        "current");
    EXPECT_THAT(shell.run("perfgap heap cache --clear").out, HasSubstr("Removed 1 index"));
    EXPECT_EQ(shell.run("ls cache/perfgap/heap; ls d.hprof").out, "d.hprof\n");
}

}  // namespace
}  // namespace perfgap::test
