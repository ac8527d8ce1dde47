// Runs of other code are never reused or pooled.

#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ChangedCode : public testing::Test {
protected:
    // The comparison is resumed while nothing has changed, and starts afresh after `change`.
    void expect_noticed(const std::string& commands, const std::string& change, const std::string& reason) const {
        const std::string compare = "perfgap compare " + commands + " --runs 1 --discard 0 --no-profile -o \"$runs\"";
        const std::string start = "set -e; runs=$PWD/runs; PATH=$PWD/bin:$PATH; ";
        const Outcome unchanged = shell.run(start + "rm -rf runs; " + compare + " >/dev/null 2>&1; " + compare);
        EXPECT_THAT(unchanged.err, HasSubstr("Resuming")) << commands;
        const Outcome changed = shell.run(start + change + "; " + compare + "; perfgap report $runs/earlier-1");
        EXPECT_EQ(changed.exit_code, 0) << changed.err;
        EXPECT_THAT(changed.err, testing::AllOf(Not(HasSubstr("Resuming")), HasSubstr(reason))) << commands;
    }

    void compile(const std::string& folder, int number) const {
        shell.write("App.java",
                    "class App { public static void main(String[] a) { int n = " + std::to_string(number) + "; } }");
        ASSERT_EQ(shell.run("javac -d " + folder + " App.java").exit_code, 0);
    }

    Shell shell;
};

TEST_F(ChangedCode, IsNoticedInScriptsInputsProgramsAndVariables) {
    shell.run(R"(mkdir lib bin other; echo '. "$(dirname "$0")/inner.sh"' >lib/outer.sh; echo 'echo $SIZE' >lib/inner.sh
        echo 1 >data.txt; cp lib/* other; ln -s /bin/true bin/tool; ln -s ../lib other/lib)");
    expect_noticed("true 'sh lib/outer.sh'", "echo : >>lib/inner.sh", "lib/inner.sh has changed");
    expect_noticed("true 'sh lib/outer.sh'", "export SIZE=2", "$SIZE has been set");
    expect_noticed("true 'cat data.txt >>log.txt'", "echo 2 >data.txt", "data.txt has changed");
    expect_noticed("true tool", "ln -sf /bin/echo bin/tool", "is now /usr/bin/echo");
    expect_noticed("true 'sh lib/outer.sh'", "cd other", "made in the folder");
}

TEST_F(ChangedCode, IsNoticedInClassesJarsAndRubyFiles) {
    compile("one", 1);
    compile("two", 2);
    shell.run(
        "cp -r one classes; jar cfe app.jar App -C one .; echo 'require_relative \"part\"' >main.rb; echo >part.rb");
    expect_noticed("true 'java -cp classes App'", "cp two/App.class classes", "classes/App.class has changed");
    expect_noticed("true 'java -jar app.jar'", "jar cfe app.jar App -C two .", "app.jar has changed");
    expect_noticed("true 'ruby main.rb'", "echo 1 >part.rb", "part.rb has changed");
    expect_noticed("true 'make -s -f /dev/null App.java'", "echo >>part.rb", "part.rb has changed");
}

TEST_F(ChangedCode, IsNotSeenInAJarThatWasBuiltAgainOrInWhatTheCommandsWrite) {
    compile("one", 1);
    const Outcome outcome = shell.run(R"(set -e
        pack() { touch -d $1 one/App.class; jar cfe app.jar App -C one .; }
        compare() { perfgap compare 'echo $$ >made.sh; cat made.sh' 'java -jar app.jar' --discard 0 --no-profile "$@"; }
        touch made.sh; pack 2020-01-01; compare -o runs --runs 2; pack 2021-01-01; compare -o runs --runs 3)");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("Resuming after 2 blocks"));
}

TEST_F(ChangedCode, EndsAnExperimentThatIsRunning) {
    shell.write("b.sh", "true\n");
    const Outcome outcome = shell.run(R"(perfgap compare true 'sh b.sh' --format json \
        --launch-teardown 'echo >>n; [ $(wc -l <n) != 5 ] || echo : >>b.sh')");
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("b.sh changed while it was being measured"));
    EXPECT_EQ(find_row(outcome.json(), "metrics", "metric", "wall")["n_b"], 2);
}

TEST_F(ChangedCode, IsNotMergedAndPassesNoGate) {
    shell.run(R"(for machine in one two three; do mkdir $machine; echo : >$machine/b.sh; done; echo : >>three/b.sh
        for machine in one two three; do (cd $machine; perfgap compare true 'sh b.sh' --runs 3 -o runs); done)");
    const std::string gate = " --fail-if-worse 100000% --confidence 0.6";
    EXPECT_EQ(shell.run("perfgap report one/runs two/runs" + gate).exit_code, 0);
    EXPECT_THAT(shell.run("perfgap report one/runs three/runs").err, HasSubstr("different code: b.sh is not the same"));
    const Outcome stale = shell.run("echo : >>one/b.sh; perfgap report one/runs" + gate);
    EXPECT_EQ(stale.exit_code, 4);
    EXPECT_THAT(stale.out, HasSubstr("b.sh has changed since"));
}

}  // namespace
}  // namespace perfgap::test
