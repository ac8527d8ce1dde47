#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/comparison.h"
#include "cli/sections/verdicts.h"
#include "experiment/results/csv_columns.h"
#include "experiment/results/iterations.h"

namespace perfgap::cli {
namespace {

using experiment::Series;

struct StatsOptions {
    std::vector<std::string> a, b;
    std::map<std::string, bool> higher_is_better;  // by lower-case metric
    experiment::ReadOptions read;
    VerdictOptions verdict;
};

experiment::DecimalMark parse_decimal_mark(const std::string& text) {
    if (text == "point" || text == ".") return experiment::DecimalMark::point;
    if (text == "comma" || text == ",") return experiment::DecimalMark::comma;
    throw UsageError("'{}' is neither point nor comma", text);
}

void check_metric(const std::vector<Series>& all_series, const std::string& metric) {
    std::set<std::string> known;
    for (const Series& series : all_series) known.insert(to_lower(series.metric));
    if (!known.contains(metric))
        throw UsageError("there is no metric '{}'; there are: {}", metric, fmt::join(known, ", "));
}

// The first that measures speed or, failing that, the only one that is no parameter.
std::string likely_primary(const std::vector<Series>& all_series, bool for_gate) {
    std::vector<std::string> measured;
    for (const Series& series : all_series) {
        if (series.traits.measures_speed || series.traits.higher_is_better) return series.metric;
        if (!experiment::csv::names_a_parameter(series.metric) && std::ranges::count(measured, series.metric) == 0) {
            measured.push_back(series.metric);
        }
    }
    const bool is_alone =
        std::ranges::count(all_series, all_series[0].metric, &Series::metric) == std::ssize(all_series);
    if (for_gate && measured.size() != 1 && !is_alone) {
        throw UsageError("no column is plainly a time or a rate; say with --metric which the gate is for");
    }
    return measured.empty() ? all_series[0].metric : measured[0];
}

void set_direction(Series& series, const StatsOptions& options) {
    const auto given = options.higher_is_better.find(to_lower(series.metric));
    if (given != options.higher_is_better.end()) {
        series.traits.higher_is_better = given->second;
        series.traits.direction = experiment::Direction::known;
    }
    if (series.traits.direction != experiment::Direction::contradictory) return;
    series.flaw = fmt::format(
        "the name '{}' could mean that either way is better; give --lower-is-better or --higher-is-better with it",
        series.metric);
    if (series.primary) throw UsageError("{}", series.flaw);
}

void mark_primary_and_directions(std::vector<Series>& all_series, const StatsOptions& options) {
    const bool has_scores = !options.verdict.metric && std::ranges::any_of(all_series, &Series::primary);
    const bool for_gate = options.verdict.fail_if_worse && !has_scores;
    const std::string primary =
        to_lower(options.verdict.metric ? *options.verdict.metric : likely_primary(all_series, for_gate));
    check_metric(all_series, primary);
    for (const auto& [metric, higher] : options.higher_is_better) check_metric(all_series, metric);
    for (Series& series : all_series) {
        if (!has_scores) series.primary = to_lower(series.metric) == primary;
        set_direction(series, options);
    }
}

void add_forks_table(report::Document& document, const experiment::Measurements& a, const experiment::Measurements& b) {
    report::Table table{.key = "forks",
                        .title = "Spread between and within forks",
                        .columns = {{"benchmark"},
                                    {"side"},
                                    {"forks"},
                                    {"iterations"},
                                    {"between_pct", "between"},
                                    {"within_pct", "within"},
                                    {"still_warming", "warming"}}};
    const auto deviation = [](double fraction) {
        return std::isnan(fraction) ? report::Cell{} : report::percent(fraction);
    };
    for (const auto& [side, measurements] : {std::pair("A", &a), {"B", &b}}) {
        for (const experiment::Measurement& measurement : measurements->all) {
            const experiment::IterationSpread spread = spread_of(measurement);
            if ((!measurement.is_score && !measurement.traits.measures_speed) || spread.iterations == spread.launches)
                continue;
            table.rows.push_back({report::text(measurement.benchmark), report::text(side),
                                  report::count(spread.launches), report::count(spread.iterations),
                                  deviation(spread.between), deviation(spread.within),
                                  report::flag(spread.still_warming.has_value())});
            if (!spread.still_warming) continue;
            document.warnings.push_back(
                fmt::format("warm-up had not ended for {} in {}: its last iterations are {} faster than its first; "
                            "give it more warm-up iterations",
                            measurement.benchmark, side, format_percent(*spread.still_warming)));
        }
    }
    std::ranges::stable_sort(table.rows, {}, [](const auto& row) { return std::get<std::string>(row[0].value); });
    if (!table.rows.empty()) document.tables.push_back(std::move(table));
}

int run_stats(StatsOptions& options) {
    if (options.b.empty() && options.a.size() == 2) {
        options.b = {options.a.back()};
        options.a.pop_back();
    }
    const experiment::Measurements a = read_measurements(options.a, options.read);
    const experiment::Measurements b = read_measurements(options.b, options.read);
    const bool one_file_holds_both = options.a.size() == 1 && a.benchmarks_are_commands && a.all.size() > 1;
    if (options.a.empty() || (options.b.empty() && !one_file_holds_both))
        throw UsageError("give two files, or A's files, then --vs and B's files");
    report::Document document{.title = "perfgap stats", .warnings = a.warnings};
    if (b.warnings != a.warnings) std::ranges::copy(b.warnings, std::back_inserter(document.warnings));
    std::vector<Series> all_series =
        options.b.empty() ? match_commands(a) : match_measurements(a, b, document.warnings);
    mark_primary_and_directions(all_series, options);

    const double confidence = options.verdict.confidence.value_or(0.95);
    const experiment::Standards standards{
        experiment::margin_under(options.verdict.fail_if_worse, options.verdict.margin.value_or(0.01)), 1 - confidence,
        1 - confidence};
    const std::vector<experiment::Obstacle> obstacles = obstacles_in(a, b, all_series);
    const auto judgements = judge(std::move(all_series), standards);
    document.headline = verdict_sentences(judgements, standards.margin);
    const Series& first = judgements.front().series;
    if (!first.traits.measures_speed && options.higher_is_better.empty()) {
        document.headline.push_back(fmt::format("A {} {} counts as better; --{}-is-better turns that around.",
                                                first.traits.higher_is_better ? "higher" : "lower", first.metric,
                                                first.traits.higher_is_better ? "lower" : "higher"));
    }
    document.tables = {metrics_table(judgements, confidence), statistics_table(judgements)};
    add_forks_table(document, a, b);
    document.figures = run_plots(judgements, confidence);
    return emit_with_gate(document, judgements, obstacles, standards.alpha, options.verdict.metric.has_value(),
                          options.verdict);
}

}  // namespace

void add_stats(Command& root) {
    const auto options = std::make_shared<StatsOptions>();
    const auto direction = [options](bool higher) {
        return [options, higher](const std::string& metric) { options->higher_is_better[to_lower(metric)] = higher; };
    };
    Command command = root.subcommand("stats", "Give the verdict of compare for results that were measured elsewhere");
    command.arguments("FILES", options->a, "A's results, from a benchmark harness or a load generator, or as a table")
        .list("--vs", "FILES", "B's results; not needed with one file a side", options->b)
        .option("--higher-is-better", "METRIC", "For a column whose name does not say so", direction(true))
        .option("--lower-is-better", "METRIC", "The opposite", direction(false))
        .option("--decimal", "point|comma", "The decimal mark, where the file does not show it",
                parsed(options->read.decimal_mark, parse_decimal_mark));
    add_verdict_options(command, options->verdict);
    command.action([options] { return run_stats(*options); });
}

}  // namespace perfgap::cli
