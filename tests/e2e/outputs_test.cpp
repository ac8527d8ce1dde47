// What each command may replace, who can read what it writes, and the cache of indexes.

#include <gmock/gmock.h>

#include "e2e/hoarder.h"
#include "support/shell.h"

namespace perfgap::outputs_test {
namespace {

using test::Outcome;
using testing::ContainsRegex;
using testing::HasSubstr;

class Outputs : public testing::Test {
protected:
    Outputs() { shell.write("stacks.folded", "main;work 3\nmain;rest 1\n"); }

    std::string run(const std::string& script) const {
        const Outcome outcome = shell.run("set -e; " + script);
        EXPECT_EQ(outcome.exit_code, 0) << script << '\n' << outcome.err;
        return outcome.out;
    }
    void take_dump() const {
        run(test::with_hoarder + "start java Hoarder healthy; perfgap heap dump $pid -o d.hprof");
    }
    void expect_refusal(const std::string& arguments, const std::string& file) const {
        const std::string before = read_file(shell / file);
        const Outcome outcome = shell.run("perfgap " + arguments);
        EXPECT_EQ(outcome.exit_code, 2) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr("would overwrite")) << arguments;
        EXPECT_TRUE(read_file(shell / file) == before) << arguments;
    }

    test::Shell shell;
};

TEST_F(Outputs, NoCommandWritesAPageOverAnotherFile) {
    shell.write("index.html", "<!doctype html>\n<title>Somebody's own page</title>\n");
    for (const std::string command : {"compare 'touch ran' 'touch ran'",
                                      "report runs",
                                      "stats a b",
                                      "diff a b",
                                      "top a",
                                      "callers a b",
                                      "flame a",
                                      "leaks a",
                                      "jit a",
                                      "codecache a",
                                      "codecache bench",
                                      "doctor",
                                      "heap summary a",
                                      "heap histogram a",
                                      "heap instances a b",
                                      "heap duplicates a",
                                      "heap show a b",
                                      "heap collections a",
                                      "heap diff a b",
                                      "heap sql a b",
                                      "heap dominators a",
                                      "heap path a b",
                                      "heap threads a",
                                      "heap leaks a",
                                      "heap report a",
                                      "heap cache"}) {
        expect_refusal(command + " --html index.html", "index.html");
    }
    expect_refusal("flame a -o index.html", "index.html");
    expect_refusal("heap report a -o index.html", "index.html");
    run("cp stacks.folded app-1.folded; cp stacks.folded app-2.folded");
    expect_refusal("top --html app-*.folded", "app-1.folded");
    EXPECT_EQ(shell.run("perfgap compare 'touch ran' 'touch ran' --html missing/page.html").exit_code, 1);
    EXPECT_FALSE(std::filesystem::exists(shell / "ran"));
}

TEST_F(Outputs, APageReplacesAPageAndGoesToStreamsAndRunDirectories) {
    EXPECT_EQ(run(R"(perfgap flame stacks.folded -o page >/dev/null; perfgap top stacks.folded --html page >/dev/null
        grep -c '<title>perfgap top' page
        echo earlier >log; perfgap top stacks.folded --html /dev/stdout >>log; head -n 2 log
        mkfifo pipe; perfgap top stacks.folded --html pipe >/dev/null & cmp pipe page; wait
        (ulimit -f 4; perfgap flame stacks.folded -o page 2>&1 || true) | grep -c 'File too large'
        grep -c '<title>perfgap top' page; ls page*)"),
              "1\nearlier\n<!doctype html>\n1\n1\npage\n");
    shell.run("perfgap compare 'sleep 0.01' 'sleep 0.01' --runs 2 --html runs/page.html -o runs");
    EXPECT_TRUE(std::filesystem::exists(shell / "runs/page.html"));
}

TEST_F(Outputs, ConvertReplacesOnlyWhatItCouldHaveWritten) {
    shell.write("script", "sleep 5\nexit 0\n");
    const std::vector<std::string> formats{"pprof", "jfr", "collapsed", "speedscope"};
    for (const std::string& format : formats)
        run(fmt::format("for i in 1 2; do perfgap convert stacks.folded --as {0} -o {0}; done", format));
    for (const std::string& format : formats) {
        expect_refusal("convert stacks.folded -o script --as " + format, "script");
        expect_refusal(fmt::format("convert {0} --as {0} -o ./{0}", format), format);
        for (const std::string& other : formats) {
            if (other != format)
                expect_refusal(fmt::format("convert stacks.folded --as {} -o {}", format, other), other);
        }
    }
    expect_refusal("convert - -o stacks.folded <stacks.folded", "stacks.folded");
    run("java -XX:StartFlightRecording=filename=jvm.jfr Sampled 0");
    expect_refusal("convert stacks.folded -o jvm.jfr", "jvm.jfr");
}

TEST_F(Outputs, PagesOfADumpArePrivate) {
    take_dump();
    for (const std::string command : {"duplicates d.hprof", "instances d.hprof String", "leaks d.hprof --values",
                                      "threads d.hprof", "sql d.hprof 'SELECT 1'", "report d.hprof"}) {
        EXPECT_EQ(
            run("umask 0; rm -f page new; perfgap flame stacks.folded -o page >/dev/null; for name in page new; do "
                "perfgap heap " +
                command + " --html $name >/dev/null; done; stat -c %a page new"),
            "600\n600\n")
            << command;
    }
}

TEST_F(Outputs, TheCacheDropsWhatWasUnusedTheLongestAndSaysSo) {
    take_dump();
    run("for name in a b c; do cp d.hprof $name; done; for name in a b a; do perfgap heap summary $name; done");
    const int64_t two = shell.run("perfgap heap cache --format json").json()["summary"]["bytes"];
    const Outcome third = shell.run(fmt::format("PERFGAP_CACHE_LIMIT={} perfgap heap summary c", two + 1000));
    EXPECT_THAT(third.err, ContainsRegex("Removed the index of [^ ]*/b .*at most"));
    const std::string list = "perfgap heap cache --format csv | tail -n +2 | cut -d, -f1 | xargs -n1 basename";
    EXPECT_EQ(run(list), "a\nc\n");
    EXPECT_EQ(run("PERFGAP_CACHE_LIMIT=1 perfgap heap diff a b >/dev/null; " + list), "a\nb\n");
}

TEST_F(Outputs, ADumpNeedsNeitherAFileNorAWritableCache) {
    take_dump();
    const std::string summary = run("perfgap heap summary d.hprof"), histogram = run("perfgap heap histogram d.hprof");
    EXPECT_EQ(run("perfgap heap summary - <d.hprof"), summary);
    EXPECT_EQ(run("cat d.hprof | perfgap heap summary -"), summary);
    EXPECT_EQ(run("perfgap heap summary <(gzip -1 <d.hprof)"), summary);
    EXPECT_EQ(run("cat d.hprof | perfgap heap histogram -"), histogram);
    EXPECT_EQ(run("ls cache/perfgap/heap | wc -l"), "1\n");
    EXPECT_THAT(shell.run("yes | perfgap heap summary -").err, HasSubstr("standard input is not a heap dump"));

    const std::string no_cache = "export XDG_CACHE_HOME=$PWD/d.hprof TMPDIR=$PWD/";
    EXPECT_EQ(run(no_cache + "d.hprof; perfgap heap histogram d.hprof"), histogram);
    EXPECT_EQ(run(no_cache + "spare; perfgap heap summary d.hprof; find spare/* -perm /077"), summary);
    EXPECT_EQ(run("rm d.hprof; TMPDIR=$PWD/spare perfgap heap cache >/dev/null; ls spare/*"), "");
}

}  // namespace
}  // namespace perfgap::outputs_test
