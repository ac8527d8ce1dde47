#include "experiment/results/jmh.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/csv_cells.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {

namespace {

Measurement jmh_measurement(const JmhBenchmark& benchmark, const std::string& secondary, JmhResults results) {
    const bool is_rate = benchmark.mode == "thrpt";
    const std::string score = is_rate ? "throughput" : (benchmark.mode == "avgt" ? "time" : benchmark.mode + "_time");
    const std::string metric =
        secondary.empty() ? score : secondary + (is_rate || benchmark.mode == "avgt" ? "" : "_" + benchmark.mode);
    Measurement measurement{
        .benchmark = jmh_label(benchmark),
        .metric = metric,
        .traits = {metric, Unit::number, results.unit.starts_with("ops/") || secondary == "IPC", secondary.empty()},
        .unit = results.unit,
        .is_score = secondary.empty(),
        .step = results.step};
    std::erase_if(results.forks, [](const auto& iterations) { return iterations.empty(); });
    for (const auto& iterations : results.forks) measurement.values.push_back(stats::summarize(iterations).mean);
    measurement.iterations = std::move(results.forks);
    return measurement;
}

// The GC profiler gives no time and no churn for an iteration without a collection.
void fill_in_idle_collector(std::map<std::string, JmhResults>& results) {
    const auto counts = results.find("gc.count");
    if (counts == results.end()) return;
    const auto is_idle = [](const std::vector<double>& fork) { return stats::summarize(fork).max == 0; };
    if (results.contains("") && std::ranges::all_of(counts->second.forks, is_idle))
        results.try_emplace("gc.time", JmhResults{"ms"});
    for (auto& [name, of_name] : results) {
        if (name != "gc.time" && !name.starts_with("gc.churn")) continue;
        const auto& whole = counts->second.forks;
        of_name.forks.resize(std::max(of_name.forks.size(), whole.size()));
        for (size_t fork = 0; fork < whole.size(); ++fork)
            of_name.forks[fork].resize(std::max(of_name.forks[fork].size(), whole[fork].size()));
    }
}

}  // namespace

std::string jmh_label(const JmhBenchmark& benchmark) {
    std::vector<std::string> settings;
    settings.reserve(benchmark.parameters.size() + 1);
    for (const auto& [name, value] : benchmark.parameters) settings.push_back(fmt::format("{}={}", name, value));
    if (benchmark.threads != 1) settings.push_back(fmt::format("threads={}", benchmark.threads));
    return settings.empty() ? benchmark.name : fmt::format("{} ({})", benchmark.name, fmt::join(settings, ", "));
}

void add_jmh_results(const JmhBenchmark& benchmark, std::map<std::string, JmhResults> results, Measurements& into) {
    // Older versions put a middle dot before a profiler's results, which logs often mangle.
    std::map<std::string, JmhResults> named;
    for (auto& [name, of_name] : results) {
        const auto start = std::ranges::find_if(name, [](unsigned char c) { return std::isalnum(c) != 0; });
        named[{start, name.end()}] = std::move(of_name);
    }
    fill_in_idle_collector(named);
    for (auto& [name, of_name] : named) {
        Measurement measurement = jmh_measurement(benchmark, name, std::move(of_name));
        // A benchmark that ran in two modes has results of one name as a rate and as a time. The later gets its mode's
        // name too.
        const auto earlier = into.places.find({measurement.benchmark, metric_key(measurement.metric)});
        const bool is_rate = measurement.unit.starts_with("ops/");
        if (earlier != into.places.end() && into.all[earlier->second].unit.starts_with("ops/") != is_rate)
            measurement.traits.label = measurement.metric += is_rate ? "_thrpt" : "_avgt";
        into.add(std::move(measurement));
    }
}

void add_jmh_summary(JmhBenchmark benchmark, const std::string& unit, const std::string& score, Measurements& into) {
    const size_t colon = std::min(benchmark.name.find(':'), benchmark.name.size());
    const std::string secondary = benchmark.name.substr(colon);
    benchmark.name.resize(colon);
    add_jmh_results(benchmark, {{secondary, {unit, {{csv::parse_ungrouped(score)}}, csv::ungrouped_step_of(score)}}},
                    into);
}

std::string jmh_summary_warning(const std::string& file) {
    return fmt::format(
        "{} has only JMH's summary, whose error pools the forks and is too small, so it counts as one launch; "
        "give JMH's JSON or whole log, or several files a side",
        file);
}

bool read_jmh_csv(const csv::Sheet& sheet, Measurements& into) {
    const auto header = csv::find_header(sheet, {"benchmark", "mode", "threads", "samples", "score", "unit"});
    if (!header || sheet.separator == ' ') return false;
    header->for_each_row(sheet, [&](const csv::NamedRow& row) {
        row.number("score");  // or it throws
        JmhBenchmark benchmark{row["benchmark"], row["mode"],
                               static_cast<int>(std::clamp(row.number("threads"), 1.0, 1e6))};
        const std::vector<std::string>& titles = header->titles().cells;
        for (size_t column = 0; column < titles.size(); ++column) {
            if (to_lower(titles[column]).starts_with("param:") && !row.row.at(column).empty())
                benchmark.parameters[std::string(trim(titles[column].substr(6)))] = row.row.at(column);
        }
        add_jmh_summary(std::move(benchmark), row["unit"], row["score"], into);
    });
    into.warnings.push_back(jmh_summary_warning(sheet.file));
    return true;
}

}  // namespace perfgap::experiment
