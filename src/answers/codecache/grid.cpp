#include <algorithm>
#include <cmath>
#include <map>

#include "answers/codecache/change_cells.h"
#include "answers/codecache/codecache.h"
#include "base/error.h"
#include "base/text.h"
#include "codecache/bench/code_space.h"
#include "codecache/bench/jvm.h"
#include "codecache/bench/native.h"
#include "os/machine.h"
#include "os/waiting.h"

namespace perfgap::answers {
namespace {

using codecache::Arrangement;
using codecache::GridCell;

constexpr int default_jvm_rounds = 6;
constexpr double grid_margin = 0.01;

const char* layout_name(bool staggered) { return staggered ? "staggered" : "aligned"; }

// By number of methods, and whether staggered.
std::map<std::pair<int, bool>, std::vector<const GridCell*>> grid_lines(std::span<const GridCell> cells) {
    std::map<std::pair<int, bool>, std::vector<const GridCell*>> lines;
    for (const GridCell& cell : cells) lines[{cell.arrangement.methods, cell.arrangement.staggered}].push_back(&cell);
    return lines;
}

bool has_gap(const GridCell& cell) { return cell.significant && std::abs(cell.change.fraction) > grid_margin; }

// A row for each layout and a column for each number of groups.
report::Table grid_overview(std::span<const GridCell> cells) {
    report::Table table{.key = "overview",
                        .title = "Change against one group, by number of groups",
                        .note =
                            "The same methods are called from one group, and from many that each lie in a region of "
                            "their own. Aligned groups start where their regions do, and staggered ones at different "
                            "lines and pages. Near 0% means that scattering costs nothing on this CPU.",
                        .columns = {{"methods"}, {"layout"}},
                        .default_limit = 0};
    for (const auto& [key, line] : grid_lines(cells)) {
        auto& row =
            table.rows.emplace_back(std::vector{report::count(key.first), report::text(layout_name(key.second))});
        for (const GridCell* cell : line) {
            if (row.size() == table.columns.size()) {
                const std::string groups = std::to_string(cell->arrangement.groups);
                table.columns.push_back({"groups_" + groups, groups});
            }
            row.push_back(time_change_cell(cell->change, has_gap(*cell)));
        }
    }
    for (auto& row : table.rows) row.resize(table.columns.size());
    return table;
}

report::Table grid_table(std::span<const GridCell> cells, double alpha) {
    using enum report::Audience;
    report::Table table{.key = "cells",
                        .title = "Time to call each method once",
                        .note = "Changes are against one group. The control is a second copy of that layout.",
                        .columns = {{"methods"},
                                    {"groups"},
                                    {"layout"},
                                    {"us_per_pass", "us per pass"},
                                    {"us_low", "", scripts},
                                    {"us_high", "", scripts}},
                        .default_limit = 0,
                        .sorting = report::Sorting::within_groups};
    add_change_columns(table, alpha);
    table.columns.insert(table.columns.end(), {{"control", "", scripts}, {"significant", "", scripts}});
    for (const GridCell& cell : cells) {
        const Arrangement& arrangement = cell.arrangement;
        const auto microseconds = [](double log_seconds) { return report::number(std::exp(log_seconds) * 1e6); };
        const stats::Interval time = cell.log_seconds.interval(alpha);
        std::vector<report::Cell> row{report::count(arrangement.methods),
                                      report::count(arrangement.groups),
                                      {layout_name(arrangement.staggered), arrangement.is_control() ? "control" : ""},
                                      microseconds(cell.log_seconds.value),
                                      microseconds(time.low),
                                      microseconds(time.high)};
        add_change_cells(row, cell.change, alpha, has_gap(cell));
        if (arrangement.is_baseline()) row.back() = report::text("baseline", report::Tone::muted);
        row.insert(row.end(), {report::flag(arrangement.is_control()), report::flag(cell.significant)});
        table.rows.push_back(std::move(row));
    }
    return table;
}

std::vector<report::Figure> grid_figures(std::span<const GridCell> cells, double alpha) {
    report::Trends changes{.unit = Unit::percent}, times{.unit = Unit::seconds};
    for (const auto& [key, line] : grid_lines(cells)) {
        for (report::Trends* figure : {&changes, &times}) {
            figure->x_name = "groups";
            figure->lines.push_back({fmt::format("{} methods", key.first), key.second});
        }
        for (const GridCell* cell : line) {
            const double groups = cell->arrangement.groups;
            const stats::Interval change = cell->change.interval(alpha), time = cell->log_seconds.interval(alpha);
            changes.lines.back().points.push_back(
                {groups, cell->change.fraction * 100, change.low * 100, change.high * 100});
            times.lines.back().points.push_back(
                {groups, std::exp(cell->log_seconds.value), std::exp(time.low), std::exp(time.high)});
        }
    }
    return {
        {"Change against one group", "Solid lines are aligned and dashed ones staggered.", std::move(changes)},
        {"Time per pass", "These intervals include the machine's drift, which the changes cancel.", std::move(times)}};
}

// The largest of many cells is likely to be a lucky one, so its interval holds for all cells at once.
std::string gap_sentence(std::span<const GridCell> cells, bool staggered, double alpha) {
    const GridCell* widest = nullptr;
    double bound = -1;
    alpha /= static_cast<double>(cells.size());
    for (const GridCell& cell : cells) {
        if (cell.arrangement.staggered != staggered || cell.arrangement.groups == 1) continue;
        const stats::Interval interval = cell.change.interval(alpha);
        bound = std::max({bound, -interval.low, interval.high});
        if (!has_gap(cell) || (interval.low < 0) != (interval.high < 0)) continue;
        if (widest == nullptr || std::abs(cell.change.fraction) > std::abs(widest->change.fraction)) widest = &cell;
    }
    if (bound < 0) return {};
    const char* subject = staggered ? "Staggered groups" : "Aligned groups";
    if (widest == nullptr && bound > 1) return fmt::format("{} need more --rounds for a verdict.", subject);
    if (widest == nullptr) {
        return fmt::format("{} are not shown to differ from dense code, though a gap of up to {} is not ruled out.",
                           subject, format_percent(bound));
    }
    return fmt::format("{} are up to {} {} than dense code ({}), with {} methods in {} groups.", subject,
                       format_percent(std::abs(widest->change.fraction)),
                       widest->change.fraction > 0 ? "slower" : "faster", percent_range(widest->change.interval(alpha)),
                       widest->arrangement.methods, widest->arrangement.groups);
}

void judge_controls(std::span<const GridCell> cells, report::Document& document) {
    double widest = 0;
    bool quiet = true;
    for (const GridCell& cell : cells) {
        if (!cell.arrangement.is_control()) continue;
        widest = std::max(widest, std::abs(cell.change.fraction));
        quiet = quiet && !has_gap(cell);
    }
    document.summary.push_back({"control_gap", "", report::flag(!quiet)});
    if (quiet) {
        document.headline.push_back(
            fmt::format("A second dense copy shows no gap: it differs by {} at most.", format_percent(widest)));
    } else {
        document.warnings.push_back(fmt::format(
            "two dense copies differ by up to {}, so gaps of that size mean nothing here", format_percent(widest)));
    }
}

}  // namespace

report::Document scatter_costs(const GridRequest& request, const std::function<void(double)>& progress) {
    codecache::Grid grid = request.grid;
    grid.rounds = request.rounds.value_or(request.jvm ? default_jvm_rounds : grid.rounds);
    if (grid.huge_pages && !codecache::huge_pages_on_request()) throw Error("transparent huge pages are turned off");
    const double alpha = 1 - request.confidence.value_or(0.95);
    report::Document document{.title = "perfgap codecache bench"};
    document.summary = {{"cpu", "CPU", report::text(os::cpu_model())},
                        {"region_bytes", "Region", report::bytes(static_cast<int64_t>(grid.region))},
                        {"digits", "Digits", report::count(grid.digits)},
                        {"huge_pages", "Huge pages", report::flag(grid.huge_pages)},
                        {"rounds", "Rounds", report::count(grid.rounds)}};
    std::vector<GridCell> cells;
    if (request.jvm) {
        const os::InterruptScope clean_up_when_interrupted;
        codecache::JvmBench jvm(grid);
        cells = run_grid(grid, std::bind_front(&codecache::JvmBench::round, &jvm), alpha, progress);
        document.summary.push_back({"jvm", "JVM", report::text(jvm.version())});
        document.summary.push_back({"placement_verified", "Placement verified", report::flag(true)});
    } else {
        cells = run_grid(grid, codecache::native_round(grid), alpha, progress);
    }
    for (const bool staggered : {false, true}) {
        std::string sentence = gap_sentence(cells, staggered, alpha);
        if (!sentence.empty()) document.headline.push_back(std::move(sentence));
    }
    judge_controls(cells, document);
    if (std::ranges::max(grid.groups) > std::ranges::min(grid.methods)) {
        document.warnings.emplace_back("cells with more groups than methods were left out");
    }
    document.tables = {grid_overview(cells), grid_table(cells, alpha)};
    document.figures = grid_figures(cells, alpha);
    return document;
}

}  // namespace perfgap::answers
