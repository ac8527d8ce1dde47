#include "experiment/results/measurements.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/input.h"
#include "base/other_formats.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/csv.h"
#include "experiment/results/load_output.h"
#include "experiment/results/tools.h"
#include "stats/rounding.h"

namespace perfgap::experiment {
namespace {

constexpr size_t largest_file = size_t{1} << 30;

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
    measurement.step *= *from / *to;
    measurement.unit = model.unit;
    return measurement;
}

double rounding_of(const Measurement& measurement) {
    // Whole numbers that are no times or rates were counted, not rounded.
    const MetricTraits& traits = measurement.traits;
    if (measurement.step >= 1 && !traits.measures_speed && !traits.higher_is_better) return 0;
    std::vector<double> written;
    for (const std::vector<double>& launch : measurement.iterations)
        std::ranges::copy(launch, std::back_inserter(written));
    return stats::rounding_error(written.empty() ? measurement.values : written, measurement.step);
}

std::string failed_runs(const Measurement& measurement, const std::string& side) {
    if (measurement.failed == 0) return {};
    return fmt::format("{} of {} runs of {} failed", measurement.failed, measurement.failed + measurement.values.size(),
                       side);
}

Series series_between(const Measurement& a, const Measurement& of_b, const std::string& a_name,
                      const std::string& b_name) {
    const Measurement b = in_unit_of(a, of_b);
    return {.metric = a.metric,
            .benchmark = a.benchmark,
            .a_name = a_name,
            .b_name = b_name,
            .traits = a.traits,
            .primary = a.is_score,
            .a = a.values,
            .b = b.values,
            .unit = a.unit,
            .rounding_a = rounding_of(a),
            .rounding_b = rounding_of(b),
            .flaw = b.failed > 0 ? failed_runs(b, b_name) : failed_runs(a, a_name)};
}

// A request that fails is often quick. Where both sides have the same share, the figures still compare.
std::string unequal_errors(const Measurements& a, const Measurements& b) {
    if (std::abs(a.worst_error_share - b.worst_error_share) <= tolerable_error_share) return {};
    return fmt::format("up to {} of the requests to B failed, and {} of those to A",
                       format_percent(b.worst_error_share), format_percent(a.worst_error_share));
}

// Two launches may well give the same few digits, but not the same page of them.
std::string identity_of(const std::string& file, std::string_view text) {
    constexpr ptrdiff_t beyond_chance = 20;
    const auto digits = std::ranges::count_if(text.substr(0, 1 << 16), [](char c) { return c >= '0' && c <= '9'; });
    if (digits >= beyond_chance) return fmt::format("content {}", std::hash<std::string_view>()(text));
    struct stat status{};
    return stat(file.c_str(), &status) == 0 ? fmt::format("file {} {}", status.st_dev, status.st_ino) : file;
}

void read_any_results(std::string_view text, const std::string& file, const ReadOptions& options, Measurements& into) {
    // A benchmark's output may have a GC log among its lines, so formats that are not read are named last.
    for (const auto read : {read_k6_points, read_json_results, read_jmeter_xml, read_jmh_log, read_go_benchmarks,
                            read_ips_text, read_ruby_benchmark, read_load_summary}) {
        if (read(text, file, into)) return;
    }
    refuse_by_name(text, file);
    const csv::Sheet sheet(text, file);
    for (const auto read : {read_jmh_csv, read_jmeter_csv, read_load_table}) {
        if (read(sheet, into)) return;
    }
    read_csv(sheet, options, into);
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
        if (!measurement.values.empty()) {
            earlier.step = earlier.values.empty() ? measurement.step : std::min(earlier.step, measurement.step);
        }
        earlier.missing += measurement.missing;
        earlier.failed += measurement.failed;
        std::ranges::copy(measurement.values, std::back_inserter(earlier.values));
        std::ranges::move(measurement.iterations, std::back_inserter(earlier.iterations));
    }
}

void Measurements::add_failure(const std::string& clause) {
    warnings.push_back(clause);
    obstacles.push_back({clause, true});
}

void Measurements::add_gap(const std::string& clause) {
    warnings.push_back(clause);
    obstacles.push_back({clause});
}

Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options) {
    Measurements measurements{.redactor = options.redactor};
    std::map<std::string, std::string> names_by_identity;
    for (const std::string& file : files) {
        for_each_input(file, largest_file, [&](const Input& input) {
            if (input.cut_short()) throw Error("{} is cut short", input.name());
            const auto [first, is_new] =
                names_by_identity.emplace(identity_of(input.name(), input.bytes()), input.name());
            if (is_new) {
                read_any_results(input.bytes(), input.name(), options, measurements);
            } else {
                measurements.warnings.push_back(
                    fmt::format("{} holds the same results as {}; they count once", input.name(), first->second));
            }
        });
    }
    return measurements;
}

std::vector<Series> match_commands(const Measurements& measurements) {
    std::vector<Series> matched;
    for (size_t i = 1; i < measurements.all.size(); ++i) {
        const Measurement &a = measurements.all[0], &b = measurements.all[i];
        Series& series = matched.emplace_back(series_between(a, b, a.benchmark, b.benchmark));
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
        Series& series = matched.emplace_back(series_between(of_a, b.all[place->second], "A", "B"));
        if (series.flaw.empty() && !series.traits.counts_failures) series.flaw = unequal_errors(a, b);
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

std::vector<Obstacle> obstacles_in(const Measurements& a, const Measurements& b, std::span<const Series> matched) {
    std::vector<Obstacle> obstacles = b.obstacles;
    std::ranges::copy(a.obstacles, std::back_inserter(obstacles));
    std::set<std::string> gated;
    bool on_scores = false;
    for (const Series& series : matched) {
        if (series.primary) gated.insert(metric_key(series.metric));
        const auto place = a.places.find({series.benchmark, metric_key(series.metric)});
        on_scores = on_scores || (series.primary && place != a.places.end() && a.all[place->second].is_score);
    }
    for (const Measurement& of_a : a.all) {
        const std::string key = metric_key(of_a.metric);
        if (b.all.empty() || (!gated.contains(key) && !(on_scores && of_a.is_score))) continue;
        const auto place = b.places.find({of_a.benchmark, key});
        if (place == b.places.end()) {
            obstacles.push_back({label_of(of_a) + " is missing from B"});
        } else if (const size_t missing = b.all[place->second].missing; missing > of_a.missing) {
            obstacles.push_back({fmt::format("{} launches of B have no value for {}", missing, label_of(of_a))});
        }
    }
    return obstacles;
}

}  // namespace perfgap::experiment
