#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "profile/load.h"
#include "support/shell.h"

namespace perfgap {
namespace {

using nlohmann::json;
using test::find_row;
using test::Shell;
using testing::HasSubstr;
using testing::Not;

// Each compilation is waited for, so that none is under way at the exit.
constexpr std::string_view logging_java =
    "java -Xbatch -XX:+PrintCompilation -XX:+UnlockDiagnosticVMOptions -XX:+PrintInlining";

const std::string compilation_line = "^ *[0-9]+ .* [1-4] {7}[^ ].*bytes\\)$";

json jit_report(const Shell& shell, const std::string& arguments) {
    return shell.run("perfgap jit --format json " + arguments).json();
}

// Leaves RUN.pgr, RUN.out and RUN.xlog for each of the runs.
void launch_jitted(const Shell& shell, const std::string& runs, const std::string& flags) {
    const test::Outcome outcome = shell.run(fmt::format(
        "for run in {0}; do perfgap record --interval 1ms -o $run.pgr -- {1} {2} "
        "-Xlog:jit+compilation=debug,jit+inlining=debug:file=$run.xlog:uptime,tid Jitted 200 > $run.out || exit; done",
        runs, logging_java, flags));
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
}

int64_t lines_matching(const Shell& shell, const std::string& pattern, const std::string& file) {
    return std::stol(shell.run(fmt::format("grep -cE '{}' {}", pattern, file)).out);
}

TEST(Jit, AgreesWithTheJvmsOwnLog) {
    const Shell shell;
    launch_jitted(shell, "a1", "");
    for (const std::string file : {"a1.pgr", "a1.out", "a1.xlog", "- < <(gzip -c a1.out)", "a1.out a1.pgr a1.xlog"}) {
        const json report = jit_report(shell, file);
        const json& summary = report["summary"];
        EXPECT_EQ(summary["runs"], 1) << file;
        EXPECT_EQ(summary["compilations"], lines_matching(shell, compilation_line, "a1.out")) << file;
        EXPECT_EQ(summary["osr"], lines_matching(shell, " % .*bytes\\)$", "a1.out")) << file;
        EXPECT_EQ(summary["deoptimisations"], lines_matching(shell, " [14] {7}.*made not entrant", "a1.out")) << file;
        for (const json& tier : report["tables"]["tiers"]) {
            const std::string pattern = fmt::format(" {} {{7}}[^ ].*bytes\\)$", tier["tier"].get<int>());
            EXPECT_EQ(tier["compilations"], lines_matching(shell, pattern, "a1.out")) << file;
            EXPECT_EQ(tier["code_bytes"].is_null(), file.find(".pgr") == std::string::npos) << file;
        }
        EXPECT_EQ(find_row(report, "recompiled", "name", "Jitted.surprise")["deoptimisations"], 1) << file;
    }
    const json recorded = jit_report(shell, "a1.pgr")["summary"];
    EXPECT_EQ(recorded["compilations"], recorded["jvm_compilations"]);
    EXPECT_THAT(shell.run("perfgap jit a1.out --html page.html && cat page.html").out, HasSubstr("tier 4 (C2)"));
}

// Where the agent would read the code cache itself, -XX:-UsePerfData has it take the JVM's events instead.
TEST(Jit, FindsTheSameCodeWithAndWithoutTheJvmsEventsThoughItsClassesAreUnloadedAtOnce) {
    const Shell shell;
    shell.write("Brief.java", R"(public class Brief extends ClassLoader {
        public static class Work implements Runnable {
            int sum;
            public void run() { sum += 7; }
        }
        static void runOnce(byte[] bytes) throws Exception {
            Runnable work = (Runnable) new Brief().defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            Runnable hidden = () -> work.run();
            for (int i = 0; i < 1000; i++) hidden.run();
        }
        public static void main(String[] args) throws Exception {
            byte[] bytes = java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("Brief$Work.class"));
            for (int i = 0; i < 30; i++) {
                runOnce(bytes);
                System.gc();
            }
        }
    })");
    ASSERT_EQ(shell.run("javac Brief.java").exit_code, 0);
    const auto code_with = [&](const std::string& flag) {
        const test::Outcome outcome = shell.run(
            "perfgap record -o r.pgr -- java -cp . -Xbatch -XX:TieredStopAtLevel=1 -XX:-Inline "
            "'-XX:CompileCommand=compileonly,Brief$*::run' " +
            flag + " Brief");
        EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
        const profile::Profile recorded = profile::load_profile(shell / "r.pgr");
        std::multiset<std::string> pieces;
        for (const profile::CodeRange& code : recorded.code) {
            const std::string name(recorded.names[code.symbol]);
            if (code.tier == 0 || !name.starts_with("Brief")) continue;
            pieces.insert(
                fmt::format("{}{} {}", name.substr(0, name.find('/')), recorded.names[code.signature], code.size));
        }
        return pieces;
    };
    const auto pieces = code_with("");
    EXPECT_THAT(pieces, testing::Contains(testing::StartsWith("Brief$Work.run()V ")).Times(30));
    EXPECT_EQ(pieces, code_with("-XX:-UsePerfData"));
}

TEST(Jit, ShowsWhatACompileCommandDid) {
    const Shell shell;
    launch_jitted(shell, "a1 a2", "");
    launch_jitted(shell, "excluded1 excluded2", "-XX:CompileCommand=exclude,Jitted::mix");
    launch_jitted(shell, "called1", "-XX:CompileCommand=dontinline,Jitted::mix");
    const auto versus = [&](const std::string& side, const std::string& kind) {
        return jit_report(shell, fmt::format("a?.{1} --vs {0}?.{1}", side, kind));
    };
    for (const std::string kind : {"pgr", "out", "xlog", "{pgr,out}"}) {
        const json first = versus("excluded", kind)["tables"]["only_a"].at(0);
        EXPECT_EQ(std::pair(first["name"], first["runs"]), std::pair(json("Jitted.mix"), json(2))) << kind;
    }
    EXPECT_EQ(jit_report(shell, "excluded1.pgr")["tables"]["slow"].at(0)["name"], "Jitted.mix");
    for (const std::string kind : {"out", "xlog", "{pgr,out}"}) {
        const json first = versus("called", kind)["tables"]["inlining"].at(0);
        EXPECT_EQ(json({first["name"], first["caller"], first["inlined_in"], first["reason"]}),
                  json({"Jitted.mix", "Jitted.round", "A", "disallowed by CompileCommand"}))
            << kind;
    }
    EXPECT_EQ(find_row(versus("called", "pgr"), "inlining", "name", "Jitted.mix")["inlined_in"], "A");
}

TEST(Jit, ReadsJfrAndSaysWhatItsThresholdHid) {
    const Shell shell;
    // With nothing else compiled, no compilation precedes the recording.
    const test::Outcome outcome = shell.run(
        fmt::format("java {0} -XX:+PrintCompilation {1}a.jfr,jdk.Compilation#threshold=0ms Jitted 1 > a.out && "
                    "java {0} -XX:CompileCommand=dontinline,Jitted::mix {1}b.jfr Jitted 1",
                    "-Xbatch -XX:CompileCommand=compileonly,Jitted::*",
                    "-XX:StartFlightRecording=jdk.CompilerInlining#enabled=true,filename="));
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    const json whole = jit_report(shell, "a.jfr");
    EXPECT_EQ(whole["summary"]["compilations"], lines_matching(shell, compilation_line, "a.out"));
    EXPECT_GT(whole["tables"]["tiers"].back()["compile_seconds"], 0);
    EXPECT_EQ(find_row(whole, "recompiled", "name", "Jitted.surprise")["reason"], "unstable_if");
    EXPECT_EQ(jit_report(shell, "a.jfr a.out")["summary"]["runs"], 1);
    EXPECT_EQ(find_row(jit_report(shell, "a.jfr --vs b.jfr"), "inlining", "name", "Jitted.mix")["reason"],
              "disallowed by CompileCommand");

    const json hidden = jit_report(shell, "b.jfr");
    EXPECT_EQ(hidden["summary"]["complete"], false);
    EXPECT_TRUE(hidden["summary"]["code_bytes"].is_null());
    EXPECT_THAT(hidden["warnings"].dump(), HasSubstr("threshold hid"));
}

TEST(Jit, CompareListsWhatOnlyOneSideCompiles) {
    const json report = Shell()
                            .run(
                                "perfgap compare --runs 2 --format json 'java Jitted 100' 'java -Dsame Jitted 100' "
                                "'java -XX:CompileCommand=exclude,Jitted::mix Jitted 100'")
                            .json();
    EXPECT_EQ(find_row(report, "only_a", "name", "Jitted.mix")["benchmark"], "C vs A");
    EXPECT_GT(find_row(report, "jit_totals", "measure", "code_bytes")["a"], 0);
}

}  // namespace
}  // namespace perfgap
