#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "answers/comparison/attribution.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

using profile::Part;

constexpr size_t most_named = 3;

// The largest significant parts, without those that are trifles beside the largest.
std::vector<const Part*> leading(const std::vector<Part>& parts) {
    const auto size = [](const Part* part) { return std::abs(part->difference.delta.value); };
    std::vector<const Part*> chosen;
    for (const Part& part : parts) {
        if (part.difference.significant) chosen.push_back(&part);
    }
    std::ranges::stable_sort(chosen, std::greater{}, size);
    while (chosen.size() > most_named || (!chosen.empty() && size(chosen.back()) < 0.1 * size(chosen.front()))) {
        chosen.pop_back();
    }
    return chosen;
}

std::string range_of(const stats::Estimate& estimate, const AttributionView& view) {
    return estimate.has_interval() ? view.cells_of(estimate).range() : "one run";
}

// A change is worth a sentence from a twentieth of its measure. Waits and exceptions must also matter beside the CPU
// time.
double least_worth_telling(const profile::EventChange& change, const AttributionView& view) {
    constexpr double dear_exception = 50e-6;
    const double seconds = view.unit == Unit::seconds ? 0.001 * view.attribution.total_a : 0;
    const double of_measure = 0.05 * std::max(change.total.a, change.total.b);
    if (change.measure == profile::Measure::exceptions) return std::max(of_measure, seconds / dear_exception);
    return std::max(of_measure, change.measure == profile::Measure::lock_seconds ? seconds : 0);
}

std::string describe_site(const Part& site, profile::Measure measure, const AttributionView& view) {
    const stats::Estimate& delta = site.difference.delta;
    std::string text = fmt::format("{} ({})", view.signed_amount(delta.value), range_of(delta, view));
    if (!site.type.empty()) text += (measure == profile::Measure::lock_seconds ? " for " : " of ") + site.type;
    return text + " in " + site.name + (site.caller.empty() ? "" : ", called from " + site.caller);
}

}  // namespace

AttributionView view_of_measure(const AttributionView& view, profile::Measure measure, const std::string& per) {
    using enum Unit;
    constexpr std::array<std::pair<const char*, Unit>, profile::measure_count> wordings{
        {{"Allocated bytes", bytes}, {"Allocated objects", number}, {"Lock waits", seconds}, {"Exceptions", number}}};
    AttributionView changed = view;
    changed.subject = wordings[static_cast<size_t>(measure)].first + per;
    changed.unit = wordings[static_cast<size_t>(measure)].second;
    return changed;
}

std::vector<std::string> event_sentences(const AttributionView& view, const std::vector<profile::EventChange>& changes,
                                         const std::string& per, bool with_locks) {
    std::vector<std::string> sentences;
    for (const profile::EventChange& change : changes) {
        if (change.measure == profile::Measure::objects && !sentences.empty()) continue;  // the bytes have said it
        if (change.measure == profile::Measure::lock_seconds && !with_locks) continue;
        const AttributionView own = view_of_measure(view, change.measure, per);
        std::vector<std::string> sites;
        for (const Part* site : leading(change.sites)) {
            if (sites.size() < 2 && std::abs(site->difference.delta.value) >= least_worth_telling(change, view))
                sites.push_back(describe_site(*site, change.measure, own));
        }
        if (!sites.empty()) sentences.push_back(fmt::format("{}: {}.", own.subject, fmt::join(sites, "; ")));
    }
    return sentences;
}

std::string AttributionView::amount(double cost) const {
    if (unit == Unit::seconds) return format_seconds(cost);
    return unit == Unit::bytes ? format_bytes(cost) : format_number(cost);
}

std::string AttributionView::signed_amount(double cost) const { return (cost > 0 ? "+" : "") + amount(cost); }

stats::Difference AttributionView::remainder(const std::vector<Part>& parts) const {
    // The profiles' own error counts too, where the total does not come from them.
    stats::Estimate rest = total_is_measured ? stats::difference(attribution.total_change, total_change) : total_change;
    rest.value = total_change.value;
    for (const Part& part : parts) rest.value -= part.difference.delta.value;
    constexpr double rounding = 1e-12;
    if (std::abs(rest.value) < rounding * attribution.total_a) rest.value = 0;
    return {.b = rest.value, .delta = rest, .significant = rest.p_value() < alpha};
}

std::string total_sentence(const AttributionView& view) {
    const stats::Estimate& total = view.total_change;
    if (total.p_value() >= view.alpha)
        return fmt::format("{} shows no clear change in total ({}).", view.subject, range_of(total, view));
    return fmt::format("{} {} by {} ({}).", view.subject, total.value > 0 ? "grew" : "fell",
                       view.amount(std::abs(total.value)), range_of(total, view));
}

std::string module_sentence(const AttributionView& view) {
    const std::vector<const Part*> modules = leading(view.attribution.modules);
    if (modules.empty()) return {};
    std::vector<std::string> changes;
    changes.reserve(modules.size());
    for (const Part* module : modules) {
        const stats::Estimate& delta = module->difference.delta;
        changes.push_back(
            fmt::format("{} {} ({})", module->name, view.signed_amount(delta.value), range_of(delta, view)));
    }
    return fmt::format("{} by module: {}.", view.subject, fmt::join(changes, "; "));
}

report::Document attribution_section(const AttributionView& view, const std::vector<profile::EventChange>* changes,
                                     const std::string& per, bool with_figures) {
    report::Document section{.tables = attribution_tables(view)};
    if (changes != nullptr) std::ranges::move(event_tables(view, *changes, per), std::back_inserter(section.tables));
    if (with_figures) section.figures = attribution_figures(view);
    return section;
}

}  // namespace perfgap::answers
