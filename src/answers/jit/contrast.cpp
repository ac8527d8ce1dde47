#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "answers/comparison/verdicts.h"
#include "answers/jit/sections.h"
#include "base/units.h"
#include "jit/census.h"
#include "stats/change.h"

namespace perfgap::answers {
namespace {

using jit::CallDifference;
using jit::MethodDifference;
using RunCensuses = std::array<std::vector<jit::Census>, 2>;

RunCensuses censuses_of(const jit::Sides& sides) {
    RunCensuses censuses;
    for (const size_t side : {0, 1}) {
        censuses[side].reserve(sides[side].size());
        for (const jit::CompilerRun& run : sides[side]) censuses[side].push_back(jit::census_of({&run, 1}));
    }
    return censuses;
}

struct JitMeasure {
    const char *key, *title;
    Unit unit;
    double (*of)(const jit::Census&);
};

constexpr std::array<JitMeasure, 7> jit_measures{{
    {"compilations", "Compilations", Unit::number,
     [](const jit::Census& c) { return c.lists_all ? c.all.compilations : c.counted_by_jvm; }},
    {"methods", "Methods", Unit::number, [](const jit::Census& c) { return c.methods; }},
    {"code_bytes", "Code", Unit::bytes, [](const jit::Census& c) { return c.code_bytes; }},
    {"compile_seconds", "Compile time", Unit::seconds, [](const jit::Census& c) { return c.compile_seconds; }},
    {"recompilations", "Recompilations", Unit::number, [](const jit::Census& c) { return c.recompilations; }},
    {"deoptimisations", "Deoptimisations", Unit::number, [](const jit::Census& c) { return c.deoptimisations; }},
    {"failures", "Failures", Unit::number, [](const jit::Census& c) { return c.failures; }},
}};

// Of the runs that tell it.
std::vector<double> values_of(const JitMeasure& measure, const std::vector<jit::Census>& censuses) {
    std::vector<double> values(censuses.size());
    std::ranges::transform(censuses, values.begin(), measure.of);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values;
}

report::Table jit_totals_table(const JitComparison& comparison, const RunCensuses& censuses) {
    using enum report::Audience;
    report::Table table{.key = "jit_totals",
                        .title = "The JIT's work in a run",
                        .columns = {{"benchmark"},
                                    {"measure", "Measure"},
                                    {"a", comparison.names[0]},
                                    {"b", comparison.names[1]},
                                    {"change_pct", "Change"},
                                    {"low_pct", "", scripts},
                                    {"high_pct", "", scripts},
                                    {"", fmt::format("{:g}% interval", 100 * comparison.confidence), people}}};
    for (const JitMeasure& measure : jit_measures) {
        const std::vector<double> a = values_of(measure, censuses[0]), b = values_of(measure, censuses[1]);
        if (a.empty() && b.empty()) continue;
        std::vector<report::Cell>& row =
            table.rows.emplace_back(std::vector<report::Cell>{report::text(comparison.benchmark),
                                                              {measure.key, measure.title},
                                                              cell_if_known(stats::summarize(a).mean, measure.unit),
                                                              cell_if_known(stats::summarize(b).mean, measure.unit)});
        row.resize(table.columns.size());
        if (a.empty() || b.empty()) continue;
        const stats::Change change = stats::unpaired_change(a, b);
        const auto [low, high] = change.interval(comparison.alpha);
        // A count can fall only to zero.
        const report::EstimateCells cells = report::percent_change(change.fraction, std::max(low, -1.0), high);
        std::ranges::copy(std::array{cells.value, cells.low, cells.high, cells.interval()}, row.begin() + 4);
    }
    return table;
}

report::Table tiers_by_side_table(const JitComparison& comparison) {
    using enum report::Audience;
    const std::array censuses{jit::census_of(comparison.sides[0]), jit::census_of(comparison.sides[1])};
    const auto audience = [&](double jit::TierTotals::* known) {
        return censuses[0].all.*known + censuses[1].all.*known > 0 ? everyone : scripts;
    };
    report::Table table{.key = "tiers",
                        .title = "By tier, in a run",
                        .note = censuses[0].lists_all && censuses[1].lists_all ? "" : "Only what is listed is counted.",
                        .columns = {{"tier", "Tier"},
                                    {"side", "Side"},
                                    {"compilations", "Compilations"},
                                    {"code_bytes", "Code", audience(&jit::TierTotals::sized)},
                                    {"compile_seconds", "Compile time", audience(&jit::TierTotals::timed)}},
                        .default_limit = 0,
                        .sorting = report::Sorting::within_groups};
    std::set<jit::Tier> tiers;
    for (const jit::Census& census : censuses) {
        for (const auto& [tier, totals] : census.tiers) tiers.insert(tier);
    }
    for (const jit::Tier tier : tiers) {
        for (const size_t side : {0, 1}) {
            const jit::Census& census = censuses[side];
            if (!census.lists_all && !census.tiers.contains(tier)) continue;
            const jit::TierTotals totals = census.tiers.contains(tier) ? census.tiers.at(tier) : jit::TierTotals{};
            const double count = totals.compilations / static_cast<double>(comparison.sides[side].size());
            // Some of the side's files may not tell sizes or times.
            table.rows.push_back({tier_cell(tier), report::text(comparison.names[side]), cell_if_known(count),
                                  cell_if_known(totals.code_bytes * count / totals.sized, Unit::bytes),
                                  cell_if_known(totals.seconds * count / totals.timed, Unit::seconds)});
        }
    }
    return table;
}

bool has_samples(const JitComparison& comparison) {
    return std::ranges::any_of(comparison.sides, [](std::span<const jit::CompilerRun> runs) {
        return std::ranges::any_of(runs, [](const jit::CompilerRun& run) { return run.heat.samples > 0; });
    });
}

// A table of differences, which ends with each side's share of the samples and the reason.
report::Table differences_table(const JitComparison& comparison, std::string key, std::string title,
                                std::vector<report::Column> columns) {
    const auto audience = has_samples(comparison) ? report::Audience::everyone : report::Audience::scripts;
    columns.insert(columns.begin(), {"benchmark"});
    columns.insert(columns.end(), {{"a_pct", "Time in " + comparison.names[0], audience},
                                   {"b_pct", "Time in " + comparison.names[1], audience},
                                   {"reason", "On the other side"}});
    return {.key = std::move(key), .title = std::move(title), .columns = std::move(columns), .default_limit = 10};
}

void add_difference_row(report::Table& table, const JitComparison& comparison, std::vector<report::Cell> row,
                        const std::array<double, 2>& shares, std::string_view reason) {
    row.insert(row.begin(), report::text(comparison.benchmark));
    for (const double share : shares) row.push_back(std::isnan(share) ? report::Cell{} : report::percent(share));
    row.push_back(text_if_any(reason));
    table.rows.push_back(std::move(row));
}

report::Cell runs_cell(size_t runs, size_t of) {
    return {static_cast<int64_t>(runs), fmt::format("{} of {}", runs, of)};
}

report::Table only_table(const JitComparison& comparison, const jit::MethodContrast& contrast, size_t side) {
    report::Table table =
        differences_table(comparison, side == 0 ? "only_a" : "only_b", "Compiled only in " + comparison.names[side],
                          {{"name", "Method"}, {"runs", "Runs"}, {"tier", "Tier"}});
    for (const MethodDifference& method : contrast.only[side]) {
        const jit::Tier tier = method.tiers[side];
        add_difference_row(table, comparison,
                           {report::text(method.method), runs_cell(method.runs, contrast.runs[side]),
                            tier == jit::Tier::none ? report::Cell{} : tier_cell(tier)},
                           method.shares, method.reason.empty() && method.runs_slowly ? "interpreted" : method.reason);
    }
    return table;
}

report::Table better_table(const JitComparison& comparison, const jit::MethodContrast& contrast) {
    report::Table table = differences_table(
        comparison, "other_tier", "In a higher tier on one side",
        {{"name", "Method"}, {"runs", "Runs"}, {"tier_a", comparison.names[0]}, {"tier_b", comparison.names[1]}});
    for (const MethodDifference& method : contrast.better) {
        add_difference_row(table, comparison,
                           {report::text(method.method), runs_cell(method.runs, contrast.runs[method.side]),
                            tier_cell(method.tiers[0]), tier_cell(method.tiers[1])},
                           method.shares, method.reason);
    }
    return table;
}

report::Table inlining_table(const JitComparison& comparison, const jit::CallContrast& contrast) {
    report::Table table = differences_table(comparison, "inlining", "Inlined on one side only",
                                            {{"name", "Method"},
                                             {"caller", "Called from"},
                                             {"inlined_in", "Inlined in"},
                                             {"runs", "Runs"},
                                             {"cause", "", report::Audience::scripts}});
    for (const CallDifference& call : contrast.calls) {
        add_difference_row(
            table, comparison,
            {report::text(call.callee), report::text(call.caller), report::text(comparison.names[call.side]),
             runs_cell(call.runs, contrast.runs[call.side]), text_if_any(call.cause)},
            call.shares, call.reason);
        if (!call.cause.empty()) table.rows.back().back().shown = fmt::format("{}: {}", call.cause, call.reason);
    }
    return table;
}

std::string because(const std::string& reason) { return reason.empty() ? "" : fmt::format(" ({})", reason); }

std::string method_sentence(const JitComparison& comparison, const MethodDifference& method) {
    const size_t other = 1 - method.side;
    const std::string &ahead = comparison.names[method.side], &behind = comparison.names[other];
    const std::string cost = method.shares[other] > 0 ? fmt::format(", where it takes {} of the time in Java code",
                                                                    format_percent(method.shares[other]))
                                                      : "";
    if (method.tiers[other] == jit::Tier::none) {
        return fmt::format("{} is compiled in {} but not in {}{}{}.", method.method, ahead, behind,
                           because(method.reason), cost);
    }
    return fmt::format("{} reaches tier {} in {} but only {} in {}{}{}.", method.method,
                       name_of(method.tiers[method.side]), ahead, name_of(method.tiers[other]), behind,
                       because(method.reason), cost);
}

// The hottest method that differs in every run and is slow for it.
const MethodDifference* hot_method_of(const jit::MethodContrast& contrast) {
    const MethodDifference* hottest = nullptr;
    const auto cost = [](const MethodDifference& method) { return method.shares[1 - method.side]; };
    for (const auto* methods : {&contrast.only[0], &contrast.only[1], &contrast.better}) {
        for (const MethodDifference& method : *methods) {
            if (method.is_hot && (hottest == nullptr || cost(method) > cost(*hottest))) hottest = &method;
        }
    }
    return hottest;
}

// A method that is not compiled is not inlined either, which needs no second sentence.
const CallDifference* hot_call_of(const jit::CallContrast& contrast, const MethodDifference* mentioned) {
    const auto call = std::ranges::find_if(contrast.calls, [&](const CallDifference& candidate) {
        return candidate.is_hot && (mentioned == nullptr || candidate.callee != mentioned->method);
    });
    return call == contrast.calls.end() ? nullptr : &*call;
}

std::string call_sentence(const JitComparison& comparison, const CallDifference& call) {
    return fmt::format("{} is inlined into {} in {} but not in {}{}.", call.callee, call.caller,
                       comparison.names[call.side], comparison.names[1 - call.side], because(call.reason));
}

std::vector<report::Table> contrast_tables(const JitComparison& comparison, const jit::MethodContrast& methods,
                                           const jit::CallContrast& calls) {
    return {only_table(comparison, methods, 0), only_table(comparison, methods, 1), better_table(comparison, methods),
            inlining_table(comparison, calls)};
}

std::vector<report::Figure> contrast_figures(const JitComparison& comparison) {
    report::Curves curves;
    for (const size_t side : {0, 1}) {
        for (const jit::CompilerRun& run : comparison.sides[side]) {
            report::Curves::Line line = compilations_line({&run, 1}, comparison.names[side]);
            if (run.lists_all && line.seconds.size() > 1) curves.lines.push_back(std::move(line));
        }
    }
    if (curves.lines.empty()) return {};
    return {{"Compilations", "In all, since the JVM started; one line per launch.", std::move(curves)}};
}

std::string counts_sentence(const JitComparison& comparison, const jit::MethodContrast& methods,
                            const jit::CallContrast& calls) {
    const auto count = [](const auto& rows) { return format_number(static_cast<double>(rows.size())); };
    std::string sentence = "The input does not tell which methods were compiled on both sides.";
    if (std::ranges::min(methods.runs) > 0) {
        sentence = fmt::format("Methods compiled only in {}: {}; only in {}: {}.", comparison.names[0],
                               count(methods.only[0]), comparison.names[1], count(methods.only[1]));
    }
    if (std::ranges::min(calls.runs) > 0)
        sentence += fmt::format(" Calls inlined on one side only: {}.", count(calls.calls));
    return sentence;
}

void warn_of_weak_contrast(std::vector<std::string>& warnings, const JitComparison& comparison,
                           const jit::MethodContrast& methods) {
    const auto& [a, b] = comparison.sides;
    if (std::min(a.size(), b.size()) == 1) {
        warnings.emplace_back("the JIT does different things in each launch, so give several runs a side");
    } else if (methods.unsteady > 0 && methods.runs[0] + methods.runs[1] < 10) {
        warnings.push_back(fmt::format(
            "{} methods are compiled in some runs of a side and not in others, so cold ones may be listed by chance; "
            "more runs weed them out",
            methods.unsteady));
    }
    const auto differs = [source = a.front().source](const jit::CompilerRun& run) { return run.source != source; };
    if (std::ranges::any_of(a, differs) || std::ranges::any_of(b, differs))
        warnings.emplace_back(
            "the runs come from different kinds of file, which count code size and deoptimisations differently");
}

}  // namespace

void add_jit_contrast(report::Document& document, const JitComparison& comparison) {
    const jit::MethodContrast methods = contrast_methods(comparison.sides);
    const jit::CallContrast calls = contrast_calls(comparison.sides);
    const RunCensuses censuses = censuses_of(comparison.sides);
    const MethodDifference* hot_method = hot_method_of(methods);
    if (hot_method != nullptr) document.headline.push_back(method_sentence(comparison, *hot_method));
    if (const CallDifference* call = hot_call_of(calls, hot_method))
        document.headline.push_back(call_sentence(comparison, *call));
    document.headline.push_back(counts_sentence(comparison, methods, calls));

    double all = 0;
    for (const size_t side : {0, 1}) {
        const std::vector<double> counts = values_of(jit_measures[0], censuses[side]);
        const double mean = stats::summarize(counts).mean;
        all += mean * static_cast<double>(counts.size());
        const std::string suffix = side == 0 ? "_a" : "_b";
        document.summary.push_back({"runs" + suffix, "", report::count(std::ssize(comparison.sides[side]))});
        document.summary.push_back({"compilations" + suffix, "", cell_if_known(mean)});
    }
    document.summary.push_back({"compilations", "", cell_if_known(std::round(all))});

    document.tables = contrast_tables(comparison, methods, calls);
    document.tables.push_back(jit_totals_table(comparison, censuses));
    std::ranges::for_each(document.tables, drop_benchmark_if_single);
    document.tables.push_back(tiers_by_side_table(comparison));
    document.figures = contrast_figures(comparison);
    warn_of_weak_contrast(document.warnings, comparison, methods);
}

report::Document jit_section(const JitComparison& comparison, bool with_figures) {
    const jit::MethodContrast methods = contrast_methods(comparison.sides);
    const jit::CallContrast calls = contrast_calls(comparison.sides);
    report::Document section;
    const MethodDifference* hot_method = std::ranges::min(methods.runs) > 1 ? hot_method_of(methods) : nullptr;
    if (hot_method != nullptr) section.headline.push_back(method_sentence(comparison, *hot_method));
    if (const CallDifference* call = hot_call_of(calls, hot_method);
        call != nullptr && calls.hot_by_chance <= comparison.alpha)
        section.headline.push_back(call_sentence(comparison, *call));

    section.tables = contrast_tables(comparison, methods, calls);
    section.tables.push_back(jit_totals_table(comparison, censuses_of(comparison.sides)));
    for (report::Table& table : section.tables) table.detail = true;
    if (with_figures) section.figures = contrast_figures(comparison);
    return section;
}

}  // namespace perfgap::answers
