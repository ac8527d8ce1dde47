#include "codecache/bench/grid.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "stats/multiplicity.h"

namespace perfgap::codecache {
namespace {

void check_between(std::string_view what, int value, int low, int high) {
    if (value < low || value > high) throw UsageError("{} must be from {} to {}, not {}", what, low, high, value);
}

void judge_cells(std::vector<GridCell>& cells, double alpha) {
    std::vector<double> p_values;
    p_values.reserve(cells.size());
    const GridCell* baseline = nullptr;
    for (GridCell& cell : cells) {
        if (cell.arrangement.is_baseline()) baseline = &cell;
        std::vector<double> logs = cell.rounds;
        for (double& value : logs) value = std::log(value);
        cell.log_seconds = stats::mean_of(logs);
        cell.change = stats::paired_change(baseline->rounds, cell.rounds);
        p_values.push_back(baseline == &cell ? 1 : cell.change.p_value());
    }
    const std::vector<bool> significant = stats::reject_familywise(p_values, alpha);
    for (size_t i = 0; i < cells.size(); ++i) cells[i].significant = significant[i];
}

}  // namespace

std::vector<Arrangement> arrangements_of(const Grid& grid, int methods) {
    std::set<int> counts(grid.groups.begin(), grid.groups.end());
    counts.insert(1);
    std::vector<Arrangement> arrangements;
    for (const int groups : counts) {
        if (groups > methods) break;
        arrangements.push_back({methods, groups, false});
        arrangements.push_back({methods, groups, true});
    }
    return arrangements;
}

std::vector<Group> place_groups(const Arrangement& arrangement, uint64_t region, uint64_t stride) {
    // A lone group is the dense case, and may run on into further regions.
    if (arrangement.groups == 1) return {{0, arrangement.methods}};
    const uint64_t largest = units_for(arrangement.methods, arrangement.groups) * stride;
    // The JVM's form needs some space between groups.
    if (largest + 2 * page_bytes > region) {
        throw UsageError("{} methods in {} groups do not fit into regions of {}", arrangement.methods,
                         arrangement.groups, format_bytes(static_cast<double>(region)));
    }
    const uint64_t room = (region - largest) / page_bytes * page_bytes - page_bytes;
    std::vector<Group> groups;
    groups.reserve(arrangement.groups);
    for (int64_t group = 0; group < arrangement.groups; ++group) {
        const int64_t first = group * arrangement.methods / arrangement.groups;
        const int64_t end = (group + 1) * arrangement.methods / arrangement.groups;
        // Each method keeps the place within a page that it has when dense, and each group moves on by a page.
        const uint64_t stagger = arrangement.staggered ? (first * stride + group * page_bytes) % room : 0;
        groups.push_back({group * region + stagger, static_cast<int>(end - first)});
    }
    return groups;
}

void check_grid(const Grid& grid, uint64_t stride) {
    constexpr uint64_t most_addresses = uint64_t{1} << 40, most_huge_bytes = uint64_t{4} << 30;
    check_between("the number of rounds", grid.rounds, 2, 10'000);
    check_between("the number of digits", grid.digits, 1, 1000);
    check_between("the number of group counts", static_cast<int>(grid.groups.size()), 1, 32);
    for (const int groups : grid.groups) check_between("a number of groups", groups, 1, 4096);
    for (const int methods : grid.methods) check_between("a number of methods", methods, 1, 16'384);
    if (!std::has_single_bit(grid.region) || grid.region < (16 << 10) || grid.region > (1 << 30)) {
        throw UsageError("the size of a region must be a power of two from 16k to 1g");
    }
    for (const int methods : grid.methods) {
        uint64_t regions = 0;
        for (const Arrangement& arrangement : arrangements_of(grid, methods)) {
            regions += place_groups(arrangement, grid.region, stride).size();
        }
        if (regions * grid.region > most_addresses ||
            (grid.huge_pages && regions * std::min(grid.region, region_bytes) > most_huge_bytes)) {
            throw UsageError("all layouts exist at once, and their {} regions are too many; give fewer --groups",
                             regions);
        }
    }
}

std::vector<GridCell> run_grid(const Grid& grid, const Round& round, double alpha,
                               const std::function<void(double)>& progress) {
    const std::set<int> method_counts(grid.methods.begin(), grid.methods.end());
    std::vector<GridCell> cells;
    for (const int methods : method_counts) {
        for (const Arrangement& arrangement : arrangements_of(grid, methods)) cells.push_back({arrangement});
    }
    // Every round covers the whole grid, so that a slow minute falls on all its rows alike.
    double done = 0;
    for (int i = 0; i < grid.rounds; ++i) {
        auto cell = cells.begin();
        for (const int methods : method_counts) {
            for (const double seconds : round(arrangements_of(grid, methods))) (cell++)->rounds.push_back(seconds);
            progress(++done / grid.rounds / static_cast<double>(method_counts.size()));
        }
    }
    judge_cells(cells, alpha);
    return cells;
}

}  // namespace perfgap::codecache
