#include "base/other_formats.h"

#include <re2/re2.h>

#include <array>

#include "base/error.h"

namespace perfgap {
namespace {

struct OtherFormat {
    const char *pattern, *name, *advice;
};

constexpr auto other_formats = std::to_array<OtherFormat>({
    {R"(\APERFGAP\x1a)", "a perfgap recording", "read it with `perfgap top` or `perfgap diff`"},
    {R"(\AFLR\x00)", "a JFR recording", "read it with `perfgap top` or `perfgap diff`"},
    {R"(\AJAVA PROFILE |\A..portable heap dump|\A\{"type":"ROOT")", "a heap dump", "read it with `perfgap heap`"},
    {R"(\A(PERFILE2|2ELIFREP))", "perf's own data", "give the output of `perf script` to `perfgap top`"},
    {R"(^(\[[^\]\n]*\])*\[gc(,\w+)* *\]|\[(Full )?GC (pause )?\([\w .]+\) |<verbosegc )", "a GC log",
     "for the collector's time, use `perfgap compare`, or record with `perfgap record` or JFR"},
    {R"(^RUN\t\S+\t|\A\x00\x00\x00\x00.\d+\.\d+\.\d+)", "Gatling's simulation log",
     "put the totals of Gatling's report in a table with one row for each run, or give its console's totals to "
     "`compare` "
     "with --throughput-pattern"},
    {R"(\A.{0,8}Result\x01|\A\{"attack":)", "Vegeta's log of requests",
     "put the totals of `vegeta report` in a table with one row for each run"},
    {R"(^Percentage served.Time in ms)", "ab's table of percentiles", "give what ab prints, or the file from its -g"},
    {R"(^"?Timestamp"?."?User Count|^Method.Name.Error.Occurrences)", "Locust's history or its list of failures",
     "give the file whose name ends in _stats.csv"},
    {R"(^ *Value +Percentile +TotalCount|^#\[Histogram log format)", "a histogram of HdrHistogram",
     "give the load generator's own summary"},
    {R"(^Full thread dump |^0SECTION +TITLE)", "a thread dump",
     "sample the threads with `perfgap record -e wall --pid`"},
    {R"(^ *num +#instances +#bytes)", "a class histogram of jcmd", "take a dump with `perfgap heap dump`"},
    {R"(^# A fatal error has been detected)", "the report of a JVM's crash", "it holds no measurements"},
    {R"((?i)\A\s*<(!doctype (html|svg)|html|svg)|\A<\?xml[^>]*>\s*<(!doctype svg|svg))", "a web page or a picture",
     "give the data that it was made from, such as JFR or collapsed stacks"},
    {R"(\A# callgrind format|^events: \w)", "a callgrind profile",
     "have the profiler write collapsed stacks, pprof or speedscope's format"},
    {R"(\A\s*\{\s*"nodes"\s*:|"traceEvents"\s*:)", "a profile of Chrome",
     "open it in speedscope and export it from there"},
    {R"(\AnBpRoFiLeR)", "a snapshot of VisualVM", "record with JFR or `perfgap record` instead"},
    {R"(\APK\x03\x04.{26}\[Content_Types\]|\A\xD0\xCF\x11\xE0)", "a spreadsheet or another office document",
     "save it as CSV"},
    {R"(\A(7z\xBC\xAF|Rar!\x1A|\x04\x22\x4D\x18))", "packed with 7-Zip, RAR or LZ4",
     "unpack it first; zip, tar, gzip, zstd, xz and bzip2 are read as they are"},
});

}  // namespace

void refuse_by_name(std::string_view content, const std::string& name) {
    content = content.substr(0, 16 << 10);
    const re2::StringPiece start(content.data(), content.size());
    // One pattern is compiled sooner than twenty, and most files are none of these.
    static const RE2 any = [] {
        std::string all = "(?ms)";
        for (const OtherFormat& format : other_formats) all += fmt::format("(?:{})|", format.pattern);
        all.pop_back();
        return RE2(all, RE2::Latin1);
    }();
    if (!RE2::PartialMatch(start, any)) return;
    for (const OtherFormat& format : other_formats) {
        if (RE2::PartialMatch(start, RE2(std::string("(?ms)") + format.pattern, RE2::Latin1))) {
            throw Error("{} is {}, which this command does not read; {}", name, format.name, format.advice);
        }
    }
}

}  // namespace perfgap
