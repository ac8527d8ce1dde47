// How a recording ends, and what becomes of the earlier one and of the program.

#include <gmock/gmock.h>

#include <csignal>

#include "e2e/hoarder.h"
#include "profile/load.h"
#include "support/shell.h"

namespace perfgap::recording_end_test {
namespace {

using test::Outcome;
using test::Shell;
using test::with_hoarder;
using testing::HasSubstr;

// `await CONDITION` waits for it. `holds PID` says whether that process has a recording open.
const std::string with_waits = R"sh(
await() { for i in $(seq 1200); do eval "$1" && return; sleep 0.05; done; return 1; }
holds() { ls -l /proc/$1/fd | grep -q '\.pgr'; }
)sh";

TEST(RecordingEnd, OnlyAGoodRunReplacesAndOnlyARecording) {
    const Shell shell;
    const Outcome outcome = shell.run(R"sh(mkdir out; cd out; echo 'puts 1' >app.rb
        perfgap record -o app.rb -- ruby app.rb; echo "program: $? $(cat app.rb)"
        perfgap record -o new.pgr -- jaav; echo "typo: $?"
        perfgap record -o good.pgr -- ruby -e0; cp good.pgr ../before
        for command in jaav true 'ruby -e exit(3)'; do
            perfgap record -o good.pgr -- $command; echo "$command: $?"; cmp good.pgr ../before
        done
        ln -s good.pgr link.pgr
        perfgap record -o link.pgr -- ruby -e 'Process.kill(:TERM, $$); sleep'; echo "stopped: $?"
        cmp -s good.pgr ../before || echo replaced
        ls -F)sh");
    EXPECT_EQ(outcome.out,
              "program: 2 puts 1\ntypo: 1\njaav: 1\ntrue: 1\nruby -e exit(3): 3\nstopped: 143\nreplaced\n"
              "app.rb\ngood.pgr\ngood.pgr.failed\nlink.pgr@\n")
        << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("the new one is good.pgr.failed"));
    EXPECT_EQ(profile::load_profile(shell / "out/good.pgr.failed").processes.size(), 1);
}

// HotSpot would wait for it.
TEST(RecordingEnd, TheAgentsThreadLeavesAJvmThatExits) {
    const Shell shell;
    shell.write("Exits.java", R"(class Exits {
        public static void main(String[] args) throws Exception {
            while (Thread.getAllStackTraces().keySet().stream().noneMatch(t -> t.getName().equals("perfgap")))
                Thread.sleep(20);
            System.exit(0);
        }
    })");
    const Outcome outcome = shell.run("perfgap record -o r.pgr -- java -Xlog:os+thread Exits.java");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("JavaThread detaching"));
}

TEST(RecordingEnd, AJvmThatOutlivesTheCommandRunsOnUnrecorded) {
    const Shell shell;
    const Outcome outcome = shell.run(with_waits + R"sh(set -e; export -f await
        perfgap record -e cpu,alloc,live -o out.pgr -- bash -c 'java Steady 600 >log 2>&1 & echo $! >pid
                                                                await "grep -qs ready log"'
        jvm=$(cat pid); trap 'kill $jvm' EXIT
        holds $jvm || echo closed
        perfgap record --pid $jvm --duration 0.2s -o again.pgr; grep -c perfgap: log || true)sh");
    EXPECT_EQ(outcome.out, "closed\n0\n") << outcome.err;
    EXPECT_TRUE(profile::load_profile(shell / "out.pgr").processes.at(0).ended_cleanly);
}

TEST(RecordingEnd, ARubyDaemonAndItsLaterChildrenRunOnUnrecorded) {
    const Shell shell;
    shell.write("daemon.rb", R"(Process.daemon(true, true)
File.write('started', '')
600.times { File.exist?('go') ? break : sleep(0.1) && Array.new(10_000) { Object.new } }
Process.wait(fork { puts 'fork' })
system('ruby', '-e', 'puts :child')
puts 'done'
)");
    // The second time, an earlier recording has the name.
    const Outcome outcome = shell.run(with_waits + R"sh(set -e; export -f await
        for time in 1 2; do
            rm -f go started
            perfgap record -e cpu,alloc,live -o out.pgr -- bash -c 'ruby daemon.rb >log 2>&1; await "test -e started"'
            cp out.pgr at-the-end; touch go; await 'grep -q done log'
            cmp out.pgr at-the-end; cat log
        done)sh");
    EXPECT_EQ(outcome.out, "fork\nchild\ndone\nfork\nchild\ndone\n") << outcome.err;
    const profile::Profile recorded = profile::load_profile(shell / "out.pgr");
    EXPECT_GE(recorded.processes.size(), 2);
    for (const profile::Process& process : recorded.processes) EXPECT_TRUE(process.ended_cleanly);
}

TEST(RecordingEnd, TheAgentStopsWhenRecordIsKilled) {
    const Shell shell;
    const Outcome outcome = shell.run(with_waits + R"sh(set -e
        perfgap record -o out.pgr -- ruby -e 'File.write("pid", $$); sleep 120' & recorder=$!
        await 'test -s pid'; ruby=$(cat pid); trap 'kill $ruby' EXIT
        holds $ruby; kill -KILL $recorder; await '! holds $ruby'; kill -0 $ruby)sh");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_TRUE(profile::load_profile(shell / "out.pgr").processes.at(0).ended_cleanly);
}

TEST(RecordingEnd, AFileSizeLimitStopsTheAgentAndNotTheProgram) {
    const Shell shell;
    shell.write("app.rb", R"(def recorded? = Dir['/proc/self/fd/*'].any? { File.identical?(_1, 'out.pgr') }
Array.new(1000) { Object.new } while recorded?
puts 'survived'
$stdout.flush
File.write('own', 'x' * 10_000)
)");
    // The agent's complaint meets the limit too. The program's own write still gets its signal.
    for (const std::string errors : {"2>/dev/null", "2>>full"}) {
        const Outcome outcome = shell.run(
            "rm -f out.pgr; truncate -s 8k full; ulimit -c 0 -f 1; perfgap record -o "
            "out.pgr -- ruby app.rb " +
            errors);
        EXPECT_EQ(outcome.out, "survived\n") << errors;
        EXPECT_EQ(outcome.exit_code, 128 + SIGXFSZ) << errors;
    }
}

TEST(RecordingEnd, AnAttachedAgentThatCannotWriteFailsTheCommand) {
    const Outcome outcome = Shell().run(with_hoarder + R"sh(start java Hoarder healthy
        perfgap record --pid $pid --duration 0.2s -o good.pgr; cp good.pgr before
        prlimit --pid $pid --fsize=1024
        perfgap record --pid $pid --duration 100s -o good.pgr || echo "exit $?"
        cmp good.pgr before; kill -0 $pid)sh");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "exit 1\n");
    EXPECT_THAT(outcome.err, HasSubstr("see ulimit -f"));
}

TEST(RecordingEnd, AFullDiskAndATmpWithoutExecutionAreNamed) {
    const Shell shell;
    if (shell.run("mkdir small; unshare -m mount -t tmpfs none small").exit_code != 0) GTEST_SKIP() << "needs root";
    const Outcome outcome = shell.run(with_hoarder + R"sh(start java Hoarder healthy
        unshare -m sh -c "mount -t tmpfs -o size=4k none small
            perfgap record --pid $pid --duration 100s -o small/out.pgr" || echo "full: $?"
        library=$(dirname "$(command -v perfgap)")/../lib
        start unshare -m sh -c "cd $CLASSPATH; mount -t tmpfs none $library; mount -t tmpfs -o noexec none /tmp
            cp Hoarder*.class /tmp; cd /tmp; exec java -cp . Hoarder healthy"
        perfgap record --pid $pid -o out.pgr || echo "noexec: $?")sh");
    EXPECT_EQ(outcome.out, "full: 1\nnoexec: 1\n") << outcome.err;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("No space left"), HasSubstr("mounted noexec")));
}

TEST(FirstAttach, SeveralAtOncePrintNothingInTheJvm) {
    const Outcome outcome = Shell().run(with_hoarder + R"sh(for launch in $(seq 10); do
            start java Hoarder healthy
            tools=; for i in 1 2 3 4; do perfgap heap dump $pid -o $i --via /missing 2>>errors & tools="$tools $!"; done
            wait $tools || true
            kill $pid; wait $pid || true; grep -v '^ready$' jvm.log || true
        done
        grep -c 'cannot open /missing' errors)sh");
    EXPECT_EQ(outcome.out, "40\n") << outcome.err;
}

}  // namespace
}  // namespace perfgap::recording_end_test
