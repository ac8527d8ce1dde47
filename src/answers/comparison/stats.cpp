#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/comparison/verdicts.h"
#include "base/error.h"
#include "base/units.h"
#include "experiment/results/iterations.h"
#include "profile/series.h"

namespace perfgap::answers {
namespace {

using experiment::Series;

void add_forks_table(report::Document& document, const experiment::Measurements& a, const experiment::Measurements& b) {
    report::Table table{.key = "forks",
                        .title = "Spread between and within forks",
                        .columns = {{"benchmark"},
                                    {"side"},
                                    {"forks"},
                                    {"iterations"},
                                    {"between_pct", "between"},
                                    {"within_pct", "within"},
                                    {"still_warming", "warming"}},
                        .sorting = report::Sorting::within_groups};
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

}  // namespace

Verdicts judge_results(const StatsRequest& request) {
    const experiment::Measurements a = read_measurements(request.a, request.read);
    const experiment::Measurements b = read_measurements(request.b, request.read);
    const bool one_file_holds_both = request.a.size() == 1 && a.benchmarks_are_commands && a.all.size() > 1;
    if (request.a.empty() || (request.b.empty() && !one_file_holds_both))
        throw UsageError("give two files, or A's files, then --vs and B's files");
    report::Document document{.title = "perfgap stats", .warnings = a.warnings};
    if (b.warnings != a.warnings) std::ranges::copy(b.warnings, std::back_inserter(document.warnings));
    if (!request.b.empty()) {
        document.sides = {{.title = "A", .cell = report::text(profile::describe_files(request.a))},
                          {.title = "B", .cell = report::text(profile::describe_files(request.b))}};
    }
    std::vector<Series> all_series =
        request.b.empty() ? match_commands(a) : match_measurements(a, b, document.warnings);
    experiment::mark_primary_and_directions(all_series, request.metric, request.higher_is_better,
                                            request.fail_if_worse.has_value());

    const double confidence = request.confidence.value_or(0.95);
    const experiment::Standards standards{
        experiment::margin_under(request.fail_if_worse, request.margin.value_or(0.01)), 1 - confidence, 1 - confidence};
    const std::vector<experiment::Obstacle> obstacles = obstacles_in(a, b, all_series);
    const auto judgements = judge(std::move(all_series), standards);
    document.headline = verdict_sentences(judgements, standards.margin);
    const Series& first = judgements.front().series;
    if (!first.traits.measures_speed && request.higher_is_better.empty()) {
        document.headline.push_back(fmt::format("A {} {} counts as better; --{}-is-better turns that around.",
                                                first.traits.higher_is_better ? "higher" : "lower", first.metric,
                                                first.traits.higher_is_better ? "lower" : "higher"));
    }
    document.tables = {metrics_table(judgements, confidence), statistics_table(judgements)};
    add_forks_table(document, a, b);
    document.figures = run_plots(judgements, confidence);
    return with_gate(std::move(document), judgements, obstacles, request, standards.alpha, request.metric.has_value());
}

}  // namespace perfgap::answers
