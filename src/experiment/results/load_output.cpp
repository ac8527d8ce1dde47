#include "experiment/results/load_output.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/k6.h"
#include "experiment/results/output_patterns.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

// From the `opening` before the last `rate`. Errors are printed only if there are any, so an earlier run's must not
// show.
std::string last_run(const std::string& output, const char* opening, const char* rate) {
    const size_t start = output.rfind(opening, output.rfind(rate));
    return start == std::string::npos ? output : output.substr(start);
}

std::optional<LoadResult> read_wrk(const std::string& output) {
    const std::string text = last_run(output, "Thread Stats", "Requests/sec:");
    const auto answered = last_number(text, R"(^\s*(\d+) requests in )");
    const auto throughput = last_number(text, R"(^\s*Requests/sec:\s*([\d.]+))");
    if (!answered || !throughput) return std::nullopt;
    // wrk2 may add percentiles that leave out how long a request was held back.
    const std::string corrected = text.substr(0, text.find("Uncorrected Latency"));
    // A time-out is an answer that came late, so it is among the requests already.
    double unanswered = 0;
    for (const char* kind : {"connect", "read", "write"}) {
        unanswered += last_number(text, fmt::format(R"(Socket errors:.*{} (\d+))", kind)).value_or(0);
    }
    return LoadResult{.throughput = *throughput,
                      .operations = *answered + unanswered,
                      .errors = unanswered + last_number(text, R"(Socket errors:.*timeout (\d+))").value_or(0) +
                                last_number(text, R"(Non-2xx or 3xx responses: (\d+))").value_or(0),
                      .latency = last_duration(text, R"(^\s*Latency\s+(\d+\.\d+(?:[um]?s|m|h)))"),
                      .latency_p99 = last_duration(corrected, R"(^\s*99(?:\.0+)?%\s+(\d+\.\d+(?:[um]?s|m|h)))")};
}

std::optional<LoadResult> read_ab(const std::string& output) {
    const std::string text = last_run(output, "Complete requests:", "Requests per second:");
    const auto throughput = last_number(text, R"(^Requests per second:\s*([\d.]+) \[#/sec\])");
    if (!throughput) return std::nullopt;
    const auto count = [&](const std::string& label) { return last_number(text, label + R"(:\s*(\d+))").value_or(0); };
    // ab calls it a failure when a page's length varies, as that of any dynamic page does.
    return LoadResult{
        .throughput = *throughput,
        .operations = count("^Complete requests"),
        .errors = count("^Failed requests") - count(", Length") + count("^Non-2xx responses") + count("^Write errors"),
        .latency = last_duration(text, R"(^Time per request:\s*(\d+\.\d+) \[ms\] \(mean\))", "ms"),
        .latency_p99 = last_duration(text, R"(^\s*99%\s+([1-9]\d*)\s*$)", "ms")};
}

// oha began as a copy of hey. Its unit now suits the slowest request.
std::optional<LoadResult> read_hey_or_oha(const std::string& output) {
    const std::string text = last_run(output, "Total:", "Requests/sec:");
    const std::string time = R"((\d+\.\d+ +(?:[nuµm]s|sec(?:ond)?s?|min)\b))";
    const auto throughput = last_number(text, R"(^\s*Requests/sec:\s*([\d.]+))");
    const auto seconds = last_duration(text, R"(^\s*Total:\s*)" + time);
    if (!throughput || !seconds) return std::nullopt;
    const size_t errors_at = std::min(text.rfind("Error distribution:"), text.size());
    // What was under way when oha's time ran out has not failed.
    const double unanswered =
        sum_of(text.substr(errors_at), R"(^\s*\[(\d+)\])") - sum_of(text, R"(^\s*\[(\d+)\] aborted due to deadline)");
    const double listed = sum_of(text, R"(^\s*\[\d+\]\s+(\d+) responses)");
    const double refused = sum_of(text, R"(^\s*\[[45]\d\d\]\s+(\d+) responses)");
    // hey keeps only so many answers, but for its average it divides the time of all by the number that it kept.
    constexpr double most_kept = 1e6;
    const double answered = listed != most_kept ? listed : std::max(listed, *throughput * *seconds - unanswered);
    auto latency = last_duration(text, R"(^\s*Average:\s*)" + time);
    if (latency && listed == most_kept) *latency *= most_kept / answered;
    return LoadResult{.throughput = *throughput,
                      .operations = answered + unanswered,
                      .errors = unanswered + (listed > 0 ? std::round(refused * answered / listed) : 0),
                      .latency = latency,
                      .latency_p99 = last_duration(text, R"(^\s*99(?:\.0+)?%+ in )" + time)};
}

std::optional<LoadResult> read_oha_json(const nlohmann::json& report) {
    if (!report.contains("statusCodeDistribution")) return std::nullopt;
    LoadResult result{.throughput = report.at("summary").at("requestsPerSec"), .operations = 0, .errors = 0};
    for (const auto& [status, count] : report["statusCodeDistribution"].items()) {
        *result.operations += count.get<double>();
        *result.errors += status >= "400" ? count.get<double>() : 0;
    }
    for (const auto& [error, count] : report.at("errorDistribution").items()) {
        const double failed = error == "aborted due to deadline" ? 0 : count.get<double>();
        *result.operations += failed;
        *result.errors += failed;
    }
    // Without any answer they are null.
    if (const auto& mean = report["summary"].at("average"); mean.is_number()) result.latency = mean.get<double>();
    if (const auto& p99 = report.at("latencyPercentiles").at("p99"); p99.is_number())
        result.latency_p99 = p99.get<double>();
    return result;
}

// What a generator printed as JSON, perhaps after other lines.
std::optional<LoadResult> read_printed_json(const std::string& text) {
    const size_t begin = text.starts_with('{') ? 0 : text.rfind("\n{"), end = text.rfind('}');
    if (begin >= end || end == std::string::npos) return std::nullopt;
    try {
        return read_load_json(parse_json(std::string_view(text).substr(begin, end - begin + 1), "the load's output"));
    } catch (const nlohmann::json::exception&) {
        return std::nullopt;
    }
}

// It prints its table every few seconds, and the last is that of the whole run.
std::optional<LoadResult> read_locust(const std::string& text) {
    static const RE2 total(R"((\d+)\s+(\d+)\([\d.]+%\)[\s|]+(\d+)(?:[\s|]+\d+){3}[\s|]+([\d.]+)\s+[\d.]+\s*)");
    const auto totals = all_matches(text, R"(^\s*Aggregated\s+(\d+\s+\d+\(.*))");
    double operations = 0, errors = 0, milliseconds = 0, throughput = 0;
    if (totals.empty() || !RE2::FullMatch(totals.back(), total, &operations, &errors, &milliseconds, &throughput))
        return std::nullopt;
    LoadResult result{throughput, operations, errors};
    if (milliseconds > 0) result.latency = milliseconds / 1000;
    if (!all_matches(text, R"(50% +66% +75% +80% +90% +95% +98% +(99%))").empty())
        result.latency_p99 = last_duration(text, R"(^\s*Aggregated(?: +\d+){7} +(\d+) )", "ms");
    return result;
}

std::optional<LoadResult> read_jmeter(const std::string& text) {
    // The lines with `=` are running totals; those with `+` cover one interval.
    static const RE2 total(R"( =\s+(\d+) in\s+\S+ =\s+([\d.,]+)/s Avg:\s+(\d+) .*Err:\s+(\d+))");
    std::optional<LoadResult> result;
    double operations = 0, milliseconds = 0, errors = 0;
    std::string rate;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, total, &operations, &rate, &milliseconds, &errors);) {
        result = {.throughput = csv::parse_ungrouped(rate), .operations = operations, .errors = errors};
        if (milliseconds > 0) result->latency = milliseconds / 1000;
    }
    return result;
}

std::optional<double> by_pattern(const std::string& text, const std::string& pattern, bool is_latency) {
    const auto matches = pattern.empty() ? std::vector<std::string>{} : all_matches(text, pattern);
    if (matches.empty()) return std::nullopt;
    std::string value(trim(matches.back()));
    // "1,234" could be either of two numbers. "1,234.5" and "1,234,567" cannot.
    if (RE2::FullMatch(value, R"(\d{1,3}(,\d{3})+(\.\d+|,\d{3}))")) std::erase(value, ',');
    if (const auto number = parse_number(value); number && *number >= 0) return is_latency ? *number / 1000 : *number;
    RE2::Replace(&value, "[\u00b5\u03bc]", "u");
    if (is_latency && RE2::FullMatch(value, R"(\d+(\.\d+)? *[num]?s)")) return parse_seconds(value);
    throw Error("the pattern '{}' matched '{:.40}' in the load's output, which is not a number like 1234.5", pattern,
                value);
}

}  // namespace

std::optional<LoadResult> read_load_output(const std::string& original, const LoadPatterns& patterns) {
    std::string text;
    for (const std::string_view line : split_lines(original)) text.append(line).push_back('\n');
    static const RE2 colour(R"(\x1b\[[\d;]*[a-zA-Z])", RE2::Latin1);
    static const RE2 fixed_blank(R"(\xC2\xA0)", RE2::Latin1);
    RE2::GlobalReplace(&text, colour, "");
    RE2::GlobalReplace(&text, fixed_blank, " ");
    std::optional<LoadResult> result;
    for (const auto read :
         {read_wrk, read_ab, read_hey_or_oha, read_jmeter, read_k6_text, read_locust, read_printed_json}) {
        if (!result) result = read(text);
    }
    if (!patterns.throughput.empty()) {
        const auto throughput = by_pattern(text, patterns.throughput, false);
        if (!throughput) return std::nullopt;
        result = {.throughput = *throughput};
    }
    if (!result) return std::nullopt;
    const auto take = [&](std::optional<double>& value, const std::string& pattern, bool is_latency) {
        if (!pattern.empty()) value = by_pattern(text, pattern, is_latency);
    };
    take(result->operations, patterns.operations, false);
    take(result->errors, patterns.errors, false);
    take(result->latency, patterns.latency, true);
    take(result->latency_p99, patterns.latency_p99, true);
    if (!patterns.errors.empty()) result->errors = result->errors.value_or(0);
    return result;
}

std::optional<LoadResult> read_load_json(const nlohmann::json& report) {
    const auto of_k6 = read_k6_summary(report);
    return of_k6 ? of_k6 : read_oha_json(report);
}

bool read_load_summary(std::string_view text, const std::string& file, Measurements& into) {
    // A summary comes last, and what comes before it may be huge.
    constexpr size_t searched = 4 << 20;
    text.remove_prefix(text.size() - std::min(text.size(), searched));
    const auto result = read_load_output(std::string(text));
    if (!result) return false;
    const auto repeats = [&](const char* label) { return text.find(label) != text.rfind(label); };
    if (repeats("Requests/sec:") || repeats("Requests per second:") || repeats("http_reqs..")) {
        into.warnings.push_back(file + " holds several runs; the last counts, and the others are taken for warm-up");
    }
    add_load_result(*result, file, into);
    return true;
}

std::string checked_pattern(std::string pattern, int groups) {
    // Java and Ruby name a group in a way that older versions of RE2 refuse.
    static const RE2 named_group(R"((^|[^\\])\(\?<(\w+)>)");
    RE2::GlobalReplace(&pattern, named_group, R"(\1(?P<\2>)");
    const RE2 compiled(pattern, RE2::Quiet);
    if (!compiled.ok()) throw UsageError("'{}' is not a pattern: {}", pattern, compiled.error());
    if (compiled.NumberOfCapturingGroups() < groups) {
        throw UsageError("the pattern '{}' needs a group for the number, as in 'ops/s: ([0-9.]+)'", pattern);
    }
    return pattern;
}

bool log_matches(const std::string& text, const std::string& pattern) {
    return RE2::PartialMatch(text, "(?m)" + pattern);
}

}  // namespace perfgap::experiment
