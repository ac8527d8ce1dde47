#include <algorithm>

#include "answers/codecache/layout_view.h"

namespace perfgap::answers {
namespace {

using codecache::Use;

// The map has one colour for the hot set's instructions and headers.
uint8_t main_kind(codecache::Usage usage) {
    usage[Use::headers] += std::exchange(usage[Use::hot], 0);
    return std::ranges::max_element(usage.bytes) - usage.bytes.begin() - 1;
}

report::Figure code_heat_map(const LayoutView& view) {
    report::HeatMap map{.cell_bytes = codecache::tile_bytes,
                        .kinds = {"Hot method, not sampled here", "Dead, not yet freed", "Profiled, not yet optimised",
                                  "Cold methods", "Stubs and the interpreter", "Free"}};
    for (const codecache::Region& region : view.layout.regions) {
        report::HeatMap::Row& row = map.rows.emplace_back(report::HeatMap::Row{region.address});
        for (const codecache::Tile& tile : region.tiles) {
            row.cells.push_back({main_kind(tile.usage), static_cast<double>(tile.samples),
                                 tile.samples > 0 ? view.name_of(tile.hottest) : ""});
        }
    }
    return {"The code cache",
            "A row is a region of 2 MiB and a cell is 16 KiB. A cell without samples shows what fills most of it. "
            "Regions without code are left out. It is good if the warm colours lie together in few rows.",
            std::move(map)};
}

report::Figure spread_over_time(const LayoutView& view, const char* title,
                                codecache::Spread codecache::Footprint::* unit) {
    report::Curves curves{.lines = {{"In use"}, {"Needed if they lay end to end"}}};
    for (const codecache::Period& period : view.layout.periods) {
        const codecache::Spread& spread = period.placement.hot.footprint.*unit;
        for (const int64_t time : {period.range.begin, period.range.end}) {
            for (report::Curves::Line& line : curves.lines) line.seconds.push_back(view.seconds_at(time));
            curves.lines[0].values.push_back(static_cast<double>(spread.touched));
            curves.lines[1].values.push_back(static_cast<double>(spread.fewest));
        }
    }
    return {title, "Of the methods that hold 90% of each period's samples. The closer the two lines, the better.",
            std::move(curves)};
}

}  // namespace

std::vector<report::Figure> layout_figures(const LayoutView& view) {
    std::vector<report::Figure> figures{code_heat_map(view)};
    if (view.layout.periods.size() > 1) {
        figures.push_back(spread_over_time(view, "Regions of 2 MiB over time", &codecache::Footprint::regions));
        figures.push_back(spread_over_time(view, "Pages of 4 KiB over time", &codecache::Footprint::pages));
    }
    return figures;
}

}  // namespace perfgap::answers
