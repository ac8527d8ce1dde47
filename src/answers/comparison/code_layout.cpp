#include "answers/comparison/code_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.h"

namespace perfgap::answers {
namespace {

using codecache::Measure;
using codecache::MeasureChange;

struct MeasureName {
    const char *key, *phrase;
};

constexpr auto measure_names = std::to_array<MeasureName>({{"regions", "regions of 2 MiB"},
                                                           {"pages", "pages"},
                                                           {"sparsity", "ratio of pages used to pages needed"},
                                                           {"crowding", "crowding of sets"},
                                                           {"crossing_pct", "time called from another region"}});

report::Cell measure_cell(Measure measure, double value) {
    return measure == Measure::crossing ? report::percent(value) : report::number(value);
}

report::EstimateCells layout_change_cells(const MeasureChange& change, double alpha) {
    const auto [low, high] = change.delta.interval(alpha);
    return report::estimate(change.delta.value, low, high, [&](double value) {
        report::Cell cell = measure_cell(change.measure, value);
        if (value > 0) cell.shown.insert(0, "+");
        return cell;
    });
}

}  // namespace

report::Table layout_change_table(std::span<const MeasureChange> changes, const experiment::Pairing& pairing,
                                  double alpha) {
    using enum report::Audience;
    report::Table table{
        .key = "code_layout",
        .title = "Layout of the hot code",
        .note =
            "Of the methods that hold 90% of the samples in compiled methods. Lower is better in every row. Crowding "
            "is how much their addresses collide in the CPU's tables, where 1 is as by chance.",
        .columns = {{"benchmark"},
                    {"measure"},
                    {"a", pairing.a},
                    {"b", pairing.b},
                    {"delta", "", scripts},
                    {"low", "", scripts},
                    {"high", "", scripts},
                    {"interval", fmt::format("{:g}% CI", 100 - alpha * 100), people},
                    {"significant", "changed"}},
        .detail = true};
    for (const MeasureChange& change : changes) {
        const auto cell = [&](double value) { return measure_cell(change.measure, value); };
        const report::EstimateCells delta = layout_change_cells(change, alpha);
        const MeasureName& name = measure_names[index_of(change.measure)];
        table.rows.push_back({report::text(pairing.name),
                              {name.key, name.phrase},
                              cell(change.a),
                              cell(change.b),
                              delta.value,
                              delta.low,
                              delta.high,
                              delta.interval(),
                              report::flag(change.changed)});
    }
    return table;
}

}  // namespace perfgap::answers
