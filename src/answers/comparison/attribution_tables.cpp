#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "answers/comparison/attribution.h"

namespace perfgap::answers {
namespace {

using profile::Part;
using report::Audience;
using report::Tone;

struct TextColumn {
    report::Column column;
    std::string Part::* field;
};

std::vector<report::Cell> row_of(const Part& part, const std::vector<TextColumn>& texts, const AttributionView& view) {
    const stats::Difference& difference = part.difference;
    const double delta = difference.delta.value;
    report::EstimateCells change = view.cells_of(difference.delta);
    const Tone tone = difference.significant ? (delta > 0 ? Tone::bad : Tone::good) : Tone::muted;
    change.value.tone = tone;
    std::vector<report::Cell> row{report::text(part.name), report::text(view.benchmark)};
    for (const TextColumn& text : texts) row.push_back(report::text(part.*text.field));
    row.insert(row.end(), {{difference.a, view.amount(difference.a)},
                           {difference.b, view.amount(difference.b)},
                           change.value,
                           change.low,
                           change.high,
                           difference.a > 0 ? report::percent(delta / difference.a, true) : report::Cell{},
                           change.interval(),
                           {difference.significant, difference.significant ? "yes" : "no", tone}});
    return row;
}

report::Table table_of(std::string key, std::string title, const std::vector<Part>& parts,
                       const std::vector<TextColumn>& texts, const AttributionView& view) {
    report::Table table{.key = std::move(key), .title = std::move(title), .columns = {{"name"}, {"benchmark"}}};
    for (const TextColumn& text : texts) table.columns.push_back(text.column);
    table.columns.insert(table.columns.end(), {{"a", view.a_name},
                                               {"b", view.b_name},
                                               {"delta", "change"},
                                               {"low", "", Audience::scripts},
                                               {"high", "", Audience::scripts},
                                               {"change_pct", "%"},
                                               {"interval", "", Audience::people},
                                               {"significant", "sig."}});
    for (const Part& part : parts) table.rows.push_back(row_of(part, texts, view));
    const auto significant = std::ranges::count_if(parts, [](const Part& part) { return part.difference.significant; });
    table.default_limit = std::clamp<size_t>(significant, 3, 10);
    return table;
}

// A table whose rows add up to the total change.
report::Table whole_table_of(std::string key, const std::string& grouping, const std::vector<Part>& parts,
                             const std::vector<TextColumn>& texts, const AttributionView& view) {
    report::Table table = table_of(std::move(key), fmt::format("{} by {}", view.subject, grouping), parts, texts, view);
    table.rows.push_back(row_of({.name = remainder_name, .difference = view.remainder(parts)}, texts, view));
    return table;
}

}  // namespace

std::vector<report::Table> event_tables(const AttributionView& view, const std::vector<profile::EventChange>& changes,
                                        const std::string& per) {
    constexpr std::array<const char*, profile::measure_count> keys{"allocations", "objects", "locks", "exceptions"};
    std::vector<report::Table> tables;
    for (const profile::EventChange& change : changes) {
        const AttributionView own = view_of_measure(view, change.measure, per);
        report::Table table =
            table_of(keys[static_cast<size_t>(change.measure)], own.subject + " by site", change.sites,
                     {{{"class"}, &Part::type},
                      {{"caller", "called from"}, &Part::caller},
                      {{"moved_from", "", Audience::scripts}, &Part::moved_from}},
                     own);
        table.note = fmt::format("In all: {} against {}.", own.amount(change.total.a), own.amount(change.total.b));
        tables.push_back(std::move(table));
    }
    return tables;
}

std::vector<report::Table> attribution_tables(const AttributionView& view) {
    const profile::Attribution& attribution = view.attribution;
    const TextColumn caller{{"caller", "called from"}, &Part::caller};

    report::Table modules = whole_table_of("modules", "module", attribution.modules, {}, view);
    modules.default_limit = 8;
    if (const double rest = view.remainder(attribution.modules).delta.value; rest != 0) {
        modules.note = fmt::format("{} is {}: noise in the totals, or a change of all code alike.", remainder_name,
                                   view.signed_amount(rest));
    }
    report::Table symbols = whole_table_of("symbols", "symbol", attribution.symbols,
                                           {{{"module", "", Audience::scripts}, &Part::module},
                                            {{"caller", "", Audience::scripts}, &Part::caller},
                                            {{"moved_from", "", Audience::scripts}, &Part::moved_from}},
                                           view);
    report::Table methods = table_of("methods", "Methods, with all that they call", attribution.methods,
                                     {{{"caller", "", Audience::scripts}, &Part::caller}}, view);
    report::Table callers = table_of("callers", "Changed symbols by caller", attribution.callers, {caller}, view);
    report::Table processes = whole_table_of("processes", "process", attribution.processes, {}, view);

    std::vector<Part> moves;
    std::ranges::copy_if(attribution.symbols, std::back_inserter(moves),
                         [](const Part& part) { return !part.moved_from.empty() && !part.difference.significant; });
    report::Table moved =
        table_of("moved", "Cost that only moved", moves, {{{"moved_from", "from"}, &Part::moved_from}}, view);
    return {std::move(modules), std::move(symbols),   std::move(methods),
            std::move(callers), std::move(processes), std::move(moved)};
}

}  // namespace perfgap::answers
