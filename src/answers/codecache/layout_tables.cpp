#include <fmt/core.h>

#include <algorithm>

#include "answers/codecache/layout_view.h"
#include "base/units.h"
#include "profile/openj9.h"

namespace perfgap::answers {
namespace {

using codecache::Footprint;
using codecache::Use;

report::Cell code_address(uint64_t address) { return report::text(fmt::format("0x{:x}", address)); }

// A figure of the hot set takes two cells: people see both ends of its range in the first.
template <typename Get>
void add_range(std::vector<report::Cell>& row, const codecache::HotSet& set, report::Cell (*cell)(int64_t), Get get) {
    report::Cell low = cell(get(set.footprint));
    const report::Cell high = set.ceiling ? cell(get(*set.ceiling)) : report::Cell{};
    if (!set.ceiling) low.shown += "+";
    if (set.ceiling && high.shown != low.shown) low.shown += " to " + high.shown;
    row.insert(row.end(), {low, high});
}

std::string hot_sets_note(const codecache::CodeLayout& layout) {
    const bool is_open = !layout.core.ceiling || !layout.placement.hot.ceiling;
    return fmt::format(
        "The fewest methods that hold that share of the samples in compiled methods, and how many regions (2 MiB), "
        "pages (4 KiB) and cache lines (64 B) their instructions touch. \"Fewest\" is how many would do if the "
        "instructions lay end to end, and \"packed\" if they kept their headers, which is the best that a JVM can do. "
        "Ranges allow for what sampling missed{}.",
        is_open ? ", and + means at least so many" : "");
}

report::Table hot_sets_table(const LayoutView& view) {
    using enum report::Audience;
    report::Table table{.key = "hot_sets",
                        .title = "Hot sets",
                        .note = hot_sets_note(view.layout),
                        .columns = {{"share_pct", "share"},
                                    {"methods"},
                                    {"methods_high", "", scripts},
                                    {"bytes"},
                                    {"bytes_high", "", scripts}}};
    for (const std::string unit : {"regions", "pages", "lines"}) {
        table.columns.insert(table.columns.end(), {{unit, unit == "lines" ? "cache lines" : ""},
                                                   {unit + "_high", "", scripts},
                                                   {"min_" + unit, "fewest"},
                                                   {"packed_" + unit, "packed", unit == "pages" ? everyone : scripts}});
    }
    for (const codecache::HotSet* set : {&view.layout.core, &view.layout.placement.hot}) {
        if (set->methods.empty()) continue;
        std::vector<report::Cell> row{{set->share * 100, fmt::format("{:g}%", set->share * 100)}};
        add_range(row, *set, report::count, [](const Footprint& of) { return of.methods; });
        add_range(row, *set, report::bytes, [](const Footprint& of) { return of.bytes; });
        for (const auto unit : {&Footprint::regions, &Footprint::pages, &Footprint::lines}) {
            add_range(row, *set, report::count, [&](const Footprint& of) { return (of.*unit).touched; });
            row.push_back(report::count((set->footprint.*unit).fewest));
            row.push_back(report::count((set->footprint.*unit).packed));
        }
        table.rows.push_back(std::move(row));
    }
    return table;
}

report::Table code_regions_table(const LayoutView& view) {
    report::Table table{.key = "regions",
                        .title = "Regions of 2 MiB that have samples",
                        .note =
                            "What fills each: the hot methods' instructions and their headers, dead methods that are "
                            "not yet freed, profiled ones that wait for the optimising compiler, other cold ones, and "
                            "the JVM's stubs. It is best if the hot code is in few rows.",
                        .columns = {{"address"},
                                    {"samples"},
                                    {"hot_methods", "hot methods"},
                                    {"hot_bytes", "hot"},
                                    {"header_bytes", "headers"},
                                    {"dead_bytes", "dead"},
                                    {"profiled_bytes", "profiled"},
                                    {"cold_bytes", "cold"},
                                    {"stub_bytes", "stubs"},
                                    {"free_bytes", "free"}},
                        .default_limit = 10};
    std::vector<const codecache::Region*> sampled;
    for (const codecache::Region& region : view.layout.regions) {
        if (region.samples > 0 || region.usage[Use::hot] > 0) sampled.push_back(&region);
    }
    std::ranges::stable_sort(sampled, std::greater(), &codecache::Region::samples);
    for (const codecache::Region* region : sampled) {
        auto& row = table.rows.emplace_back(std::vector{code_address(region->address), report::count(region->samples),
                                                        report::count(region->hot_methods)});
        for (const int64_t bytes : region->usage.bytes) row.push_back(report::bytes(bytes));
    }
    return table;
}

report::Table collisions_table(const LayoutView& view) {
    report::Table table{
        .key = "collisions",
        .title = "Collisions in tables of typical size",
        .note = fmt::format(
            "A CPU files cache lines or pages (entries) into sets by their addresses, and those in one set push each "
            "other out. \"Per set\" is how many share an entry's set, and crowding is that divided by what chance "
            "would give. Near 1 is good; above {}, with over {} per set, it can cost time.",
            codecache::clearly_worse, codecache::harmless_per_set),
        .columns = {{"table"},
                    {"entries"},
                    {"sets"},
                    {"sets_used", "used"},
                    {"fullest"},
                    {"per_set", "per set"},
                    {"by_chance", "by chance"},
                    {"crowding"}}};
    for (const codecache::Collisions& found : view.layout.placement.collisions) {
        if (found.entries == 0) continue;
        table.rows.push_back({report::text(std::string(found.model.name)), report::count(found.entries),
                              report::count(static_cast<int64_t>(found.model.sets)), report::count(found.sets_used),
                              report::count(found.fullest), report::number(found.per_set),
                              report::number(found.by_chance), report::number(found.crowding())});
    }
    return table;
}

report::Table crossing_calls_table(const LayoutView& view) {
    report::Table table{
        .key = "calls",
        .title = "Calls that cross regions",
        .note =
            "A call into another region needs one more entry in the CPU's tables, which matters only if the hot code "
            "is scattered. Samples measure the time in the callee, and not the number of calls.",
        .columns = {{"samples"}, {"distance"}, {"caller"}, {"callee"}},
        .default_limit = 5};
    const auto& code = view.layout.hits.code;
    for (const codecache::Call& call : view.layout.crossing_calls) {
        const auto [low, high] = std::minmax(code[call.caller].address, code[call.callee].address);
        table.rows.push_back({report::count(call.samples), report::bytes(static_cast<int64_t>(high - low)),
                              report::text(view.name_of(call.caller)), report::text(view.name_of(call.callee))});
    }
    return table;
}

report::Table periods_table(const LayoutView& view) {
    using enum report::Audience;
    report::Table table{
        .key = "periods",
        .title = "Over time",
        .note =
            "The 90% set of periods with equal numbers of samples. Crossing is the share of its time that was called "
            "from another region. The last three columns are of the whole cache, at the period's end.",
        .columns = {{"from"},
                    {"to", "", scripts},
                    {"hot_methods", "methods"},
                    {"hot_bytes", "bytes"},
                    {"regions"},
                    {"min_regions", "", scripts},
                    {"pages"},
                    {"min_pages", "fewest"},
                    {"lines", "", scripts},
                    {"min_lines", "", scripts},
                    {"crossing_pct", "crossing"},
                    {"crossing_low_pct", "", scripts},
                    {"crossing_high_pct", "", scripts},
                    {"crowding"},
                    {"optimised_bytes", "optimised"},
                    {"profiled_bytes", "profiled"},
                    {"dead_bytes", "dead"}},
        .detail = view.layout.periods.size() < 2};
    for (const auto& [range, placement, usage] : view.layout.periods) {
        const Footprint& set = placement.hot.footprint;
        const profile::Share crossing = view.crossing_share(placement.crossings);
        table.rows.push_back(
            {report::seconds(view.seconds_at(range.begin)), report::seconds(view.seconds_at(range.end)),
             report::count(set.methods), report::bytes(set.bytes), report::count(set.regions.touched),
             report::count(set.regions.fewest), report::count(set.pages.touched), report::count(set.pages.fewest),
             report::count(set.lines.touched), report::count(set.lines.fewest), report::percent(crossing.value),
             report::percent(crossing.low), report::percent(crossing.high),
             report::number(placement.worst_collisions().crowding()), report::bytes(usage[Use::cold]),
             report::bytes(usage[Use::profiled]), report::bytes(usage[Use::dead])});
    }
    return table;
}

report::Table hot_methods_table(const LayoutView& view) {
    report::Table table{.key = "methods",
                        .title = "Hot methods",
                        .columns = {{"name"}, {"samples"}, {"tier"}, {"osr", "loop entry"}, {"address"}, {"bytes"}},
                        .detail = true};
    for (const auto& [index, samples] : view.layout.placement.hot.methods) {
        const codecache::CodeRange& code = view.layout.hits.code[index];
        const std::string_view level = profile::openj9_level(code.tier);
        table.rows.push_back({report::text(view.name_of(index)), report::count(samples),
                              level.empty() ? report::count(code.tier) : report::text(std::string(level)),
                              report::flag(code.osr), code_address(code.address), report::bytes(code.size)});
    }
    return table;
}

}  // namespace

std::vector<report::Table> layout_tables(const LayoutView& view) {
    std::vector<report::Table> tables;
    for (const auto make : {hot_sets_table, code_regions_table, collisions_table, crossing_calls_table, periods_table,
                            hot_methods_table}) {
        tables.push_back(make(view));
    }
    return tables;
}

}  // namespace perfgap::answers
