#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/jit/sections.h"
#include "base/units.h"
#include "jit/census.h"

namespace perfgap::answers {
namespace {

using JitRuns = std::span<const jit::CompilerRun>;

constexpr size_t slices_in_jit_table = 12, slices_in_jit_figure = 500;

report::Cell whole(uint64_t count) { return report::count(static_cast<int64_t>(count)); }

report::Cell part_of(uint64_t part, uint64_t all) {
    return report::percent(static_cast<double>(part) / static_cast<double>(all));
}

// A count of what happens to be listed is no count of compilations, least of all 0.
double listed_compilations(const jit::Census& census) {
    return census.lists_all || census.all.compilations > 0 ? census.all.compilations : jit::unknown;
}

std::string census_sentence(const jit::Census& census, size_t runs) {
    const std::string where = runs > 1 ? fmt::format(" in {} runs together", runs) : "";
    const std::string listed = format_number(census.all.compilations);
    if (!census.lists_all) {
        if (std::isnan(census.counted_by_jvm) && census.all.compilations == 0)
            return "The input lists no compilations.";
        if (std::isnan(census.counted_by_jvm))
            return fmt::format("The input lists {} of an unknown number of compilations{}.", listed, where);
        return fmt::format("The JIT made {} compilations{}, of which the input lists {}.",
                           format_number(census.counted_by_jvm), where, census.all.compilations > 0 ? listed : "none");
    }
    if (census.tiers.empty()) return "The JIT compiled nothing.";
    const auto& [top, totals] = *census.tiers.rbegin();
    return fmt::format("The JIT made {} compilations of {} methods{}, {} of them {} {}.", listed,
                       format_number(census.methods), where, format_number(totals.compilations),
                       is_hotspot(top) ? "in tier" : "at the level", description_of(top));
}

std::string laggard_sentence(const jit::Laggard& first) {
    const bool interpreted = first.heat.interpreted >= first.heat.low_tier;
    return fmt::format("{} still ran {} in the second half, for {} of the time in Java code{}{}.", first.method,
                       interpreted ? "interpreted" : "in a low tier", format_percent(first.share),
                       first.reason.empty() ? "" : ": ", first.reason);
}

std::vector<report::Fact> census_facts(const jit::Census& census, size_t runs) {
    using enum Unit;
    const auto title = [](double value, const char* text) { return std::isnan(value) ? "" : text; };
    const auto fact = [&](const char* key, const char* text, double value, Unit unit = number) {
        return report::Fact{key, title(value, text), cell_if_known(value, unit)};
    };
    const auto if_all = [&](double value) { return census.lists_all ? value : jit::unknown; };
    return {{"runs", "", whole(runs)},
            {"complete", "", report::flag(census.lists_all)},
            fact("compilations", "", listed_compilations(census)),
            fact("jvm_compilations", "", census.counted_by_jvm),
            fact("methods", "", census.methods),
            fact("native_wrappers", "", census.native_wrappers),
            fact("code_bytes", "Code", census.code_bytes, bytes),
            fact("compile_seconds", "Compile time", census.compile_seconds, seconds),
            fact("osr", "For running loops (OSR)", if_all(census.all.osr)),
            fact("recompilations", "Recompilations", census.recompilations),
            fact("deoptimisations", "Deoptimisations", census.deoptimisations),
            fact("failures", "Failures", census.failures)};
}

report::Table jit_tiers_table(const jit::Census& census) {
    using enum report::Audience;
    const jit::TierTotals& all = census.all;
    report::Table table{.key = "tiers",
                        .title = census.lists_all ? "By tier" : "By tier, as far as listed",
                        .columns = {{"tier", "Tier"},
                                    {"compilations", "Compilations"},
                                    {"osr", "OSR"},
                                    {"code_bytes", "Code", all.sized > 0 ? everyone : scripts},
                                    {"compile_seconds", "Compile time", all.timed > 0 ? everyone : scripts}}};
    for (const auto& [what, known] : {std::pair("Sizes", all.sized), std::pair("Times", all.timed)}) {
        if (known == 0 || known == all.compilations) continue;
        table.note +=
            fmt::format("{}{} are known for {} of them.", table.note.empty() ? "" : " ", what, format_number(known));
    }
    for (const auto& [tier, totals] : census.tiers) {
        table.rows.push_back({tier_cell(tier), cell_if_known(totals.compilations), cell_if_known(totals.osr),
                              cell_if_known(totals.code_bytes, Unit::bytes),
                              cell_if_known(totals.seconds, Unit::seconds)});
    }
    return table;
}

template <typename Rows>
report::Audience shown_if_any_reason(const Rows& rows) {
    const bool any = std::ranges::any_of(rows, [](const auto& row) { return !row.reason.empty(); });
    return any ? report::Audience::everyone : report::Audience::scripts;
}

report::Table laggards_table(const std::vector<jit::Laggard>& laggards, bool knows_tiers) {
    report::Table table{
        .key = "slow",
        .title = "Hot methods still interpreted or in a low tier",
        .note =
            "Late is the share of the second half's samples in Java code that were slow ones of "
            "this method. The other shares are of its own samples in the whole run.",
        .columns = {{"name", "Method"},
                    {"late_pct", "Late"},
                    {"samples", "Samples"},
                    {"interpreted_pct", "Interpreted"},
                    {"low_tier_pct", "Low tier", knows_tiers ? report::Audience::everyone : report::Audience::scripts},
                    {"tier", "Reached", knows_tiers ? report::Audience::everyone : report::Audience::scripts},
                    {"reason", "Why", shown_if_any_reason(laggards)}},
        .default_limit = 10};
    table.rows.reserve(laggards.size());
    for (const jit::Laggard& row : laggards) {
        table.rows.push_back({report::text(row.method), report::percent(row.share), whole(row.heat.self),
                              part_of(row.heat.interpreted, row.heat.self),
                              knows_tiers ? part_of(row.heat.low_tier, row.heat.self) : report::Cell{},
                              knows_tiers ? tier_cell(row.tier) : report::Cell{}, text_if_any(row.reason)});
    }
    return table;
}

report::Table churn_table(JitRuns runs, const jit::Census& census) {
    using enum report::Audience;
    const std::vector<jit::Churn> churn = churn_of(runs);
    const bool tells_deoptimisations = !std::isnan(census.deoptimisations);
    report::Table table{.key = "recompiled",
                        .title = "Recompiled and deoptimised methods",
                        .columns = {{"name", "Method"},
                                    {"compilations", "Compilations", census.lists_all ? everyone : scripts},
                                    {"recompilations", "Again", census.lists_all ? everyone : scripts},
                                    {"deoptimisations", "Deoptimised", tells_deoptimisations ? everyone : scripts},
                                    {"reason", "Mostly for", shown_if_any_reason(churn)}},
                        .default_limit = 10};
    const auto count_if_told = [](bool is_told, uint64_t count) { return is_told ? whole(count) : report::Cell{}; };
    table.rows.reserve(churn.size());
    for (const jit::Churn& row : churn) {
        table.rows.push_back({report::text(row.method), count_if_told(census.lists_all, row.compilations),
                              count_if_told(census.lists_all, row.recompilations),
                              count_if_told(tells_deoptimisations, row.deoptimisations), text_if_any(row.reason)});
    }
    return table;
}

report::Table jit_failures_table(JitRuns runs) {
    report::Table table{
        .key = "failures",
        .title = "Failed and refused compilations",
        .columns = {{"name", "Method"}, {"tier", "Tier"}, {"failures", "Failures"}, {"reason", "Reason"}},
        .default_limit = 10};
    for (const jit::Failure& row : failures_of(runs)) {
        table.rows.push_back(
            {text_if_any(row.method), row.tier == jit::Tier::none ? report::Cell{} : tier_cell(row.tier),
             row.count > 0 ? whole(row.count) : report::Cell{int64_t{0}, "refused"}, text_if_any(row.reason)});
    }
    return table;
}

report::Table jit_timeline_table(JitRuns runs, const jit::Census& census) {
    using enum report::Audience;
    const jit::Timeline timeline = timeline_of(runs, slices_in_jit_table);
    const bool tells_deoptimisations = !std::isnan(census.deoptimisations),
               tells_sizes = !std::isnan(census.code_bytes);
    report::Table table{
        .key = "timeline",
        .title = "Over time",
        .columns = {{"until_seconds", "Until"},
                    {"compilations", "Compilations", census.lists_all ? everyone : scripts},
                    {"code_bytes", "Code", tells_sizes ? everyone : scripts},
                    {"deoptimisations", "Deoptimisations", tells_deoptimisations ? everyone : scripts}}};
    if (!census.lists_all && (!tells_deoptimisations || census.deoptimisations == 0)) return table;
    double until = 0;
    for (const jit::Timeline::Slice& slice : timeline.slices) {
        table.rows.push_back({report::seconds(until += timeline.slice_seconds),
                              census.lists_all ? whole(slice.compilations) : report::Cell{},
                              tells_sizes ? report::bytes(static_cast<int64_t>(slice.code_bytes)) : report::Cell{},
                              tells_deoptimisations ? whole(slice.deoptimisations) : report::Cell{}});
    }
    return table;
}

template <typename AmountOf>
report::Curves::Line running_total(const jit::Timeline& timeline, std::string group, AmountOf amount_of) {
    report::Curves::Line line{std::move(group), {0}, {0}};
    for (const jit::Timeline::Slice& slice : timeline.slices) {
        line.seconds.push_back(static_cast<double>(line.seconds.size()) * timeline.slice_seconds);
        line.values.push_back(line.values.back() + static_cast<double>(amount_of(slice)));
    }
    return line;
}

std::vector<report::Figure> census_figures(JitRuns runs, const jit::Census& census) {
    using Slice = jit::Timeline::Slice;
    const jit::Timeline timeline = timeline_of(runs, slices_in_jit_figure);
    if (timeline.slices.empty()) return {};
    report::Curves counts;
    for (const auto& entry : census.tiers) {
        const jit::Tier tier = entry.first;
        counts.lines.push_back(
            running_total(timeline, fmt::format("tier {}", description_of(tier)),
                          [&](const Slice& s) { return s.tiers.contains(tier) ? s.tiers.at(tier) : 0; }));
    }
    if (!std::isnan(census.deoptimisations))
        counts.lines.push_back(running_total(timeline, "deoptimisations", std::mem_fn(&Slice::deoptimisations)));
    std::vector<report::Figure> figures{{census.lists_all ? "Compilations" : "Listed compilations",
                                         "In all, since the JVM started.", std::move(counts)}};
    if (!std::isnan(census.code_bytes)) {
        figures.push_back(
            {"Compiled code", "In all, with what has since been replaced.",
             report::Curves{Unit::bytes, {running_total(timeline, "code", std::mem_fn(&Slice::code_bytes))}}});
    }
    return figures;
}

}  // namespace

report::Cell cell_if_known(double value, Unit unit) {
    if (std::isnan(value)) return {};
    if (unit == Unit::seconds) return report::seconds(value);
    if (unit == Unit::bytes) return report::bytes(std::llround(value));
    return value == std::floor(value) ? report::count(std::llround(value)) : report::number(value);
}

report::Cell tier_cell(jit::Tier tier) {
    if (!is_hotspot(tier)) return report::text(std::string(name_of(tier)));
    return {static_cast<int64_t>(tier), std::string(description_of(tier))};
}

report::Cell text_if_any(std::string_view text) {
    return text.empty() ? report::Cell{} : report::text(std::string(text));
}

report::Curves::Line compilations_line(JitRuns runs, std::string group) {
    return running_total(timeline_of(runs, slices_in_jit_figure), std::move(group),
                         std::mem_fn(&jit::Timeline::Slice::compilations));
}

report::Table jit_runs_table(JitRuns runs) {
    report::Table table{.key = "runs",
                        .title = "Runs",
                        .columns = {{"file", "Files"},
                                    {"compilations", "Compilations"},
                                    {"code_bytes", "Code"},
                                    {"compile_seconds", "Compile time"},
                                    {"deoptimisations", "Deoptimisations"},
                                    {"samples", "Samples in Java"}},
                        .detail = true};
    table.rows.reserve(runs.size());
    for (const jit::CompilerRun& run : runs) {
        const jit::Census census = jit::census_of({&run, 1});
        table.rows.push_back(
            {report::text(run.file), cell_if_known(listed_compilations(census)),
             cell_if_known(census.code_bytes, Unit::bytes), cell_if_known(census.compile_seconds, Unit::seconds),
             cell_if_known(census.deoptimisations), run.heat.samples > 0 ? whole(run.heat.samples) : report::Cell{}});
    }
    return table;
}

std::string jit_blind_spots(JitRuns runs) {
    const jit::Census census = census_of(runs);
    const auto in_any = [&](auto test) { return std::ranges::any_of(runs, test); };
    std::vector<std::string_view> missing;
    const auto add = [&](bool applies, std::string_view what) {
        if (applies) missing.push_back(what);
    };
    add(!census.lists_all, "recompilations");
    add(std::isnan(census.code_bytes), "code size");
    add(std::isnan(census.compile_seconds), "compile time");
    add(!std::isnan(census.compile_seconds) && census.all.timed == 0, "compile time by tier");
    add(std::isnan(census.deoptimisations), "deoptimisations");
    add(census.deoptimisations > 0 &&
            in_any([](const jit::CompilerRun& run) { return run.deoptimisations.detail == jit::Detail::methods; }),
        "why code was deoptimised");
    add(std::isnan(census.failures), "failures");
    add(in_any([](const jit::CompilerRun& run) { return run.failures.unlisted > 0; }), "which compilations failed");
    add(!census.tiers.empty() && timeline_of(runs, 1).slices.empty(), "times");
    add(!in_any([](const jit::CompilerRun& run) { return run.heat.samples > 0; }), "which methods are hot");
    return fmt::format("{}", fmt::join(missing, ", "));
}

void add_jit_census(report::Document& document, JitRuns runs) {
    constexpr double least_share_to_mention = 0.05;
    constexpr uint64_t least_samples_to_mention = 10;
    const jit::Census census = census_of(runs);
    const std::vector<jit::Laggard> laggards = laggards_of(runs);
    document.headline.push_back(census_sentence(census, runs.size()));
    if (!laggards.empty() && laggards[0].share >= least_share_to_mention &&
        laggards[0].heat.late_slow >= least_samples_to_mention) {
        document.headline.push_back(laggard_sentence(laggards[0]));
    }
    document.summary = census_facts(census, runs.size());
    document.tables = {jit_tiers_table(census),  laggards_table(laggards, census.lists_all), churn_table(runs, census),
                       jit_failures_table(runs), jit_timeline_table(runs, census),           jit_runs_table(runs)};
    document.figures = census_figures(runs, census);
}

}  // namespace perfgap::answers
