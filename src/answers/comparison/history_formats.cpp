#include "answers/comparison/history_formats.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace perfgap::answers {
namespace {

using experiment::Judgement;
using experiment::Series;
using Json = nlohmann::ordered_json;

constexpr double alpha_of_history = 0.05;

bool is_kept(const Series& series) { return series.primary && series.flaw.empty() && !series.b.empty(); }

std::string text_of(const Json& json) { return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n'; }

std::string unit_of_history(const Series& series) {
    if (!series.unit.empty()) return series.unit;
    const Unit unit = series.traits.unit;
    return unit == Unit::seconds ? "s"
                                 : (unit == Unit::bytes ? "bytes" : (unit == Unit::per_second ? "ops/s" : "count"));
}

}  // namespace

std::string for_bencher(std::span<const Judgement> judgements) {
    Json all = Json::object();
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        if (!is_kept(series)) continue;
        const stats::Estimate mean = stats::mean_of(series.b);
        const auto [low, high] = mean.interval(alpha_of_history);
        // Its own measures for these are in nanoseconds and operations a second.
        const bool is_latency = series.traits.unit == Unit::seconds &&
                                (series.metric == "wall" || series.metric == "score" || series.metric == "latency");
        const double scale = is_latency ? 1e9 : 1;
        std::string measure =
            is_latency ? "latency" : (series.traits.unit == Unit::per_second ? "throughput" : series.metric);
        std::ranges::replace(measure, '_', '-');
        Json& entry =
            all[series.benchmark.empty() ? series.b_name : series.benchmark][measure] = {{"value", mean.value * scale}};
        if (!std::isnan(low)) entry.update({{"lower_value", low * scale}, {"upper_value", high * scale}});
    }
    return text_of(all);
}

OutputKind bencher_kind() {
    return {"a file for Bencher", [](std::string_view content) {
                const auto json = nlohmann::json::parse(content, nullptr, false);
                const auto is_measure = [](const auto& measure) {
                    return measure.is_object() && measure.contains("value");
                };
                return json.is_object() && std::ranges::all_of(json, [&](const auto& measures) {
                           return measures.is_object() && std::ranges::all_of(measures, is_measure);
                       });
            }};
}

std::string for_github_benchmark(std::span<const Judgement> judgements) {
    Json all = Json::array();
    for (const Judgement& judgement : judgements) {
        const Series& series = judgement.series;
        if (!is_kept(series)) continue;
        const stats::Estimate mean = stats::mean_of(series.b);
        const bool is_inverse = series.traits.higher_is_better;
        const double value = is_inverse ? 1 / mean.value : mean.value;
        const double reach =
            std::abs((mean.interval(alpha_of_history).high - mean.value) * (is_inverse ? value * value : 1));
        const std::string unit = unit_of_history(series);
        Json& entry = all.emplace_back(
            Json{{"name", series.benchmark.empty() ? series.traits.label
                                                   : fmt::format("{}: {}", series.benchmark, series.traits.label)},
                 {"unit", !is_inverse ? unit : (unit == "ops/s" ? "s/op" : fmt::format("1/({})", unit))},
                 {"value", value},
                 {"extra", fmt::format("perfgap, {} runs", series.b.size())}});
        if (!std::isnan(reach)) entry["range"] = fmt::format("\u00b1 {:.3g}", reach);
    }
    return text_of(all);
}

OutputKind github_benchmark_kind() {
    return {"a file for github-action-benchmark", [](std::string_view content) {
                const auto json = nlohmann::json::parse(content, nullptr, false);
                return json.is_array() && std::ranges::all_of(json, [](const auto& entry) {
                           return entry.is_object() && entry.contains("unit") && entry.contains("value");
                       });
            }};
}

}  // namespace perfgap::answers
