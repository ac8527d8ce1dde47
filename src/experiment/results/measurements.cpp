#include "experiment/results/measurements.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "experiment/results/csv.h"

namespace perfgap::experiment {
namespace {

constexpr size_t largest_file = size_t{256} << 20;

std::string label_of(const Measurement& measurement) {
    return measurement.benchmark.empty() ? measurement.metric
                                         : fmt::format("{} ({})", measurement.benchmark, measurement.metric);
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
        std::ranges::copy(measurement.values, std::back_inserter(all[place->second].values));
    }
}

Measurements read_measurements(const std::vector<std::string>& files, const ReadOptions& options) {
    Measurements measurements;
    for (const std::string& file : files) read_csv(read_file(file, largest_file), file, options, measurements);
    return measurements;
}

std::vector<Series> match_measurements(const Measurements& a, const Measurements& b,
                                       std::vector<std::string>& warnings) {
    std::vector<Series> matched;
    for (const Measurement& of_a : a.all) {
        const auto place = b.places.find({of_a.benchmark, metric_key(of_a.metric)});
        if (place == b.places.end()) continue;
        matched.push_back({of_a.metric, of_a.benchmark, "A", "B", of_a.traits, false, false, of_a.values,
                           b.all[place->second].values});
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
