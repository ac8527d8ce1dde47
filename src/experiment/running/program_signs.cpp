#include "experiment/running/program_signs.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "os/processes/supervisor.h"

namespace perfgap::experiment {

std::vector<std::string> failure_signs(std::string_view output, const std::vector<profile::Process>& processes) {
    static const std::array<RE2, 2> uncaught{
        {{R"((?m)Exception in thread "[^"\n]*" ([A-Za-z_][\w.$]*)(?::|\r?$))", RE2::Latin1},
         {R"((?m)^[^\s:]+:\d+:in [`'][^\n]*': [^\n]*\(([A-Z]\w*(?:::\w+)*)\)\r?$)", RE2::Latin1}}};
    struct Sign {
        RE2 pattern;
        const char* meaning;
    };
    static const std::array<Sign, 5> others{
        {{{R"((?m)^[^\s:]*sh: (line )?(\d+: )?[^\n]*: (command )?not found\r?$)", RE2::Latin1},
          "a command that was not found"},
         {{R"((?m)^Error: (Could not (find or load main class|create the Java)|Unable to access jarfile))",
           RE2::Latin1},
          "a JVM that did not start"},
         {{R"(# A fatal error has been detected|: \[BUG\] |Segmentation fault|\(core dumped\))", RE2::Latin1},
          "a crash"},
         {{R"(<failure>|<forked VM failed with exit code)", RE2::Latin1}, "an error in a JMH benchmark"},
         {{RE2::QuoteMeta(os::failed_pipe_notice), RE2::Latin1}, "an error inside a pipe"}}};
    constexpr size_t most_classes = 20;

    std::set<std::string> classes;
    for (const profile::Process& process : processes) classes.insert(process.uncaught.begin(), process.uncaught.end());
    const re2::StringPiece text(output.data(), output.size());
    std::string name;
    for (const RE2& pattern : uncaught) {
        for (re2::StringPiece rest = text;
             classes.size() < most_classes && RE2::FindAndConsume(&rest, pattern, &name);) {
            classes.insert(name);
        }
    }
    std::vector<std::string> signs;
    signs.reserve(classes.size());
    for (const std::string& thrown : classes) signs.push_back("an uncaught " + thrown);
    for (const Sign& sign : others) {
        if (RE2::PartialMatch(text, sign.pattern)) signs.emplace_back(sign.meaning);
    }
    return signs;
}

bool reports_a_rate(std::string_view output, const std::vector<profile::Process>& processes) {
    // "12 ops/s", "ops/s 12", "3 ns/op", "7 requests per second", "Throughput: 5"; but not the path "/data/s/x".
    static const RE2 rate(
        R"((?im)(^|[\s(\[:=,"])[\w.,]*[\w]\s?(/|[ _]per[ _])(s|[mun]s|secs?|seconds?|min|minute|op|iter(ation)?)([^\w/.-]|\.\s|\.?$))"
        R"(|\b(throughput|[iqrtf]ps|iops|ops ?per ?sec\w*)\b\W{0,4}\d|\d[kM]?\s*([iqrtf]ps|iops)\b)",
        RE2::Latin1);
    // A build tool's downloads are no part of the work.
    static const RE2 download(R"((?m)^.*Download(ed|ing)\b.*$)", RE2::Latin1);
    const auto is_harness = [](const profile::Process& process) {
        return process.name.starts_with("org.openjdk.jmh.") ||
               std::ranges::any_of(process.code_paths,
                                   [](const auto& path) { return path.ends_with("/benchmark/ips.rb"); });
    };
    if (std::ranges::any_of(processes, is_harness)) return true;
    std::string text(output);
    RE2::GlobalReplace(&text, download, "");
    return RE2::PartialMatch(text, rate);
}

}  // namespace perfgap::experiment
