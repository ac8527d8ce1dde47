#include "experiment/results/k6.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/lines.h"
#include "experiment/results/output_patterns.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {

bool K6Points::uses(std::string_view metric) {
    return metric == "http_req_duration" || metric == "iteration_duration" || metric == "http_req_failed" ||
           metric == "checks";
}

void K6Points::add(std::string_view metric, Instant end, double value) {
    if (metric == "http_req_failed") {
        failed_requests_ += value;
    } else if (metric == "checks") {
        failed_checks_ += 1 - value;
    } else {
        end.seconds -= value / 1000;
        (metric == "http_req_duration" ? requests_ : iterations_).add(end, value / 1000);
    }
}

LoadResult K6Points::result(const std::string& file) {
    RequestLog& log = requests_.empty() ? iterations_ : requests_;
    log.add_errors(std::max(failed_requests_, failed_checks_));
    return log.result(file);
}

bool read_k6_points(std::string_view text, const std::string& file, Measurements& into) {
    static const RE2 opening(R"re(\s*\{[^\n]*"type":"(Metric|Point)")re", RE2::Latin1);
    if (re2::StringPiece start(text.data(), text.size()); !RE2::Consume(&start, opening)) return false;
    K6Points points;
    for_each_line(text, [&](std::string_view line, size_t number) {
        // Most lines are of other metrics, and need no parsing.
        constexpr std::string_view key = R"("metric":")";
        const size_t at = line.find(key);
        const std::string_view metric = at == std::string_view::npos ? "" : line.substr(at + key.size());
        if (!K6Points::uses(metric.substr(0, metric.find('"'))) || line.find(R"("Point")") == std::string_view::npos)
            return;
        try {
            const auto point = parse_json(line, file);
            const auto end = parse_instant(point.at("data").at("time"));
            if (!end) throw Error("{}, line {}: the point has no valid time", file, number);
            points.add(point.at("metric").get<std::string>(), *end, point.at("data").at("value"));
        } catch (const nlohmann::json::exception&) {
            throw Error("{}, line {} is not a whole point of k6", file, number);
        }
    });
    add_load_result(points.result(file), file, into);
    return true;
}

std::optional<LoadResult> read_k6_text(const std::string& text) {
    const auto line_of = [&](const char* metric) {
        const auto lines = all_matches(text, fmt::format(R"(^[^\w\n]*{}\.*: +(.*))", metric));
        return lines.empty() ? "" : lines.back();
    };
    const bool is_http = !line_of("http_reqs").empty();
    const std::string counter = line_of(is_http ? "http_reqs" : "iterations");
    const std::string trend = line_of(is_http ? "http_req_duration" : "iteration_duration");
    const auto throughput = last_number(counter, R"(^\d+ +([\d.]+)/s)");
    if (!throughput) return std::nullopt;
    // "2% 4 out of 192" and, before 0.54, "2% ✓ 4 ✗ 188".
    const auto hits = [&](const char* metric) {
        return last_number(line_of(metric), R"(^[\d.]+%\D+(\d+))").value_or(0);
    };
    const double checks_failed = last_number(line_of("checks"), R"(out of (\d+))").value_or(hits("checks")) -
                                 hits("checks") + last_number(line_of("checks"), "✗ (\\d+)").value_or(0) +
                                 hits("checks_failed");
    return LoadResult{.throughput = *throughput,
                      .operations = last_number(counter, R"(^(\d+))"),
                      .errors = std::max(hits("http_req_failed"), checks_failed),
                      .latency = last_duration(trend, R"(avg=(\S+))"),
                      .latency_p99 = last_duration(trend, R"(p\(99\)=(\S+))")};
}

std::optional<LoadResult> read_k6_summary(const nlohmann::json& summary) {
    if (!summary.contains("metrics")) return std::nullopt;
    const auto& metrics = summary["metrics"];
    const auto value = [&](const char* metric, const char* name) -> std::optional<double> {
        if (!metrics.contains(metric)) return std::nullopt;
        const auto& values = metrics[metric].contains("values") ? metrics[metric]["values"] : metrics[metric];
        return values.contains(name) ? std::optional<double>(values[name]) : std::nullopt;
    };
    const bool is_http = metrics.contains("http_reqs");
    const char* counter = is_http ? "http_reqs" : "iterations";
    const auto seconds = [&](const char* name) {
        const auto milliseconds = value(is_http ? "http_req_duration" : "iteration_duration", name);
        return milliseconds ? std::optional(*milliseconds / 1000) : std::nullopt;
    };
    if (!value(counter, "rate")) return std::nullopt;
    // A request that failed is a pass for http_req_failed.
    return LoadResult{*value(counter, "rate"), value(counter, "count"),
                      std::max(value("http_req_failed", "passes").value_or(0), value("checks", "fails").value_or(0)),
                      seconds("avg"), seconds("p(99)")};
}

}  // namespace perfgap::experiment
