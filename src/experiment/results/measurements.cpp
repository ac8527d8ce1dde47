#include "experiment/results/measurements.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/input.h"
#include "base/text.h"
#include "experiment/results/csv.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {
namespace {

constexpr size_t largest_file = size_t{256} << 20;

std::string label_of(const Measurement& measurement) {
    return measurement.benchmark.empty() ? measurement.metric
                                         : fmt::format("{} ({})", measurement.benchmark, measurement.metric);
}

// JMH's units: "ms/op" or "ops/min". The result is in seconds per operation, or operations a second.
std::optional<double> scale_of(std::string_view unit) {
    const bool is_rate = unit.starts_with("ops/");
    if (!is_rate && !unit.ends_with("/op")) return std::nullopt;
    const std::string_view time = is_rate ? unit.substr(4) : unit.substr(0, unit.size() - 3);
    for (const auto& [name, seconds] : {std::pair("ns", 1e-9),
                                        {"us", 1e-6},
                                        {"ms", 1e-3},
                                        {"s", 1.0},
                                        {"min", 60.0},
                                        {"hr", 3600.0},
                                        {"day", 86400.0}}) {
        if (time == name) return is_rate ? 1 / seconds : seconds;
    }
    return std::nullopt;
}

Measurement in_unit_of(const Measurement& model, Measurement measurement) {
    if (measurement.unit == model.unit) return measurement;
    const auto from = scale_of(measurement.unit), to = scale_of(model.unit);
    if (!from || !to || measurement.unit.starts_with("ops/") != model.unit.starts_with("ops/")) {
        throw Error("{} is in '{}' in one place and in '{}' in another", label_of(model), model.unit, measurement.unit);
    }
    for (double& value : measurement.values) value *= *from / *to;
    for (auto& launch : measurement.iterations) {
        for (double& value : launch) value *= *from / *to;
    }
    measurement.unit = model.unit;
    return measurement;
}

Series series_between(const Measurement& a, const Measurement& b) {
    return {.metric = a.metric,
            .benchmark = a.benchmark,
            .a_name = "A",
            .b_name = "B",
            .traits = a.traits,
            .primary = a.is_score,
            .a = a.values,
            .b = in_unit_of(a, b).values,
            .unit = a.unit};
}

}  // namespace

std::string metric_key(std::string_view metric) {
    std::string key = to_lower(metric);
    std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
    return key;
}

void Measurements::add(Measurement measurement) {
    const auto [place, is_new] =
        places.try_emplace({measurement.benchmark, metric_key(measurement.metric)}, all.size());
    if (is_new) {
        all.push_back(std::move(measurement));
    } else {
        Measurement& earlier = all[place->second];
        measurement = in_unit_of(earlier, std::move(measurement));
        std::ranges::copy(measurement.values, std::back_inserter(earlier.values));
        std::ranges::move(measurement.iterations, std::back_inserter(earlier.iterations));
    }
}

Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options) {
    Measurements measurements;
    for (const std::string& file : files) {
        const Input input(file, largest_file);
        if (input.cut_short()) throw Error("{} is cut short", input.name());
        const auto reads = [&](auto reader) { return reader(input.bytes(), input.name(), measurements); };
        if (!std::ranges::any_of(std::array{read_json_results, read_jmh_csv, read_jmeter_samples, read_jmh_log,
                                            read_go_benchmarks, read_load_results},
                                 reads)) {
            read_csv(input.bytes(), input.name(), options, measurements);
        }
    }
    return measurements;
}

std::vector<Series> match_commands(const Measurements& measurements) {
    std::vector<Series> matched;
    for (size_t i = 1; i < measurements.all.size(); ++i) {
        Series& series = matched.emplace_back(series_between(measurements.all[0], measurements.all[i]));
        series.a_name = measurements.all[0].benchmark;
        series.b_name = measurements.all[i].benchmark;
        series.benchmark = measurements.all.size() > 2 ? series.b_name : "";
    }
    return matched;
}

std::vector<Series> match_measurements(const Measurements& a, const Measurements& b,
                                       std::vector<std::string>& warnings) {
    std::vector<Series> matched;
    for (const Measurement& of_a : a.all) {
        const auto place = b.places.find({of_a.benchmark, metric_key(of_a.metric)});
        if (place == b.places.end()) continue;
        matched.push_back(series_between(of_a, b.all[place->second]));
    }
    const auto only_in = [](const Measurements& side, const Measurements& other) {
        std::vector<std::string> labels;
        for (const auto& [key, place] : side.places) {
            if (!other.places.contains(key)) labels.push_back(label_of(side.all[place]));
        }
        return fmt::format("{}", fmt::join(labels, ", "));
    };
    const std::string only_a = only_in(a, b), only_b = only_in(b, a);
    if (matched.empty())
        throw Error("the two sides have nothing in common: A has {:.500}; B has {:.500}", only_a, only_b);
    if (!only_a.empty()) warnings.push_back("only in A, so not compared: " + only_a);
    if (!only_b.empty()) warnings.push_back("only in B, so not compared: " + only_b);
    return matched;
}

}  // namespace perfgap::experiment
