// What the agents tell of a process even when they take no samples: the code that it used, and how its threads died.

#include <gmock/gmock.h>

#include "e2e/runtimes.h"
#include "profile/load.h"

namespace perfgap::process_facts_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

profile::Process only_process(const test::Shell& shell, const std::string& script) {
    const test::Outcome outcome = test::run_with_idle_agents(shell, script);
    const profile::Profile recorded = profile::load_processes(shell / "idle.pgr");
    EXPECT_EQ(recorded.processes.size(), 1) << script << '\n' << outcome.err;
    return recorded.processes.at(0);
}

class JvmFacts : public test::OnEachJdk {};
INSTANTIATE_TEST_SUITE_P(Each, JvmFacts, test::each_jdk(), test::jdk_name);

TEST_P(JvmFacts, NameThePathsAndWhatOtherClassLoadersUsedAndClosed) {
    const test::Outcome prepared = shell.run(R"(set -e
        mkdir main 'plug in' unused booted; cp $CLASSPATH/Plugins.class main; cp $CLASSPATH/Plugins?Plugin.class 'plug in'
        jar cf closed.jar -C 'plug in' .; ln -s main current)");
    ASSERT_EQ(prepared.exit_code, 0) << prepared.err;
    const auto paths =
        only_process(shell, java + " -Xbootclasspath/a:booted -cp current:unused:missing Plugins 'plug in' closed.jar")
            .code_paths;
    EXPECT_THAT(paths, UnorderedElementsAre(EndsWith("/libjvm.so"), shell / "current", shell / "main", shell / "unused",
                                            shell / "booted", shell / "plug in", shell / "closed.jar"));
}

TEST_P(JvmFacts, NameASourceFileButNotTheWorkingFolder) {
    shell.write("Script.java", "class Script { public static void main(String[] arguments) {} }");
    EXPECT_THAT(only_process(shell, "env -u CLASSPATH " + java + " Script.java").code_paths,
                UnorderedElementsAre(EndsWith("/libjvm.so"), shell / "Script.java"));
}

TEST_P(JvmFacts, NameExceptionsThatNoHandlerTook) {
    for (const std::string option : {"-Xcheck:jni", "-Xint"}) {
        EXPECT_THAT(only_process(shell, java + ' ' + option + " Uncaught unhandled >out").uncaught,
                    ElementsAre("java.lang.IllegalStateException", "Uncaught$Traceless"));
        EXPECT_EQ(read_file(shell / "out"), "");
    }
    EXPECT_THAT(only_process(shell, java + " Uncaught handled").uncaught, IsEmpty());
}

class RubyFacts : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, RubyFacts, test::each_ruby(), test::ruby_name);

TEST_P(RubyFacts, NameWhatWasRequiredLoadedOrEvaluatedUntilASignalCame) {
    const test::Shell shell;
    for (const char* name : {"early.rb", "library.rb", "tool", "config.ru", "unused.rb", "data.txt"})
        shell.write(name, "");
    shell.write("main.rb", R"(
        require 'zlib'
        require_relative 'library'
        load './tool'
        eval File.read('config.ru')
        File.read('data.txt')
        Process.kill(:TERM, $$)
        sleep)");
    const profile::Process process = only_process(shell, GetParam() + " -r./early main.rb");
    EXPECT_THAT(process.code_paths, IsSupersetOf({shell / "main.rb", shell / "early.rb", shell / "library.rb",
                                                  shell / "tool", shell / "config.ru"}));
    for (const char* part : {"/bin/ruby", "/zlib.so", "/rubygems.rb"})
        EXPECT_THAT(process.code_paths, Contains(HasSubstr(part)));
    for (const char* part : {"unused.rb", "data.txt", "/ruby/perfgap"})
        EXPECT_THAT(process.code_paths, Not(Contains(HasSubstr(part))));
    EXPECT_THAT(process.uncaught, IsEmpty());
}

TEST_P(RubyFacts, NameExceptionsThatTheProgramDidNotTake) {
    const test::Shell shell;
    const auto uncaught = [&](const std::string& program) {
        shell.write("main.rb", "def finish(thread) = (Thread.pass while thread.alive?)\n" + program);
        return only_process(shell, GetParam() + " main.rb 2>/dev/null").uncaught;
    };
    EXPECT_THAT(uncaught("raise IOError"), ElementsAre("IOError"));
    EXPECT_THAT(uncaught("Thread.new { raise IndexError }.join rescue nil"), ElementsAre("IndexError"));
    EXPECT_THAT(uncaught("finish Thread.new { raise IndexError }; exit!(0)"), ElementsAre("IndexError"));
    EXPECT_THAT(uncaught(R"(
        Thread.report_on_exception = false
        finish Thread.new { raise RangeError }
        300.times { Thread.new { raise IndexError }.value rescue nil }
        300.times do
          thread = Thread.new { Integer('x') rescue sleep }
          Thread.pass until thread.stop?
          thread.kill.join
        end
        finish Thread.new { exit }
        GC.start
        raise NoMemoryError if ObjectSpace.each_object(Thread).count > 100)"),
                ElementsAre("RangeError"));
}

}  // namespace
}  // namespace perfgap::process_facts_test
