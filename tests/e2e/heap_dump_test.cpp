#include <gmock/gmock.h>
#include <unistd.h>

#include "hoarder.h"
#include "support/shell.h"

namespace perfgap::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(HeapDump, IsCompletePrivateAndNeverOverwrites) {
    const Shell shell;
    const Outcome outcome = shell.run(with_hoarder + R"sh(
        start java Hoarder healthy
        mkdir out
        umask 0
        perfgap heap dump $pid --all -o out/all.hprof
        perfgap heap dump $pid -o 'out/live one.hprof.gz'
        gzip -t 'out/live one.hprof.gz'
        echo precious >out/old
        perfgap heap dump $pid -o out/old || echo "refused: $? $(cat out/old)"
        perfgap heap dump $pid -o out/old --force || echo "no dump: $? $(cat out/old)"
        cp 'out/live one.hprof.gz' out/old
        perfgap heap dump $pid -o out/old --force
        perfgap heap dump $pid -o missing/x.hprof || echo "no folder: $?"
        perfgap heap dump $pid -o out/late.hprof --timeout 1ms --via "$PWD/missing" || echo "no staging: $?"
        head -c 12 out/old; echo
        ls -A out | tr '\n' ,; stat -c %a out/* | tr '\n' ,)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out,
              "refused: 1 precious\nno dump: 2 precious\nno folder: 1\nno staging: 1\nJAVA PROFILE\n"
              "all.hprof,live one.hprof.gz,old,600,600,600,");
    EXPECT_THAT(outcome.err, HasSubstr("out/old exists"));
    EXPECT_EQ(read_file(shell / "jvm.log"), "ready\n");
}

TEST(HeapDump, SignalsOnlyAJvmThatExpectsIt) {
    const Shell shell;
    const Outcome outcome = shell.run(with_hoarder + R"sh(
        refused() { ! perfgap heap dump "$1" --timeout 1s -o x.hprof && kill -0 $pid && test "$(cat jvm.log)" = ready; }
        start bash -c 'echo ready; exec sleep 60'
        refused $pid
        echo -XX:+DisableAttachMechanism >options
        start java @options Hoarder healthy
        refused $pid
        start java -XX:-UsePerfData -XX:+DisableAttachMechanism Hoarder healthy
        refused $pid
        refused "$(ls /proc/$pid/task | grep -vx $pid | head -1)"
        start java -XX:-UsePerfData -Xrs Hoarder healthy
        perfgap heap dump $pid -o xrs.hprof
        rm /tmp/.java_pid$pid
        refused $pid
        touch /tmp/.java_pid$pid
        refused $pid
        rm /tmp/.java_pid$pid
        kill -STOP $pid
        until grep -q stopped /proc/$pid/status; do sleep 0.05; done
        refused $pid
        refused 99999999
        env --default-signal java Hoarder healthy >early.log &
        until grep -qx java /proc/$!/comm; do :; done
        perfgap heap dump $! -o early.hprof
        ls ./*.hprof*)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "./early.hprof\n./xrs.hprof\n");
    for (const char* cause : {"is not a HotSpot JVM", "DisableAttachMechanism", "is a thread", "runs with -Xrs",
                              "is not a socket", "is stopped", "there is no process"}) {
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
    EXPECT_THAT(read_file(shell / "early.log"), Not(HasSubstr("thread dump")));
}

TEST(HeapDump, ReachesAnotherUserAndAContainer) {
    const Shell shell;
    if (geteuid() != 0 || shell.run("unshare --mount --pid --fork true").exit_code != 0)
        GTEST_SKIP() << "needs root and namespaces";
    const Outcome outcome = shell.run(with_hoarder + R"sh(
        chmod 755 .
        mkdir -m 755 classes
        mkdir -m 700 closed
        mkdir -m 777 open hidden
        install -m 644 "$CLASSPATH"/Hoarder* classes
        start setpriv --reuid 65534 --regid 65534 --clear-groups java -XX:-UsePerfData -cp classes Hoarder healthy
        perfgap heap dump $pid -o closed/user.hprof
        perfgap heap dump $pid -o open/user.hprof
        kill $pid
        start unshare --mount --pid --fork --mount-proc --kill-child sh -c \
            'mount -t tmpfs none hidden && exec java -XX:-UsePerfData -cp classes Hoarder healthy'
        jvm=$(cat /proc/$pid/task/$pid/children)
        perfgap heap dump $jvm -o hidden/container.hprof || true
        kill $jvm
        stat -c '%n %u %a' {closed,open,hidden}/*
        find . -name '.perfgap-*'
        head -qc 4 {closed,open,hidden}/*)sh");
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err << read_file(shell / "jvm.log");
    EXPECT_EQ(outcome.out,
              "closed/user.hprof 0 600\nopen/user.hprof 0 600\nhidden/container.hprof 0 600\nJAVAJAVAJAVA");
}

}  // namespace
}  // namespace perfgap::test
