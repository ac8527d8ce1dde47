// A gate passes only on evidence. No test here depends on how long a command takes: the limits are far out.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Gate : public testing::Test {
protected:
    // `lenient` rules out a loss whatever the machine does, so that only an obstacle can keep a gate from passing.
    Outcome expect_exit(const std::string& script, int exit_code, const std::string& words = "") const {
        Outcome outcome = shell.run(
            "lenient='--fail-if-worse 100000% --confidence 0.6 --runs 3 --no-profile --discard 0'\n" + script);
        EXPECT_EQ(outcome.exit_code, exit_code) << script << '\n' << outcome.out << outcome.err;
        EXPECT_THAT(outcome.out + outcome.err, HasSubstr(words)) << script;
        if (exit_code != 0) {
            EXPECT_THAT(outcome.out, Not(HasSubstr("Gate passed"))) << script;
        }
        return outcome;
    }

    void expect_tables(const std::string& a, const std::string& b, const std::string& options, int exit_code,
                       const std::string& words) const {
        shell.write("a", a);
        shell.write("b", b);
        expect_exit("perfgap stats a b " + options, exit_code, words);
    }

    void write_wrk(const std::string& name, int requests, int errors) const {
        shell.write(name, fmt::format("  Thread Stats\n    Latency 1.{0}ms\n  {0} requests in 10.00s, 5MB read\n"
                                      "  Non-2xx or 3xx responses: {1}\nRequests/sec: {2:.2f}\n",
                                      requests, errors, requests / 10.0));
    }

    Shell shell;
};

TEST_F(Gate, PassesPlainCommandsAndPipesThatWork) {
    expect_exit("perfgap compare 'yes | head -1' 'echo /data/s/x 1 s | cat' $lenient", 0, "Gate passed");
}

TEST_F(Gate, DoesNotTrustTheWallTimeOfWhatReportsARate) {
    for (const char* line : {"ops/s 1200", "B.parse thrpt 5 12.3 ops/ms", "  sum  1.2k (2.1%) i/s -",
                             "Requests per second: 7", "12.5 ns/op", "Throughput: 90"}) {
        shell.write("rate", line);
        expect_exit("perfgap compare 'cat rate' 'cat rate' $lenient", 4, "reports a rate");
    }
    expect_exit("perfgap compare 'cat rate' 'cat rate' $lenient --metric wall -o named", 0);
    expect_exit("perfgap report named --fail-if-worse 100000%", 0);
    shell.write("rate", "Downloaded from central: a.pom (2 kB at 9 kB/s)");
    expect_exit("perfgap compare 'cat rate' 'cat rate' $lenient", 0);
}

TEST_F(Gate, TakesAThreadThatDiedForAFailedRun) {
    shell.write("Worker.java", R"(class Worker { public static void main(String[] words) {
        new Thread(() -> { if (words.length > 0) throw new IllegalStateException(); }).start(); } })");
    shell.write("worker.rb", "thread = Thread.new { raise KeyError if ARGV[0] }; Thread.pass while thread.alive?");
    ASSERT_EQ(shell.run("javac Worker.java").exit_code, 0);
    expect_exit("perfgap compare 'java -cp . Worker' 'java -cp . Worker 1'", 1,
                "B failed with an uncaught java.lang.IllegalStateException");
    expect_exit("perfgap compare 'ruby worker.rb 1' 'ruby worker.rb'", 1, "A failed with an uncaught KeyError");
    expect_exit("perfgap compare 'ruby worker.rb 1' 'ruby worker.rb 1' $lenient", 4, "both sides ran into");
}

TEST_F(Gate, TakesAnErrorInAPipeOrAScriptForAFailedRun) {
    expect_exit("perfgap compare 'true | cat' 'false | cat' $lenient", 1, "B failed with an error inside a pipe");
    expect_exit("perfgap compare true '(exit 9) 2>/dev/null | cat; true' $lenient", 1, "inside a pipe");
    shell.write("b.sh", "no-such-program\ntrue");
    expect_exit("perfgap compare true 'sh b.sh' $lenient", 1, "a command that was not found");
}

TEST_F(Gate, RemembersALaunchThatFailed) {
    shell.write("b.sh", "echo >>n; [ $(wc -l <n) != 3 ]");
    const std::string compare = "perfgap compare true 'sh b.sh' $lenient -o runs";
    expect_exit(compare, 1, "Gate undecided: a launch of B failed");
    expect_exit("perfgap report runs --fail-if-worse 100000%", 4);
    expect_exit(compare, 4, "a launch of B failed");
    expect_exit("perfgap compare true true $lenient --teardown false", 1, "stopped early");
}

TEST_F(Gate, GivesNoVerdictOnAServerThatOftenFails) {
    const Outcome outcome = expect_exit(R"sh(
        perfgap compare 'echo 0 >errors; echo up; sleep 60' \
            'echo >>n; echo $(($(wc -l <n) == 2 ? 900 : 0)) >errors; echo up; sleep 60' --ready-log up --runs 4 \
            --warmup 0 --duration 1 --load 'echo rate 1000.25 errors $(cat errors)' \
            --throughput-pattern 'rate (\S+)' --errors-pattern 'errors (\d+)')sh",
                                        1, "failed in 1 of 4 launches of B");
    EXPECT_THAT(outcome.out, testing::StartsWith("No verdict"));
}

TEST_F(Gate, DoesNotPassRequestsThatFailed) {
    for (int i = 1; i <= 3; ++i) {
        write_wrk(fmt::format("good{}", i), 10'000 + i, i - 1);
        write_wrk(fmt::format("same{}", i), 10'003 + i, 1);
        write_wrk(fmt::format("flaky{}", i), 10'003 + i, 50);
        write_wrk(fmt::format("broken{}", i), 80'000 + i, 80'000 + i);
    }
    expect_exit("perfgap stats good? --vs same? --fail-if-worse 3%", 0);
    expect_exit("perfgap stats good? --vs flaky? --fail-if-worse 3%", 4, "0.50% of the requests in flaky1 failed");
    EXPECT_THAT(expect_exit("perfgap stats good? --vs broken? --fail-if-worse 3%", 1, "100%").out,
                Not(HasSubstr("faster")));
}

TEST_F(Gate, DoesNotPassWhatIsMissingOrFailed) {
    const std::string gate = "--fail-if-worse 5%", parse = "benchmark,time\nparse,10.00\nparse,10.01\nparse,10.02\n";
    expect_tables(parse + "render,5\n", parse, gate, 4, "render (time) is missing from B");
    expect_tables(parse, parse + "render,5\n", gate, 0, "only in B");
    expect_tables(parse, parse + "parse,n/a\n", gate, 4, "1 launches of B have no value");
    expect_tables(R"({"results": [{"command": "a", "times": [1, 1.001, 1.002]}]})",
                  R"({"results": [{"command": "b", "times": [1, 1.001, 1.002, 9], "exit_codes": [0, 0, 0, 1]}]})", gate,
                  1, "1 of 4 runs of B failed");
    const std::string go = "BenchmarkX 10 500.1 ns/op\nBenchmarkX 10 500.4 ns/op\n";
    expect_tables(go, go + "--- FAIL: BenchmarkY\n", gate, 1, "a benchmark in b failed");
    const auto jmh = [](int forks) {
        return fmt::format(R"([{{"benchmark": "B.m", "mode": "avgt", "forks": {}, "primaryMetric":
            {{"score": 1, "scoreUnit": "s/op", "rawData": [[1], [1.001]]}}}}])",
                           forks);
    };
    expect_tables(jmh(2), jmh(5), gate, 1, "only 2 of the 5 forks");
}

TEST_F(Gate, IsOnTheColumnThatMeasuresTheWork) {
    const std::string gate = "--fail-if-worse 5%";
    expect_tables("threads,size,millis\n4,1000,100\n4,1000,101\n4,1000,102\n",
                  "threads,size,millis\n4,1000,200\n4,1000,201\n4,1000,202\n", gate, 3, "millis 201 against 101");
    const std::string two_times = "setup_ms,work_ms\n50.0,100\n50.1,101\n50.2,102\n";
    expect_tables(two_times, "setup_ms,work_ms\n50.0,200\n50.1,201\n50.2,202\n", gate, 4, "work_ms is over 5.0% worse");
    expect_tables("x,y\n1,2\n1,2\n", "x,y\n1,9\n1,9\n", gate, 2, "--metric");
    expect_tables("hits\n100\n101\n102\n", "hits\n50\n51\n52\n", gate, 4, "which way is better");
    expect_exit("perfgap stats a b --fail-if-worse 5% --higher-is-better hits", 3);
    expect_tables("latency_score\n1\n2\n", "latency_score\n3\n4\n", "", 2, "either way");
}

TEST_F(Gate, NeverCallsTheSameWhatItFails) {
    expect_tables("time\n100.00\n100.01\n100.02\n", "time\n100.70\n100.71\n100.72\n", "--fail-if-worse 0.5%", 3,
                  "0.70% slower");
}

TEST_F(Gate, AllowsForRoundingAndCountsAFileOnce) {
    const auto log = [](const char* score) {
        std::string text = "# Benchmark mode: Average time, time/op\n# Benchmark: x.B.m\n";
        for (int fork = 1; fork <= 3; ++fork)
            text += fmt::format("# Fork: {} of 3\nIteration   1: {} ms/op\n", fork, score);
        return text;
    };
    expect_tables(log("0.001"), log("0.002"), "--fail-if-worse 5%", 4, "(0% to +400%)");
    expect_tables(log("0.001"), log("0.001"), "--fail-if-worse 5%", 4, "too few digits");
    write_wrk("a", 10'001, 0);
    write_wrk("b", 10'900, 0);
    expect_exit("cp b copy; perfgap stats a a ./a --vs b copy --fail-if-worse 5%", 4, "1 run each");
}

}  // namespace
}  // namespace perfgap::test
