// A program behaves as it does alone, whatever the way in which the agents get into it.

#include <gmock/gmock.h>

#include "e2e/runtimes.h"

namespace perfgap::injection_test {
namespace {

using test::Outcome;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string record_all =
    "perfgap record -e cpu,alloc,live,lock,wall,exception --exceptions-as-made -o out.pgr -- ";

class JvmInjection : public test::OnEachJdk {
protected:
    Outcome succeed(const std::string& script) const {
        const Outcome outcome = shell.run("set -e -o pipefail\n" + script);
        EXPECT_EQ(outcome.exit_code, 0) << script << '\n' << outcome.out << outcome.err;
        return outcome;
    }

    // Archives take classes only from jars.
    std::string program_in_jar() const {
        succeed("(cd $CLASSPATH; jar cf $OLDPWD/app.jar Events*.class)");
        return " -cp app.jar Events parks";
    }

    void expect_lock_wait_recorded() const {
        const auto top = succeed("perfgap top out.pgr -e lock --format json --limit 0").json();
        EXPECT_GT(test::find_row(top, "rows", "name", "Events.acquire")["total_seconds"], 0);
    }

    void expect_writes_and_uses(const std::string& to_write, const std::string& to_use) const {
        const std::string program = program_in_jar();
        succeed(record_all + java + ' ' + to_write + program);
        expect_lock_wait_recorded();
        const Outcome used =
            succeed(record_all + java + " -Xlog:class+load " + to_use + program + " | grep ' Events '");
        EXPECT_THAT(used.out, HasSubstr("source: shared objects file"));
        expect_lock_wait_recorded();
    }
};
INSTANTIATE_TEST_SUITE_P(Each, JvmInjection, test::each_jdk(), test::jdk_name);

TEST_P(JvmInjection, WritesAndUsesAClassArchive) {
    expect_writes_and_uses("-XX:ArchiveClassesAtExit=app.jsa", "-Xshare:on -XX:SharedArchiveFile=app.jsa");
}

TEST_P(JvmInjection, KeepsItsOwnClassArchive) {
    if (release < 19) GTEST_SKIP() << "needs JDK 19";
    const std::string options = "-XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=app.jsa";
    expect_writes_and_uses(options, options);
}

TEST_P(JvmInjection, WritesAndUsesAnAotCache) {
    if (release < 25) GTEST_SKIP() << "needs JDK 25";
    expect_writes_and_uses("-XX:AOTCacheOutput=app.aot", "-XX:AOTMode=on -XX:AOTCache=app.aot");
}

TEST_P(JvmInjection, FindsTheOrderToWriteAnArchiveWhereverItIs) {
    shell.write("order", "-XX:ArchiveClassesAtExit=app.jsa\n");
    for (const std::string start : {"$java @order", "$java -XX:VMOptionsFile=order", "JDK_JAVA_OPTIONS=@order $java",
                                    "JAVA_TOOL_OPTIONS=\"$JAVA_TOOL_OPTIONS $(cat order)\" $java"}) {
        shell.write("start", "java=" + java + '\n' + start + " -version");
        EXPECT_THAT(succeed("perfgap record -o out.pgr -- sh start").err, HasSubstr("Recorded 1 JVM")) << start;
    }
}

TEST_P(JvmInjection, PrintsWhatItDoesAlone) {
    shell.write("version", java + " -version 2>&1");
    for (const std::string environment : {"", "JAVA_TOOL_OPTIONS=-Dmine=1 "}) {
        const Outcome recorded = succeed(environment + "perfgap record -o 'a b.pgr' -- sh version");
        EXPECT_EQ(recorded.out, succeed(environment + "sh version").out);
        EXPECT_THAT(recorded.err, HasSubstr("Recorded 1 JVM"));
    }
}

TEST_P(JvmInjection, ReachesTheJvmsThatAJvmStarts) {
    for (const std::string option : {"", "-XX:ArchiveClassesAtExit=app.jsa"}) {
        const std::string parent = java + " -cp parent.jar " + option + " Parent " + java + " -version";
        EXPECT_THAT(succeed("jar cf parent.jar -C $CLASSPATH Parent.class; perfgap record -o out.pgr -- " + parent).err,
                    testing::AllOf(HasSubstr("Recorded 2 JVMs"), Not(HasSubstr("Picked up"))));
    }
}

TEST(Injection, LeavesOptionsAloneThatJdk8WouldDropIfTheyGrew) {
    const test::Shell shell;
    const std::string options = "-Dlong=" + std::string(1000, 'x');
    const Outcome outcome = shell.run("JAVA_TOOL_OPTIONS=" + options +
                                      " perfgap record -o out.pgr -- sh -c 'echo $JAVA_TOOL_OPTIONS; java -version'");
    EXPECT_EQ(outcome.out, options + '\n');
    EXPECT_THAT(outcome.err, HasSubstr("Recorded 1 JVM"));
}

TEST(Injection, KeepsTheUsersPreloadsAndWorksWithoutItsOwn) {
    const test::Shell shell;
    const Outcome outcome = shell.run(
        "LD_PRELOAD=libz.so.1 perfgap record -o out.pgr -- sh -c 'echo $LD_PRELOAD; LD_PRELOAD= java -version'");
    EXPECT_THAT(outcome.out, StartsWith("libz.so.1:"));
    EXPECT_THAT(outcome.err, HasSubstr("Recorded 1 JVM"));
}

TEST(Injection, LetsAProgramWithAddressSanitizerRun) {
    const test::Shell shell;
    shell.write("empty.cpp", "int main() {}");
    if (shell.run("g++ -fsanitize=address empty.cpp && ./a.out").exit_code != 0) GTEST_SKIP() << "no AddressSanitizer";
    const Outcome outcome = shell.run("perfgap record -o out.pgr -- sh -c './a.out && java -version'");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
}

}  // namespace
}  // namespace perfgap::injection_test
