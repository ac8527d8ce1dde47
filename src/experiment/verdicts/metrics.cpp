#include "experiment/verdicts/metrics.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace perfgap::experiment {
namespace {

struct Known {
    std::string_view name, label;
    Unit unit;
    bool measures_speed = false;
    bool more_is_better = false;
};

constexpr auto known_metrics = std::to_array<Known>({
    {"throughput", "throughput", Unit::per_second, true, true},
    {"wall", "wall time", Unit::seconds, true},
    {"latency", "mean latency", Unit::seconds, true},
    {"latency_p99", "99th percentile latency", Unit::seconds, true},
    {"time_to_ready", "time to ready", Unit::seconds, true},
    {"cpu", "CPU time", Unit::seconds},
    {"cpu_per_op", "CPU per request", Unit::seconds},
    {"errors", "errors", Unit::number},
    {"peak_rss", "peak memory", Unit::bytes},
    {"live_heap", "live heap", Unit::bytes},
    {"allocated", "allocation", Unit::bytes},
    {"allocated_per_op", "allocation per request", Unit::bytes},
    {"allocated_objects", "allocated objects", Unit::number},
    {"allocated_objects_per_op", "allocated objects per request", Unit::number},
    {"gc_time", "GC time", Unit::seconds},
    {"gc_time_per_op", "GC time per request", Unit::seconds},
    {"gc_pause_max", "longest pause", Unit::seconds},
    {"collections", "collections", Unit::number},
    {"compile_cpu", "compiler CPU time", Unit::seconds},
    {"compilations", "compilations", Unit::number},
    {"context_switches", "context switches", Unit::number},
    {"ipc", "instructions per cycle", Unit::number, false, true},
    {"memory_stall_pct", "percent of cycles that wait for memory", Unit::number},
});

// "p99LatencyMs" has the words p99, latency and ms. A slash is the word "per".
std::vector<std::string> words_of_name(std::string name) {
    static const RE2 hump(R"(([a-z\d])([A-Z][a-z]))"), word(R"(([a-z][a-z\d]*|%))");
    RE2::GlobalReplace(&name, hump, R"(\1 \2)");
    RE2::GlobalReplace(&name, "/", " per ");
    RE2::GlobalReplace(&name, "[\u00b5\u03bc]", "u");
    name = to_lower(name);
    std::vector<std::string> words;
    std::string found;
    for (re2::StringPiece rest(name); RE2::FindAndConsume(&rest, word, &found);) words.push_back(found);
    return words;
}

MetricTraits traits_by_words(const std::string& name) {
    static const RE2 time_unit(
        R"([num]?s|[num]?secs?|(milli|micro|nano)?seconds?|millis|micros|nanos|minutes?|hours?)");
    static const RE2 period(R"(min|h|hr|day)");
    static const RE2 time(R"((wall|cpu|run|real|user|sys|response|exec)?times?|wall(clock)?|elapsed|durations?|)"
                          R"(latency|latencies|lat|rtt|took|p\d\d+)");
    static const RE2 overhead(R"(gc|pauses?|compil\w*|jit|cpu(time)?|user(time)?|sys(tem|time)?|sd|std(dev)?)");
    static const RE2 failure(R"(errors?|errs?|fail\w*|timeouts?|drop\w*)");
    static const RE2 cost(R"(miss\w*|faults?|alloc\w*|pauses?|gc|cpu|cycles|instructions|switches|wait\w*|delay|)"
                          R"(overhead|cost|loss|retries|rss|heap|mem(ory)?|footprint|collections|stalls?|startup)");
    static const RE2 size(R"([kmg]i?b|bytes?|size)");
    static const RE2 gain(
        R"(throughput|thrpt|tput|bandwidth|speed(up)?|score|[iqrtf]ps|[imk]?ops(ec)?|[rt]pm|[kmg]bps|)"
        R"((ops|req)per(sec(ond)?|s))");
    const std::vector<std::string> words = words_of_name(name);
    const auto per = std::ranges::find(words, "per");
    const auto has = [&](const RE2& pattern) {
        return std::any_of(words.begin(), per, [&](const std::string& word) { return RE2::FullMatch(word, pattern); });
    };
    const bool is_quotient = per != words.end() && per + 1 != words.end();
    const bool is_per_time = is_quotient && (RE2::FullMatch(per[1], time_unit) || RE2::FullMatch(per[1], period));
    // In "ops_s" and "req_sec" the unit is that of a rate, as it is in "throughput (s)".
    static const RE2 work(R"(ops|reqs?|requests|items|rows|msgs|txn?s?|throughput)");
    const bool is_time = has(time) || (has(time_unit) && !has(work));
    const bool is_unwanted = is_time || has(failure) || has(cost);
    const bool is_wanted = is_per_time ? !is_unwanted || has(gain) : has(gain) || (has(time_unit) && !is_time);

    MetricTraits traits{.label = name, .higher_is_better = is_wanted && !is_unwanted, .counts_failures = has(failure)};
    traits.measures_speed = traits.higher_is_better || (is_time && !has(overhead) && !has(failure));
    if (is_wanted && is_unwanted) traits.direction = Direction::contradictory;
    if (!is_wanted && !is_unwanted && !has(size)) traits.direction = Direction::assumed;
    return traits;
}

}  // namespace

MetricTraits traits_of(std::string_view metric) {
    const auto* known = std::ranges::find(known_metrics, to_lower(metric), &Known::name);
    MetricTraits traits = known == known_metrics.end() ? traits_by_words(std::string(metric))
                                                       : MetricTraits{std::string(known->label), known->unit,
                                                                      known->more_is_better, known->measures_speed};
    static const RE2 of_helper(R"((.+)\.(cpu|cpu_per_op))");
    if (std::string helper, own; RE2::FullMatch(std::string(metric), of_helper, &helper, &own)) {
        traits = traits_of(own);
        traits.label += " of " + helper;
        return traits;
    }
    traits.rank = static_cast<int>(known - known_metrics.begin());
    traits.counts_failures = traits.counts_failures || to_lower(metric) == "errors";
    return traits;
}

}  // namespace perfgap::experiment
