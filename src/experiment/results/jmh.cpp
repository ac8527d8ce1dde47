#include "experiment/results/jmh.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/results/csv_cells.h"
#include "experiment/results/tools.h"

namespace perfgap::experiment {

Measurement jmh_measurement(const JmhBenchmark& benchmark, std::string_view secondary, const std::string& unit,
                            std::vector<std::vector<double>> forks) {
    std::vector<std::string> settings;
    settings.reserve(benchmark.parameters.size() + 1);
    for (const auto& [name, value] : benchmark.parameters) settings.push_back(fmt::format("{}={}", name, value));
    if (benchmark.threads != 1) settings.push_back(fmt::format("threads={}", benchmark.threads));

    // Older versions put a middle dot before a profiler's results, which logs often mangle.
    while (!secondary.empty() && std::isalnum(static_cast<unsigned char>(secondary[0])) == 0)
        secondary.remove_prefix(1);
    const bool is_rate = benchmark.mode == "thrpt";
    const std::string score = is_rate ? "throughput" : (benchmark.mode == "avgt" ? "time" : benchmark.mode + "_time");
    const std::string metric =
        secondary.empty() ? score
                          : std::string(secondary) + (is_rate || benchmark.mode == "avgt" ? "" : "_" + benchmark.mode);
    Measurement measurement{.benchmark = settings.empty()
                                             ? benchmark.name
                                             : fmt::format("{} ({})", benchmark.name, fmt::join(settings, ", ")),
                            .metric = metric,
                            .traits = {metric, Unit::number, unit.starts_with("ops/"), secondary.empty()},
                            .unit = unit,
                            .is_score = secondary.empty()};
    std::erase_if(forks, [](const auto& iterations) { return iterations.empty(); });
    for (const auto& iterations : forks) measurement.values.push_back(stats::summarize(iterations).mean);
    measurement.iterations = std::move(forks);
    return measurement;
}

void add_jmh_measurement(Measurement measurement, Measurements& into) {
    const auto earlier = into.places.find({measurement.benchmark, metric_key(measurement.metric)});
    const bool is_rate = measurement.unit.starts_with("ops/");
    if (earlier != into.places.end() && into.all[earlier->second].unit.starts_with("ops/") != is_rate)
        measurement.traits.label = measurement.metric += is_rate ? "_thrpt" : "_avgt";
    into.add(std::move(measurement));
}

void add_jmh_summary(JmhBenchmark benchmark, const std::string& unit, const std::string& score, Measurements& into) {
    const size_t colon = std::min(benchmark.name.find(':'), benchmark.name.size());
    const std::string secondary = benchmark.name.substr(colon);
    benchmark.name.resize(colon);
    Measurement measurement = jmh_measurement(benchmark, secondary, unit, {{csv::parse_ungrouped(score)}});
    measurement.step = csv::ungrouped_step_of(score);
    add_jmh_measurement(std::move(measurement), into);
}

std::string jmh_summary_warning(const std::string& file) {
    return fmt::format(
        "{} has only JMH's summary, whose error pools the forks and is too small, so it counts as one launch; "
        "give JMH's JSON or whole log, or several files a side",
        file);
}

bool read_jmh_csv(std::string_view text, const std::string& file, Measurements& into) {
    if (to_lower(text.substr(0, 4096)).find("score error") == std::string::npos) return false;
    const csv::Sheet sheet = csv::split_sheet(text, file);
    const auto is_header = [](const csv::Row& row) {
        return std::ranges::count(row.cells, "benchmark", to_lower) > 0 && row.cells.size() >= 7;
    };
    const auto header = std::ranges::find_if(sheet.rows, is_header);
    if (sheet.separator == ' ' || header == sheet.rows.end()) return false;
    const auto column_of = [&](const char* title) {
        const auto column = std::ranges::find(header->cells, title, to_lower);
        if (column == header->cells.end())
            throw Error("{}, line {}: JMH's column '{}' is missing", file, header->line, title);
        return static_cast<size_t>(column - header->cells.begin());
    };
    const size_t name = column_of("benchmark"), mode = column_of("mode"), threads = column_of("threads"),
                 score = column_of("score"), unit = column_of("unit");
    for (auto row = header + 1; row != sheet.rows.end(); ++row) {
        if (is_header(*row)) continue;
        std::vector<std::string> cells = row->cells;
        cells.resize(std::max(cells.size(), header->cells.size()));
        // JMH follows the locale, but never groups digits.
        const auto value = csv::parse_cell(
            cells[score], cells[score].find(',') == std::string::npos ? DecimalMark::point : DecimalMark::comma);
        if (!value) throw Error("{}, line {}: the score '{:.80}' is not a number", file, row->line, cells[score]);
        JmhBenchmark benchmark{cells[name], cells[mode],
                               static_cast<int>(std::clamp(parse_number(cells[threads]).value_or(1), 1.0, 1e6))};
        for (size_t column = 0; column < header->cells.size(); ++column) {
            const std::string& title = header->cells[column];
            if (to_lower(title).starts_with("param:") && !cells[column].empty())
                benchmark.parameters[std::string(trim(title.substr(6)))] = cells[column];
        }
        add_jmh_summary(std::move(benchmark), cells[unit], cells[score], into);
    }
    into.warnings.push_back(jmh_summary_warning(file));
    return true;
}

}  // namespace perfgap::experiment
