#include "os/processes/process_tree.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "os/net.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

constexpr uint64_t mib = 1 << 20;

struct Started : ProcessTree {
    explicit Started(const std::string& command)
        : ProcessTree({.command = command, .environment = inherited_environment()}) {
        start();
    }

    TreeState finish() {
        EXPECT_TRUE(wait_until([this] { return state().ended; }, 60));
        return state();
    }
};

TEST(ProcessTree, GivesTheExitCodeAndAllOutput) {
    Started tree("cat; seq 100000; echo last >&2; exit 3");
    EXPECT_EQ(describe_exit(tree.finish().wait_status), "exited with code 3");
    EXPECT_THAT(tree.output(), testing::EndsWith("99999\n100000\nlast\n"));
}

TEST(ProcessTree, CountsTheTimeOfADaemonisedChild) {
    // The limit ends the loop after one second of CPU time, however busy the machine is.
    Started tree("(setsid sh -c 'ulimit -t 1; while :; do :; done' &) ; exit 0");
    const TreeState state = tree.finish();
    EXPECT_EQ(state.wait_status, 0);
    EXPECT_NEAR(state.cpu, 1, 0.3);
    EXPECT_GT(state.last_exit - state.started, 0.7);
}

TEST(ProcessTree, SumsTheMemoryOfConcurrentProcessesOnly) {
    const std::string hold = "dd if=/dev/zero bs=40M count=1 2>/dev/null | sleep ";
    Started together(hold + "2 & " + hold + "2; wait");
    Started in_turn(hold + "0.5; " + hold + "0.5");
    together.finish();
    in_turn.finish();
    EXPECT_GT(together.usage().peak_rss, 80 * mib);
    EXPECT_THAT(in_turn.usage().peak_rss, testing::AllOf(testing::Gt(40 * mib), testing::Lt(80 * mib)));
}

TEST(ProcessTree, DoesNotCountOurOwnMemory) {
    const std::string ballast(200 * mib, 'x');
    Started tree("true");
    tree.finish();
    EXPECT_LT(tree.usage().peak_rss, ballast.size() / 4);
}

TEST(ProcessTree, EndsEvenDaemonsThatIgnoreSigterm) {
    pid_t daemon = 0;
    {
        Started tree(R"(setsid sh -c 'trap "" TERM; echo $$; exec sleep 100' &)");
        ASSERT_TRUE(wait_until([&] { return tree.output().ends_with('\n'); }, 60));
        daemon = std::stoi(tree.output());
        EXPECT_EQ(kill(daemon, 0), 0);
    }
    EXPECT_NE(kill(daemon, 0), 0);
}

TEST(ProcessTree, LeavesNothingToTheNextTreeOfItsSupervisor) {
    IdleSupervisors idle;
    const auto tree_of = [&](const std::string& command, const Environment& environment = {}) {
        auto tree = std::make_unique<ProcessTree>(
            Invocation{.command = command, .environment = environment, .idle_supervisors = &idle});
        tree->start_and_linger();
        EXPECT_TRUE(wait_until([&] { return tree->state().command_exited; }, 60));
        return tree;
    };
    // More than a socket holds at once.
    Environment large{{"FIRST", "1"}};
    for (int i = 0; i < 5; ++i) large["LARGE" + std::to_string(i)] = std::string(100'000, 'x');
    auto tree = tree_of("echo $FIRST ${#LARGE4}; dd if=/dev/zero of=/dev/null bs=40M count=200 2>&-; exit 3", large);
    const pid_t supervisor = tree->supervisor();
    const Usage first = tree->usage();
    EXPECT_EQ(tree->output(), "1 100000\n");
    EXPECT_GT(first.peak_rss, 40 * mib);

    tree.reset();
    tree = tree_of("echo second $FIRST");
    EXPECT_EQ(tree->supervisor(), supervisor);
    EXPECT_EQ(tree->output(), "second\n");
    EXPECT_EQ(tree->state().wait_status, 0);
    EXPECT_LT(tree->usage().peak_rss, 20 * mib);
    EXPECT_LT(tree->usage().cpu, first.cpu / 2);

    tree.reset();
    tree = tree_of("sleep 100 & echo $!");
    const pid_t daemon = std::stoi(tree->output());
    EXPECT_LT(tree->usage().cpu, first.cpu / 2);
    tree.reset();
    EXPECT_NE(kill(daemon, 0), 0);
    EXPECT_TRUE(idle.empty());

    const pid_t killed = tree_of("true")->supervisor();
    kill(killed, SIGKILL);
    ASSERT_TRUE(wait_until([&] { return !idle.front()->is_idle(); }, 60));
    EXPECT_EQ(tree_of("echo third")->output(), "third\n");
}

TEST(ProcessTree, UsesAShellOnlyWhereItMatters) {
    EXPECT_EQ(shell_for("java -Dextra=6000 -cp a.jar:b.jar App"), Shell::none);
    EXPECT_EQ(shell_for("a || grep 'b|c'"), Shell::plain);
    EXPECT_EQ(shell_for("a | b"), Shell::watching_pipes);
    for (const char* command : {"A=1 app", "a | b", "a 'b c'", "a *.txt", "a $B", "a\nb", "a ~/b", "a # b"}) {
        EXPECT_NE(shell_for(command), Shell::none) << command;
    }
    ProcessTree builtin({.command = "exit 4", .shell = Shell::none});
    builtin.start();
    ASSERT_TRUE(wait_until([&] { return builtin.state().ended; }, 60));
    EXPECT_EQ(WEXITSTATUS(builtin.state().wait_status), 4);
}

TEST(Net, FindsUrls) {
    const auto url = find_url("wrk -d1s http://me:pw@[::1]:8080?a=b");
    ASSERT_TRUE(url);
    EXPECT_TRUE(url->is_loopback());
    EXPECT_EQ(url->port, 8080);
    EXPECT_EQ(url->path, "/?a=b");
    EXPECT_FALSE(find_url("jmeter -n -t plan.jmx"));
}

}  // namespace
}  // namespace perfgap::os
