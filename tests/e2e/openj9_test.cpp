#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::openj9_test {
namespace {

using nlohmann::json;
using test::Outcome;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double mebibyte = 1 << 20;

// Scripts call OpenJ9 as `$j9`, which uses no shared class cache unless told to.
class OpenJ9 : public testing::Test {
protected:
    void SetUp() override {
        const char* home = std::getenv("PERFGAP_OPENJ9_HOME");
        if (home == nullptr || *home == 0) GTEST_SKIP() << "PERFGAP_OPENJ9_HOME names no OpenJ9";
    }

    Outcome run(const std::string& script) const {
        const Outcome outcome = shell.run(
            "export j9=$PERFGAP_OPENJ9_HOME/bin/java OPENJ9_JAVA_OPTIONS=\"-Xshareclasses:none "
            "-Dcom.ibm.tools.attach.directory=$PWD/attach\"\n" +
            script);
        EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
        return outcome;
    }
    Outcome record(const std::string& options, const std::string& java) const {
        return run("perfgap record " + options + " -o out.pgr -- $j9 " + java);
    }
    json view(const std::string& command) const {
        return run("perfgap " + command + " --format json --limit 0").json();
    }
    json top(const std::string& options = "") const { return view("top out.pgr " + options); }

    static json row(const json& report, const std::string& name, const std::string& table = "rows") {
        return test::find_row(report, table, "name", name);
    }
    static bool has_row(const json& report, const std::string& name, const std::string& table = "rows") {
        return std::ranges::any_of(report["tables"][table], [&](const json& other) { return other["name"] == name; });
    }
    static void expect_near(const json& value, double truth, double share) {
        EXPECT_NEAR(value.get<double>(), truth, share * truth);
    }

    test::Shell shell;
};

class OpenJ9Policy : public OpenJ9, public testing::WithParamInterface<const char*> {
protected:
    static std::string policy() { return std::string("-Xgcpolicy:") + GetParam() + ' '; }
};
INSTANTIATE_TEST_SUITE_P(, OpenJ9Policy, testing::Values("gencon", "balanced", "optthruput"),
                         [](const auto& test) { return test.param; });

TEST_P(OpenJ9Policy, EstimatesAllocationOfEverySize) {
    record("-e alloc", policy() + "-Xmx256m -Xjit:count=100 Events mix");
    const json report = top();
    EXPECT_THAT(report["warnings"], IsEmpty());
    // Each site has over 1,200 samples, so 15% is over five standard errors.
    expect_near(row(report, "Events.points")["objects"], 40e6, 0.15);
    expect_near(row(report, "Events.pages")["objects"], 256'000, 0.15);
    expect_near(row(report, "Events.blocks")["objects"], 2000, 0.15);
    if (std::string_view(GetParam()) == "balanced") return;  // its own count leaves out large arrays
    expect_near(report["summary"]["bytes"], report["summary"]["jvm_allocated_bytes"], 0.08);
}

TEST_P(OpenJ9Policy, ShowsWhatIsKeptAndNotWhatChurns) {
    record("-e live --alloc-interval 64k", policy() + "-Xms512m -Xmx512m Events retain");
    const json report = top();
    expect_near(row(report, "Events.keepPages")["bytes"], 100 * mebibyte, 0.14);
    EXPECT_EQ(row(report, "Events.keepHuge")["objects"], 10);
    EXPECT_FALSE(has_row(report, "Events.pages"));
    EXPECT_LE(row(report, "Events.blocks")["samples"], 2);  // the last are still held
}

TEST_P(OpenJ9Policy, AgesObjectsOnlyInCollectionsThatCouldFreeThem) {
    const bool has_nursery = std::string_view(GetParam()) != "optthruput";
    const std::string tenuring = "-Xmn8m -Xgc:scvTenureAge=2,scvNoAdaptiveTenure ";
    const std::string java = policy() + (has_nursery ? tenuring : "") + "-Xms64m -Xmx64m Generations";
    const int collections = std::stoi(record("-e live --alloc-interval 64k", java).out);
    const json kept = row(view("leaks out.pgr"), "Events.keepPages", "sites");
    EXPECT_GE(kept["min_age"], has_nursery ? 2 : collections - 1);
    EXPECT_LE(kept["max_age"], std::string_view(GetParam()) == "gencon" ? collections / 4 : collections + 1);
}

TEST_P(OpenJ9Policy, DividesResidentMemory) {
    const auto parts_with = [&](const std::string& kinds) {
        record("", policy() + "-Xms192m -Xmx192m Holdings " + kinds);
        std::map<std::string, double> parts;
        const json report = view("memory out.pgr");
        for (const json& part : report["tables"]["memory"]) parts[part["name"]] = part["last"].get<double>() / mebibyte;
        return parts;
    };
    auto before = parts_with("none"), after = parts_with("heap direct mapped classes");
    EXPECT_THAT(after["heap"], testing::AllOf(testing::Gt(64), testing::Lt(128)));
    EXPECT_THAT(after["malloc"] - before["malloc"], testing::AllOf(testing::Gt(40), testing::Lt(96)));
    EXPECT_THAT(after["mapped"] - before["mapped"], testing::AllOf(testing::Gt(30), testing::Lt(60)));  // and libraries
    EXPECT_GT(after["classes"], before["classes"] + 2);
    EXPECT_LT(after["runtime"], before["runtime"] + 32);
}

TEST_F(OpenJ9, NamesLeaksOfObjectsOfBlocksAndOfBuffers) {
    const auto likeliest = [&](const std::string& event, const std::string& program) {
        record("-e " + event, program);
        const json leaks = view("leaks out.pgr"), first = leaks["tables"]["sites"].at(0);
        EXPECT_EQ(leaks["summary"]["examined"], true) << program;
        EXPECT_EQ(first["growing"], true) << program;
        EXPECT_THAT(leaks["summary"]["headline"].dump(), testing::Not(HasSubstr("openj9."))) << program;
        return fmt::format("{} {}", first.value("name", ""), first.value("kind", ""));
    };
    const std::string blocks = fmt::format("Blocks {}/tests/libblocks.so ", test::build_dir().string());
    EXPECT_EQ(likeliest("live", "Keepers table leak cache"), "Keepers.leak heap");
    EXPECT_EQ(likeliest("malloc", blocks + "leak"), "Blocks.leak malloc");
    EXPECT_EQ(likeliest("malloc", blocks + "buffers"), "Blocks.keepBuffer malloc");
    EXPECT_NEAR(row(top("-e unfreed --by own"), "Blocks.keepBuffer")["bytes"], 32 * mebibyte, 3 * mebibyte);
    // It makes next to no objects, but is not idle.
    EXPECT_THAT(view("leaks out.pgr")["summary"]["headline"].dump(), testing::Not(HasSubstr("No site covers")));
}

// Its DestroyJavaVM thread has another name than HotSpot's.
TEST_F(OpenJ9, CollectsBeforeTheShutdownHooksWhenTheLastThreadEnds) {
    shell.write("Late.java", R"(class Late {
        static byte[][] kept = new byte[32][];
        public static void main(String[] arguments) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> kept = null));
            new Thread(() -> {
                for (int i = 0; i < kept.length; i++) {
                    kept[i] = new byte[4 << 20];
                    java.util.concurrent.locks.LockSupport.parkNanos(10_000_000);
                }
            }).start();
        }})");
    run("javac Late.java");
    record("-e live", "-cp . Late");
    EXPECT_EQ(view("leaks out.pgr")["summary"]["examined"], true);
    EXPECT_GT(top()["summary"]["bytes"], 120 * mebibyte);
}

TEST_F(OpenJ9, BlamesASleepAndKeepsNothingOutOfLine) {
    const auto program = [](int millis) {
        return fmt::format(R"(class App {{
            static void retry() throws Exception {{ Thread.sleep({}); }}
            public static void main(String[] arguments) throws Exception {{ for (int i = 0; i < 20; i++) retry(); }}
        }})",
                           millis);
    };
    run("mkdir a b");
    shell.write("a/App.java", program(1));
    shell.write("b/App.java", program(100));
    run("javac a/App.java && javac b/App.java");
    const json report = view("compare --runs 3 --profile-runs 3 --out runs \"$j9 -cp a App\" \"$j9 -cp b App\"");
    EXPECT_EQ(report["tables"]["causes"].at(0)["name"], "App.retry");
    EXPECT_EQ(report["tables"]["causes"].at(0)["kind"], "sleep");
    EXPECT_THAT(report["warnings"].dump(), testing::Not(HasSubstr("java.util.concurrent")));
    EXPECT_THAT(json::parse(read_file(shell / "runs/follow-ups.json"))["suspects"][""]["isolated"], IsEmpty());
}

TEST_F(OpenJ9, TakesEveryObjectAtInterval0) {
    const bool has_full_references = run("$j9 -Xnocompressedrefs -version && echo yes; true").out == "yes\n";
    record("-e alloc --alloc-interval 0",
           fmt::format("-Xss4m {} Events exact", has_full_references ? "-Xnocompressedrefs" : ""));
    EXPECT_EQ(row(top("--by class"), "Events$Point")["objects"], 200'100);
    EXPECT_EQ(row(view("callers out.pgr Events.blocks"), "Events$Late.<clinit>", "callers")["samples"], 7);
}

TEST_F(OpenJ9, WalksInterpretedCompiledAndHalfBuiltFrames) {
    for (const std::string mode : {"-Xint", "-Xjit:count=10,optLevel=cold,disableInlining,disableAsyncCompilation"}) {
        SCOPED_TRACE(mode);
        record("--interval 1ms", mode + " Stacks plain");
        EXPECT_THAT(top()["warnings"], IsEmpty());
        for (const std::string leaf : {"Stacks.spin", "Stacks.callShortMethods"}) {
            const double all = row(top(), leaf)["total_seconds"];
            EXPECT_GT(all, 0.2) << leaf;
            EXPECT_GT(row(top("--include Stacks.main"), leaf)["total_seconds"], 0.97 * all) << leaf;
        }
        EXPECT_GT(row(top(), "Stacks$SlowToStart.<clinit>")["total_seconds"], 0.12);
        EXPECT_EQ(top("--include Stacks.spin --by module")["tables"]["rows"][0]["name"],
                  mode == "-Xint" ? "interpreter" : "compiled code");
    }
    EXPECT_TRUE(has_row(top("--by tier"), "cold"));
    for (const char* module : {"JIT compiler", "OpenJ9 VM"}) EXPECT_TRUE(has_row(top("--by module"), module)) << module;
    EXPECT_GT(view("codecache out.pgr")["tables"]["methods"].size(), 1);
}

TEST_F(OpenJ9, WeighsWaitsByTimeAndExceptionsByNumber) {
    const double waited = std::stod(record("-e lock,wall,exception", "Events waits").out);
    expect_near(row(top("-e lock"), "Events.enter")["self_seconds"], waited, 0.2);
    expect_near(row(top("-e wall"), "Events.enter")["total_seconds"], waited, 0.3);
    expect_near(row(top("-e exception --by class"), "java.lang.IllegalStateException")["self_weight"], 20'000, 0.4);
}

TEST_F(OpenJ9, CountsTheCompilationsOfItsOwnLog) {
    record("", "-Xjit:count=20,disableAsyncCompilation,verbose,vlog=jit.log -XX:-EnableHCR Events mix");
    const json ours = view("jit out.pgr"), logged = view("jit jit.log*");
    EXPECT_GT(ours["summary"]["compile_seconds"], 0);
    for (const json& tier : logged["tables"]["tiers"]) {
        const double count = tier["compilations"];
        if (count < 20) continue;
        const json found = test::find_row(ours, "tiers", "tier", tier["tier"]);
        EXPECT_NEAR(found["compilations"], count, 3 + count / 50) << tier;
    }
    EXPECT_GT(logged["summary"]["compilations"], 100);
}

TEST_F(OpenJ9, SetsTheColdStartApartAndNamesWhatDiffersFromHotSpot) {
    const json report = view(
        "compare --runs 3 --profile-runs 1 --out runs 'java Events ages' "
        "\"$j9 -Xshareclasses:cacheDir=$PWD/cache -Xscmx32m -Xmx256m Events ages\"");
    const json cold = report["tables"]["cold_starts"].at(0);
    EXPECT_EQ(cold["variant"], "B");
    EXPECT_GT(cold["filled"], 90);
    EXPECT_THAT(report["warnings"].dump(), testing::Not(HasSubstr("cold")));
    EXPECT_EQ(test::find_row(report, "differences", "setting", "collector")["b"], "gencon");
    EXPECT_THAT(report["tables"]["differences"].dump(), testing::Not(HasSubstr("processors")));
    EXPECT_GT(test::find_row(report, "metrics", "metric", "compile_cpu")["b"], 0);
    // Profiling must not cost it the AOT code that its timed launches load.
    const json profiled = view("jit runs/launches/*.rec");
    EXPECT_GT(test::find_row(profiled, "tiers", "tier", "AOT")["compilations"], 20);
    EXPECT_EQ(view("report runs")["tables"]["cold_starts"], report["tables"]["cold_starts"]);
}

TEST_F(OpenJ9, IsRecordedAndDumpedWhileItRuns) {
    const Outcome outcome = run(test::with_hoarder + R"(
        start $j9 -Xmx32m Events serve
        perfgap record --pid $pid --duration 10m -o long.pgr & long=$!
        until [[ -e long.pgr ]]; do kill -0 $long; sleep 0.1; done
        perfgap record --pid $pid -o second.pgr || true
        kill $long; wait $long
        perfgap record --pid $pid --duration 1.5s -e cpu,wall,alloc --interval 1ms -o out.pgr
        kill $pid
        start $j9 -Xmx64m -XX:-EnableDynamicAgentLoading Hoarder map
        perfgap record --pid $pid -o none.pgr || true
        perfgap heap dump $pid -o no.hprof || true
        perfgap heap dump $pid -o heap.phd
        stat -c %a heap.phd; find . -name '.perfgap-*' -o -name 'no*')");
    EXPECT_EQ(outcome.out, "600\n");
    for (const char* message : {"is being recorded already", "alloc and live are not recorded, because OpenJ9",
                                "EnableDynamicAgentLoading", "writes no HPROF"}) {
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
    for (const std::string event : {"cpu", "wall"}) EXPECT_GT(row(top("-e " + event), "Events.serve")["total"], 0);
    EXPECT_EQ(test::find_row(view("heap histogram heap.phd"), "classes", "class", "Hoarder$Session")["objects"],
              20'000);
}

TEST_F(OpenJ9, ReportsItsCodeToALateAgentWithoutLineNumbers) {
    run(test::with_hoarder + R"(
        start $j9 -Xmx32m -Xnolinenumbers Events serve
        perfgap record --pid $pid --duration 0.3s -o out.pgr)");
    EXPECT_GT(view("jit out.pgr")["summary"]["compilations"], 0);
}

TEST_F(OpenJ9, DumpsASystemCore) {
    const json doctor = view("doctor --java $j9");
    for (const char* check : {"-e cpu", "-e alloc", "-e live"}) EXPECT_TRUE(row(doctor, check, "checks")["works"]);
    const json cores = row(doctor, "system cores", "checks");
    if (!cores["works"]) GTEST_SKIP() << cores["detail"];
    const Outcome outcome = run(test::with_hoarder + R"(
        start $j9 -Xmx64m Hoarder map
        perfgap heap dump $pid -o heap.dmp
        stat -c %a heap.dmp; head -c 4 heap.dmp | tail -c 3
        prlimit --core=0 --pid $pid
        ! perfgap heap dump $pid -o none.dmp)");
    EXPECT_EQ(outcome.out, "600\nELF");
    EXPECT_THAT(outcome.err, HasSubstr("the hard limit on cores is 0"));
}

TEST_F(OpenJ9, IsReachedAsAnotherUserInAContainer) {
    if (geteuid() != 0 || shell.run("unshare --net --ipc --pid --fork ip link set lo up").exit_code != 0)
        GTEST_SKIP() << "needs root, namespaces and ip";
    run(test::with_hoarder + R"sh(
        cp $CLASSPATH/Events*.class .; chmod -R a+rX .; mkdir -m 1777 attach
        start unshare --net --ipc --pid --fork --mount-proc --kill-child sh -c \
            'ip link set lo up && exec setpriv --reuid 65534 --regid 65534 --clear-groups $j9 -Xmx32m -cp . Events serve'
        jvm=$(cat /proc/$pid/task/$pid/children)
        perfgap record --pid $jvm --duration 1s -e wall -o out.pgr || true
        kill $jvm)sh");
    EXPECT_GT(row(top(), "Events.serve")["total"], 0);
}

TEST_F(OpenJ9, SurvivesAShortSoak) {
    const Outcome outcome = run("'" + (test::source_dir() / "bench/soak").string() + "' 0.1 $PERFGAP_OPENJ9_HOME");
    EXPECT_THAT(outcome.out, testing::ContainsRegex("attach cycles: [1-9]"));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("alloc samples: [1-9]"));
}

}  // namespace
}  // namespace perfgap::openj9_test
