#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

// `await CONDITION` waits for up to a minute. `none_left` fails while a process in the file `pids` is alive.
constexpr const char* functions = R"sh(
    await() { for _ in $(seq 1200); do eval "$1" && return; sleep 0.05; done; echo "never: $1"; return 1; }
    none_left() { for pid in $(cat pids); do ! kill -0 "$pid" 2>/dev/null || return; done; }
    quick='--runs 1 --warmup 0 --duration 1'
)sh";

class Compare : public testing::Test {
protected:
    Outcome run(const std::string& script) const { return shell.run(functions + script); }

    void expect_failure(const std::string& script, const std::vector<std::string>& words, int exit_code = 1) const {
        const Outcome outcome = run(script);
        EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
        for (const std::string& word : words) EXPECT_THAT(outcome.err, HasSubstr(word));
    }

    json launches(const std::string& directory = "out") const {
        return run(fmt::format("jq -s '[.[].launches[]]' {}/blocks.jsonl", directory)).json();
    }

    static json metric(const Outcome& outcome, const char* name) {
        return find_row(outcome.json(), "metrics", "metric", name);
    }

    Shell shell;
};

TEST_F(Compare, TimesCommandsWithoutAJvmExactlyAsOftenAsAsked) {
    const Outcome outcome = run("perfgap compare 'echo >>a' 'echo >>b; sleep 0.2' --runs 4 --format json");
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_EQ(metric(outcome, "wall")["n_b"], 4);
    EXPECT_GT(metric(outcome, "wall")["b"], 0.2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("state/perfgap/runs/"), HasSubstr("block 3/4, wall +")));
    EXPECT_EQ(run("cat a b | wc -l; stat -c %a state/perfgap/runs/*").out, "8\n700\n");
}

TEST_F(Compare, StartsNoBlockBeyondTheBudget) {
    const Outcome outcome = run("perfgap compare 'sleep 0.3' 'sleep 0.3' --budget 1s --format json");
    EXPECT_EQ(metric(outcome, "wall")["n_a"], 1);
}

TEST_F(Compare, TimesAndProfilesJvmsInSeparateLaunches) {
    const Outcome outcome =
        run("perfgap compare 'java -version' 'java -XX:+UseSerialGC -version' --runs 2 --profile-runs 1 --side-by-side "
            "-o out");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    const json stored = launches();
    ASSERT_EQ(stored.size(), 2 + 4 + 2);
    for (const json& launch : stored) {
        EXPECT_NE(launch.contains("profiled"), launch["metrics"].contains("compilations"));
        const json& runtime = launch["jvms"].at(0)["runtime"];
        EXPECT_EQ(runtime["processors"], launch["machine"]["cpus"]);
        EXPECT_TRUE(launch["variant"] == "A" || runtime["collector"] == "Serial");
    }
    EXPECT_EQ(run("ls out/launches/*.rec | wc -l").out, "2\n");
}

TEST_F(Compare, NamesAFailureAndReportsTheFinishedBlocks) {
    const Outcome outcome = run(R"sh(
        perfgap compare true 'echo >>n; [ $(wc -l <n) -le 3 ] || { echo it "broke" >&2; exit 7; }' \
            --runs 10 --teardown 'touch torn-down' --format json)sh");
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("B failed: it exited with code 7"), HasSubstr("| it broke")));
    EXPECT_EQ(metric(outcome, "wall")["n_a"], 3);
    EXPECT_EQ(run("test -e torn-down").exit_code, 0);
    expect_failure("perfgap compare true no-such-program", {"no-such-program: not found"});
    expect_failure("perfgap compare true", {"two or more commands"}, 2);
}

TEST_F(Compare, EndsACommandThatHangs) {
    expect_failure("perfgap compare true 'sleep 100 & echo $! >pids; wait' --timeout 1", {"B timed out after 1 s"});
    EXPECT_EQ(run("none_left").exit_code, 0);
}

TEST_F(Compare, StopsAnIdleDaemonWithoutCountingIt) {
    const Outcome outcome = run("perfgap compare true 'sleep 100 & echo $! >pids' --runs 1 -o out && none_left");
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_THAT(outcome.err, HasSubstr("B left 'sleep' running"));
    for (const json& launch : launches()) EXPECT_LT(launch["metrics"]["wall"], 3);
}

TEST_F(Compare, NamesABadPlan) {
    shell.write("plan.toml", "runs = 3\n[[variant]]\ncomand = 'true'\n[[variant]]\ncommand = 'true'\n");
    expect_failure("perfgap compare --plan plan.toml", {"plan.toml:3", "did you mean 'command'"});
}

TEST_F(Compare, KeepsFinishedRunsWhenItCannotWrite) {
    // The command lowers perfgap's file size limit in the third block.
    shell.write("third.sh", "echo >>n; [ $(wc -l <n) != 3 ] || prlimit --pid $(cat pid) --fsize=200");
    expect_failure(
        "set -o pipefail; { sh -c 'echo $$ >pid; exec perfgap compare true \"sh third.sh\" -o out' 2>&1; } | cat >&2",
        {"cannot write", "File too large"});
    EXPECT_EQ(metric(run("perfgap report out --format json"), "wall")["n_a"], 2);
}

TEST_F(Compare, KeepsFinishedRunsWhenTheDiskIsFull) {
    if (run("mkdir disk && unshare -rm mount -t tmpfs none disk").exit_code != 0)
        GTEST_SKIP() << "cannot mount a tmpfs";
    const Outcome outcome = run(R"(unshare -rm sh -c 'mount -t tmpfs -o size=128k none disk
        perfgap compare true true --runs 1000 -o disk/out >/dev/null || perfgap report disk/out --format json')");
    EXPECT_THAT(outcome.err, HasSubstr("No space left on device"));
    EXPECT_GE(metric(outcome, "wall")["n_a"], 1);
}

TEST_F(Compare, LosesOnlyTheRunningBlockToASignalAndResumes) {
    shell.write("b.sh", "echo >>n; [ $(wc -l <n) = 3 ] || exit 0; setsid sleep 100 & echo $! $$ >pids; wait");
    for (const auto& [signal, code] : {std::pair("INT", 130), {"TERM", 143}, {"KILL", 137}}) {
        const Outcome stopped = run(fmt::format(R"(
            rm -rf out n pids
            set -m
            perfgap compare true 'sh b.sh' --runs 4 -o out --format json >stopped.json &
            await 'test -s pids'; kill -{} -- -$!; wait $!; echo $?
            await none_left; perfgap report out --format json | jq '.tables.metrics[0].n_a')",
                                                signal));
        EXPECT_EQ(stopped.out, fmt::format("{}\n2\n", code)) << stopped.err;
        if (code != 137) {
            EXPECT_EQ(metric(run("cat stopped.json"), "wall")["n_a"], 2);
        }
        EXPECT_EQ(metric(run("perfgap compare true 'sh b.sh' --runs 4 -o out --format json"), "wall")["n_a"], 4);
        EXPECT_EQ(run("wc -l <n").out, "5\n");
    }
}

TEST_F(Compare, MergesDirectories) {
    const Outcome merged = run(R"(
        for out in one two; do perfgap compare true 'sleep 0.01' --runs 3 -o $out >/dev/null; done
        perfgap report one two --format json)");
    EXPECT_EQ(metric(merged, "wall")["n_a"], 6);
    expect_failure("perfgap report one ./one", {"same runs"});
    expect_failure("perfgap compare true false -o one", {"different experiment"});
}

TEST_F(Compare, KeepsOnlyTheNewestDirectoriesOfItsOwn) {
    const Outcome outcome = run(R"(
        once() { perfgap compare true true --runs 1 "$@" >/dev/null; }
        once; adopted=$(echo state/perfgap/runs/*); once -o "$adopted"
        for _ in $(seq 23); do once; done 2>log
        grep -c '^Deleted .*only the newest 20' log
        test -d "$adopted" && ls state/perfgap/runs | wc -l)");
    EXPECT_EQ(outcome.out, "3\n21\n");
}

TEST_F(Compare, StoresAndShowsNoSecret) {
    shell.write("plan.toml", R"(
        runs = 1
        discard = 0
        env = { PLANNED = "hush-plan" }
        hooks = { setup = "true --password hush-hook" }
        [[variant]]
        command = "INLINE=hush-inline java -Ddb.password=hush-flag -Dextra=6000 -version"
        [[variant]]
        command = "java '-XX:OnError=curl -u me:hush-error' -version"
        options = "-Dapi.token=hush-option"
        env = { OWN = "hush-own" })");
    const Outcome outcome = run(R"(
        export INHERITED=hush-inherited JAVA_TOOL_OPTIONS=-Dtool=hush-tool
        perfgap compare --plan plan.toml -o out --html out.html --limit 0 || echo hush-failed
        perfgap compare true 'A=hush-failing sh -c "env; echo \$A \$INHERITED; exit 1"'
        grep -ral hush- out out.html | sed 's/^/hush- in /')");
    EXPECT_THAT(outcome.out + outcome.err, AllOf(Not(HasSubstr("hush-")), HasSubstr("-Dextra=6000")));
}

TEST_F(Compare, ShowsTheSettingUnderTestAndTellsMaskedSidesApart) {
    const json sides = run(R"(perfgap compare 'MALLOC_ARENA_MAX=2 true --mode quiet-one' \
        'MALLOC_ARENA_MAX=8 true --mode quiet-two' --runs 1 --format json)")
                           .json()["tables"]["variants"];
    EXPECT_EQ(sides[0]["command"], "MALLOC_ARENA_MAX=2 true --mode ***1");
    EXPECT_EQ(sides[1]["command"], "MALLOC_ARENA_MAX=8 true --mode ***2");
}

TEST_F(Compare, EntersARubyInTheSameWayWhereOneSidePreloadsALibrary) {
    const json objects =
        metric(run("perfgap compare 'ruby -e 1' 'LD_PRELOAD=libm.so.6 ruby -e 1' --runs 1 --no-profile --format json"),
               "allocated_objects");
    EXPECT_NEAR(objects["b"].get<double>(), objects["a"].get<double>(), 20);
}

TEST_F(Compare, CountsPagesThatForkedWorkersShareOnce) {
    shell.write("workers.rb", R"(
        def load_data = Array.new(100) { 'x' * (1 << 20) }
        data = load_data if ARGV[0] == 'before'
        reader, writer = IO.pipe
        release, hold = IO.pipe
        4.times { fork { hold.close; data ||= load_data; writer.putc 1; release.read; exit! } }
        reader.read(4)
        sleep 1.5
        hold.close
        Process.waitall)");
    const json peak =
        metric(run("perfgap compare 'ruby workers.rb after' 'ruby workers.rb before' --runs 1 --discard 0 "
                   "--no-profile --format json"),
               "peak_rss");
    EXPECT_NEAR(peak["a"].get<double>() / (1 << 20), 425, 30);
    EXPECT_NEAR(peak["b"].get<double>() / (1 << 20), 125, 30);
}

TEST_F(Compare, RunsAPlanWithHooksHelpersOptionSetsAndPhases) {
    shell.write("plan.toml", R"(
        runs = 5
        option_set = [{ name = "x", options = "-x" }, { name = "y", options = "-y" }]
        variant = [{ name = "old" }, { name = "new" }]
        phase = [{ clients = 1, seconds = 60 }, { clients = 50, seconds = 2, repeats = 2 }]
        helper = [{ name = "db", command = "echo db >>log; echo up {port}; exec sleep 60", ready_log = '^up \d+' }]
        [hooks]
        setup = "echo setup >>log"
        launch_setup = "echo $PERFGAP_VARIANT $PERFGAP_OPTION_SET >>cells"
        teardown = "echo teardown >>log"
        [defaults]
        command = "(echo serve {options} >>served; echo up >server.log; exec sleep 60) & echo $! >pids"
        stop = "kill $(cat pids); rm server.log"
        ready_log = "up"
        ready_file = "server.log"
        [load]
        command = "echo {clients} {seconds} >>loads; test {db.port} -gt 0 && echo rate {clients}"
        throughput_pattern = 'rate (\d+)')");
    const Outcome outcome = run("perfgap compare --plan plan.toml --runs 1 -o out");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(run("cat log; sort cells; sort -u served; head -3 loads").out,
              "setup\ndb\nteardown\nnew x\nnew y\nold x\nold y\nserve -x\nserve -y\n1 60\n50 2\n50 2\n");
    EXPECT_EQ(launches()[0]["metrics"]["throughput"], 50);
}

TEST_F(Compare, MeasuresTheCpuTimeThatALaunchCostsAHelper) {
    shell.write("helper.rb", R"(require 'socket'
        server = TCPServer.new('127.0.0.1', ARGV[0])
        loop do
          client = server.accept
          done = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + client.gets.to_f
          nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < done
          client.close
        end)");
    shell.write("ask", "exec 3<>/dev/tcp/127.0.0.1/$1; echo $2 >&3; cat <&3");
    shell.write("plan.toml", R"(
        helper = [{ name = "db", command = "exec timeout 60 ruby helper.rb {port}" }]
        variant = [{ command = "bash ask {db.port} 0.1" }, { command = "bash ask {db.port} 0.3" }])");
    const json report = run("perfgap compare --plan plan.toml --runs 2 --format json").json();
    const json helper = find_row(report, "metrics", "metric", "db.cpu");
    EXPECT_NEAR(helper["a"], 0.1, 0.05);
    EXPECT_NEAR(helper["b"], 0.3, 0.05);
}

TEST_F(Compare, PinsToTheCpusOfThePlan) {
    const Outcome outcome = run(R"sh(
        cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
        echo "runs = 1
              variant = [{ command = 'nproc >a', cpus = $cpu }, { command = 'true' }]" >plan.toml
        perfgap compare --plan plan.toml >/dev/null && cat a)sh");
    EXPECT_EQ(outcome.out, "1\n") << outcome.err;
}

TEST_F(Compare, NamesAServerThatIsNeverReady) {
    const std::string load = " --load 'wrk -d{seconds}s http://127.0.0.1:{port}/' --ready-timeout 1";
    expect_failure("perfgap compare 'sleep 60 # {port}' 'sleep 60 # {port}'" + load,
                   {"not ready", "never opened port"});
    expect_failure("perfgap compare 'exit 3 # {port}' 'exit 3 # {port}'" + load,
                   {"exited with code 3 before it was ready"});
}

TEST_F(Compare, RefusesAFixedPortThatIsTaken) {
    // The helper takes a free port; the inner comparison then asks for the same one.
    shell.write("plan.toml", R"(
        helper = [{ name = "squatter", command = "java TinyServer {port} 0" }]
        [defaults]
        command = "perfgap compare 'sleep 9' 'sleep 9' --load true --port {squatter.port}"
        [[variant]]
        [[variant]])");
    expect_failure("perfgap compare --plan plan.toml", {"is already in use"});
}

TEST_F(Compare, WarmsUpUntilSettledOrSaysThatItNeverDid) {
    const Outcome outcome = run(R"sh(
        serve() { perfgap compare 'echo up; sleep 60' 'echo up; sleep 60' --ready-log up --runs 1 --side-by-side \
            --throughput-pattern '(\d+)' "$@" >/dev/null; }
        serve --load 'echo 100' -o level
        serve --load 'echo >>n; echo $((1 << $(wc -l <n) / 2)); sleep 0.05' --max-warmup 1 -o climbing)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(launches("level")[0]["load"].size(), 6 + 1);
    EXPECT_THAT(launches("level")[0]["doubts"], Not(Contains("never_settled")));
    EXPECT_THAT(launches("climbing")[0]["doubts"], Contains("never_settled"));
}

TEST_F(Compare, ReadsAbAndHeyAndNoticesErrors) {
    const Outcome outcome = run(R"(
        serve() { perfgap compare 'java TinyServer {port} 1000' 'java TinyServer {port} 1000' $quick --no-profile "$@"; }
        serve -o ab --load 'ab -n 200 -c {clients} http://127.0.0.1:{port}/work' --clients 2 --ready-log '^Serving'
        serve -o hey --load 'hey -n 200 -c 2 http://127.0.0.1:{port}/missing')");
    const json good = launches("ab").at(0), bad = launches("hey").at(0);
    EXPECT_EQ(good["metrics"]["errors"], 0);
    EXPECT_GT(good["metrics"]["cpu_per_op"], 0);
    EXPECT_THAT(good["doubts"], Not(Contains("too_many_errors")));
    EXPECT_EQ(bad["metrics"]["errors"], 200);
    EXPECT_THAT(bad["doubts"], Contains("too_many_errors"));
    EXPECT_THAT(outcome.err, HasSubstr("errors"));
}

TEST_F(Compare, RunsTheTomcatExample) {
    const Outcome outcome = run(fmt::format(R"sh(
        export JDK_A=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")
        export JDK_B=$JDK_A FLAGS_A=-XX:TieredStopAtLevel=1 FLAGS_B=-Xint
        perfgap compare --plan '{}/examples/tomcat/plan.toml' --runs 1 --warmup 3 --duration 2 -o out --format json)sh",
                                            source_dir().string()));
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_GT(metric(outcome, "cpu_per_op")["b"], metric(outcome, "cpu_per_op")["a"]);
    for (const json& launch : launches()) {
        EXPECT_EQ(launch["metrics"]["errors"], 0);
        EXPECT_GT(launch["metrics"]["latency_p99"], 0);
        EXPECT_GT(launch["metrics"]["allocated_per_op"], 1000);
        EXPECT_GT(launch["profiled"]["operations"], 0);
        EXPECT_EQ(launch["jvms"].at(0)["name"], "Shop");
    }
}

}  // namespace
}  // namespace perfgap::test
