#include "answers/comparison/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "answers/comparison/verdicts.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

using causes::Cause;
using causes::Code;
using causes::Scope;

constexpr double least_share = 0.03;  // of the gap, for a line of its own

report::Cell optional_text(std::string_view text) {
    return text.empty() ? report::Cell{} : report::text(std::string(text));
}

std::array<report::Cell, 2> calls_cells(const std::optional<causes::Calls>& calls) {
    if (!calls) return {};
    return {report::number(calls->a), report::number(calls->b)};
}

std::vector<std::string> diff_of(const Cause& cause, const CausesView& view) {
    const auto change = view.question.code.methods.find(cause.name);
    return change != view.question.code.methods.end() ? change->second.diff : std::vector<std::string>();
}

report::Table causes_table(const CausesView& view) {
    using enum report::Audience;
    constexpr std::array kinds{"",        "cpu",     "allocation", "exception", "lock",   "gc",
                               "jit",     "startup", "heap",       "direct",    "malloc", "threads",
                               "classes", "code",    "mapped",     "io",        "sleep",  "queue"};
    report::Table table{.key = "causes",
                        .title = "Causes",
                        .columns = {{"name"},
                                    {"benchmark"},
                                    {"where"},
                                    {"kind"},
                                    {"delta", "change"},
                                    {"low", "", scripts},
                                    {"high", "", scripts},
                                    {"interval", "", people},
                                    {"significant", "sig."},
                                    {"share_pct", "share"},
                                    {"changed"},
                                    {"file"},
                                    {"line"},
                                    {"calls_a", "calls in " + view.a_name},
                                    {"calls_b", "calls in " + view.b_name},
                                    {"diff", "", scripts}}};
    for (const Cause& cause : view.ranking.causes) {
        const report::EstimateCells change = view.cells_of(cause.difference.delta);
        const std::optional<double> share = view.share_of(cause.delta());
        const auto [calls_a, calls_b] = calls_cells(cause.calls);
        table.rows.push_back({report::text(cause.name), report::text(view.benchmark), optional_text(cause.where),
                              optional_text(kinds[static_cast<size_t>(cause.kind)]), change.value, change.low,
                              change.high, change.interval(), report::flag(cause.difference.significant),
                              share ? report::percent(*share) : report::Cell{},
                              cause.code == Code::unknown ? report::Cell{} : report::flag(differs(cause.code)),
                              optional_text(cause.file),
                              cause.line > 0 ? report::Cell{int64_t{cause.line}} : report::Cell{}, calls_a, calls_b,
                              optional_text(fmt::format("{}", fmt::join(diff_of(cause, view), "\n")))});
    }
    return table;
}

report::Table changed_methods_table(const CausesView& view) {
    constexpr std::array states{"changed", "added", "removed"};
    report::Table table{.key = "changed_methods",
                        .title = "Methods whose code differs",
                        .columns = {{"name"},
                                    {"benchmark"},
                                    {"state"},
                                    {"file"},
                                    {"line"},
                                    {"calls_a", "calls in " + view.a_name},
                                    {"calls_b", "calls in " + view.b_name}}};
    const changes::CodeComparison& code = view.question.code;
    for (const auto& [name, change] : code.methods) {
        const auto place = code.places.find(name);
        const auto [calls_a, calls_b] = calls_cells(view.question.calls_of(name));
        table.rows.push_back({report::text(name), report::text(view.benchmark), report::text(states[change.state]),
                              optional_text(place == code.places.end() ? "" : place->second.file),
                              change.line > 0 ? report::Cell{int64_t{change.line}} : report::Cell{}, calls_a, calls_b});
    }
    std::ranges::stable_sort(table.rows, std::greater{}, [](const auto& row) {
        const auto* calls = std::get_if<double>(&row.back().value);
        return calls != nullptr ? *calls : 0;
    });
    return table;
}

std::string title_of_cause(const Cause& cause, const CausesView& view) {
    std::string title = cause.name;
    if (cause.scope == Scope::type) title = "the class " + title;
    if (cause.scope == Scope::package) title = "all of " + title;
    if (cause.name == causes::runtime_name) title = "the runtime's own work";
    if (cause.name == causes::cpu_queue_name || cause.name == causes::outside_name) title = "the " + title;
    if (cause.anatomy.is_rest) title = "the rest of " + title;
    if (!cause.file.empty()) title += ", " + cause.file + (cause.line > 0 ? fmt::format(":{}", cause.line) : "");
    if (cause.code == Code::changed) title += ", changed in " + view.b_name;
    if (cause.code == Code::added) title += ", new in " + view.b_name;
    if (cause.code == Code::removed) title += ", only in " + view.a_name;
    if (cause.code == Code::same && !view.question.code.methods.empty()) title += ", not changed";
    return cause.difference.significant ? title : title + " (not certain)";
}

report::Finding::Source source_around(const Cause& cause) {
    constexpr uint32_t context = 6;
    constexpr size_t widest = 200;
    report::Finding::Source source{std::max(cause.line, context + 1) - context, cause.line};
    // The path comes from a run directory, which anybody may have written.
    const Path path = cause.source;
    const bool is_source = path.extension() == ".rb" || path.extension() == ".java" || path.extension() == ".kt";
    if (std::error_code ignored; cause.line == 0 || !is_source || !is_regular_file(path, ignored)) return source;
    std::ifstream file(path);
    std::string line;
    for (uint32_t number = 1; number <= cause.line + context && std::getline(file, line); ++number) {
        if (line.ends_with('\r')) line.pop_back();
        std::ranges::replace(line, '\t', ' ');
        if (number >= source.first_line) source.lines.push_back(line.substr(0, widest));
    }
    return source;
}

std::string share_text(double share) { return fmt::format("{:.0f}%", share * 100); }

report::Finding finding_of(const Cause& cause, const CausesView& view, size_t most_reasons) {
    report::Finding finding{.title = title_of_cause(cause, view), .reasons = reasons_for(cause, view)};
    finding.reasons.resize(std::min(finding.reasons.size(), most_reasons));
    if (const std::optional<double> share = view.share_of(cause.delta())) finding.share = share_text(*share);
    const report::EstimateCells change = view.cells_of(cause.difference.delta);
    finding.amount = change.value.shown + (change.range().empty() ? "" : " (" + change.range() + ")");
    if (cause.difference.significant) finding.tone = cause.delta() > 0 ? report::Tone::bad : report::Tone::good;
    if (cause.scope == Scope::method || !cause.where.empty())
        finding.symbol = cause.where.empty() ? cause.name : cause.where;
    if (view.with_sources) finding.source = source_around(cause);
    return finding;
}

// The first, and those that are no trifles beside it.
std::vector<const Cause*> causes_worth_showing(const CausesView& view) {
    constexpr size_t most = 4;
    std::vector<const Cause*> shown;
    for (const Cause& cause : view.ranking.causes) {
        const double size = std::abs(cause.delta());
        const bool is_lead = !cause.difference.significant;
        if (is_lead && !view.question.gap_is_shown && (!cause.does_new_work || !shown.empty())) continue;
        if (!shown.empty() && size < (is_lead ? 0.25 : 0.05) * std::abs(shown.front()->delta())) continue;
        if (!shown.empty() && std::abs(view.share_of(cause.delta()).value_or(1)) < least_share) continue;
        // Unchanged code often gets cheaper beside a regression, as the JIT has longer to work.
        const double share = view.share_of(cause.delta()).value_or(1);
        if (!shown.empty() && share < 0 && share > -0.5 && !differs(cause.code)) continue;
        if (shown.size() < most) shown.push_back(&cause);
    }
    return shown;
}

// What is left of the gap: smaller causes, the runtime's work that follows from the causes, and the unknown.
void add_rest(std::vector<report::Finding>& findings, const std::vector<const Cause*>& shown, const CausesView& view) {
    double rest = 1, smaller = 0;
    for (const Cause& cause : view.ranking.causes) {
        const double share = view.share_of(cause.delta()).value_or(0);
        if (std::ranges::count(shown, &cause) > 0) {
            rest -= share;
        } else if (cause.difference.significant) {
            smaller += share;
        }
    }
    const auto add = [&](double share, std::string title) {
        if (std::abs(share) < least_share) return;
        findings.push_back({.share = share_text(share), .title = std::move(title), .tone = report::Tone::muted});
        rest -= share;
    };
    add(smaller, smaller > 0 ? "smaller causes, which --table causes lists" : "saved elsewhere");
    for (const causes::Share& part : view.ranking.consequences) {
        add(std::min(*view.share_of(part.delta), std::max(rest, 0.0)),
            fmt::format("the {}, as a consequence", part.name));
    }
    // The gap and the causes are measured in different launches, so they never add up exactly.
    if (rest > 0 || rest < -0.15) add(rest, rest > 0 ? "not explained" : "offset by noise or by small savings");
}

// Empty if the causes speak for themselves.
std::string coverage_sentence(const CausesView& view, const std::vector<const Cause*>& shown) {
    const bool shows_any = !shown.empty();
    const causes::Question& question = view.question;
    if (!question.gap_is_shown && shows_any && !shown.front()->difference.significant)
        return "If there is a gap, look here first:";
    if (!question.gap_is_shown) return shows_any ? "The profiles do show these changes:" : "";
    const double covered = view.covered_share();
    if (covered >= 0.4) return "";
    if (covered >= least_share)
        return fmt::format("The causes that were found cover only {} of this gap.", share_text(covered));
    const char* opening = question.basis == causes::Basis::none ? "Profiles cannot show the cause of this gap."
                                                                : "The profiles show no cause of this gap.";
    return shows_any ? fmt::format("{} Look here first:", opening) : opening;
}

std::string code_sentence(const CausesView& view) {
    const changes::CodeComparison& code = view.question.code;
    const size_t differing = code.methods.size();
    if (differing == 0) return "";
    return fmt::format("The code differs in {} method{}.", format_number(static_cast<double>(differing)),
                       differing == 1 ? "" : "s");
}

}  // namespace

report::Cell CausesView::amount(double cost) const {
    const bool is_of_metric = to_metric == 1 || question.basis == causes::Basis::stalls;
    return is_of_metric ? quantity(std::abs(cost * to_metric), unit) : report::seconds(std::abs(cost));
}

report::EstimateCells CausesView::cells_of(const stats::Estimate& change) const {
    const auto [low, high] = change.interval(question.alpha);
    const auto [least, most] = std::minmax({low * to_metric, high * to_metric});
    return report::estimate(change.value * to_metric, least, most, [this](double value) {
        report::Cell cell = quantity(value, unit);
        if (value > 0) cell.shown.insert(0, "+");
        return cell;
    });
}

std::optional<double> CausesView::share_of(double cost) const {
    return question.gap_is_shown && !std::isnan(cost) ? std::optional(cost / question.gap.value) : std::nullopt;
}

double CausesView::covered_share() const {
    double covered = 0;
    for (const Cause& cause : ranking.causes) {
        if (cause.difference.significant) covered += std::max(0.0, share_of(cause.delta()).value_or(1));
    }
    return covered;
}

report::Document causes_section(const CausesView& view) {
    report::Document section{.tables = {causes_table(view), changed_methods_table(view)}};
    const std::vector<const Cause*> shown = causes_worth_showing(view);
    if (std::string sentence = coverage_sentence(view, shown); !sentence.empty())
        section.headline.push_back(std::move(sentence));
    for (const Cause* cause : shown) {
        const size_t most_reasons = cause == shown.front() ? 4 : (shown.size() > 2 ? 1 : 2);
        report::Finding& finding = section.findings.emplace_back(finding_of(*cause, view, most_reasons));
        finding.diff = diff_of(*cause, view);
        const size_t most_lines = (cause == shown.front() ? 6 : 2) - (shown.size() > 2 ? 2 : 0);
        finding.diff.resize(std::min(finding.diff.size(), most_lines));
    }
    if (!shown.empty() && !section.findings.front().share.empty()) add_rest(section.findings, shown, view);
    if (std::string sentence = code_sentence(view); !sentence.empty()) section.closing.push_back(std::move(sentence));
    return section;
}

}  // namespace perfgap::answers
