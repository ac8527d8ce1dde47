#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "answers/profile/leak_holders.h"
#include "answers/profile/leak_ledger.h"
#include "answers/profile/leak_sentences.h"
#include "answers/profile/memory_view.h"
#include "answers/profile/ownership.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/views/held.h"

namespace perfgap::answers {
namespace {

using profile::LeakSite;

constexpr size_t sites_in_figure = 6;

// The age that this share of the site's bytes has not passed.
uint32_t age_quantile(const LeakSite& site, double share) {
    double below = 0;
    for (const auto& [age, tally] : site.held_by_age) {
        below += tally.weight;
        if (below >= share * site.held.weight) return age;
    }
    return site.held_by_age.rbegin()->first;
}

int64_t pid_of(const ProfileView& view, const LeakSite& site) {
    return view.profile().processes[index_of(site.process)].pid;
}

report::Cell line_of(const LeakSite& site) {
    return site.frame.line > 0 ? report::Cell{int64_t{site.frame.line}} : report::Cell{};
}

std::vector<report::Cell> site_row(const ProfileView& view, const LeakSite& site) {
    const Names& names = view.profile().names;
    const std::string& type = names[site.main_type];
    const profile::WeightEstimate bytes = profile::amount_of(site.held, view.z());
    std::vector<report::Cell> growth(4);
    if (const auto& rate = site.growth.rate) {
        growth = {
            {rate->value, format_bytes(rate->value) + "/s", site.grows() ? report::Tone::bad : report::Tone::plain},
            {rate->low},
            {rate->high},
            report::text(describe_reach(*rate), report::Tone::muted)};
    }
    return {report::text(name_of_site(view.profile(), site)),
            report::text(names[site.frame.library]),
            line_of(site),
            report::text(std::string(profile::memory_kind(site.event))),
            {pid_of(view, site)},
            report::count(static_cast<int64_t>(site.processes)),
            {type, type.substr(type.rfind('.') + 1)},
            report::text(names[site.caller]),
            report::count(site.held.samples),
            report::count(std::llround(site.objects)),
            report::bytes(std::llround(bytes.value)),
            report::bytes(std::llround(bytes.low)),
            report::bytes(std::llround(bytes.high)),
            growth[0],
            growth[1],
            growth[2],
            growth[3],
            report::flag(site.grows()),
            report::text(std::string(describe_pattern(site)), site.grows() ? report::Tone::bad : report::Tone::muted),
            report::count(site.held_by_age.begin()->first),
            report::count(age_quantile(site, 0.5)),
            report::count(site.held_by_age.rbegin()->first)};
}

report::Table sites_table(const ProfileView& view, const profile::Leaks& leaks) {
    using enum report::Audience;
    report::Table table{.key = "sites",
                        .title = "By the line that made it",
                        .columns = {{"name", "Name"},
                                    {"file", "", scripts},
                                    {"line", "Line"},
                                    {"kind", "Kind"},
                                    {"pid", "", scripts},
                                    {"processes", "", scripts},
                                    {"class", "Mostly"},
                                    {"caller", "", scripts},
                                    {"samples", "", scripts},
                                    {"objects", "", scripts},
                                    {"bytes", "Live"},
                                    {"bytes_low", "", scripts},
                                    {"bytes_high", "", scripts},
                                    {"growth_bytes_per_s", "Growth"},
                                    {"growth_low", "", scripts},
                                    {"growth_high", "", scripts},
                                    {"", view.interval_title(), people},
                                    {"growing", "", scripts},
                                    {"pattern", "Pattern"},
                                    {"min_age", "", scripts},
                                    {"median_age", "", scripts},
                                    {"max_age", "", scripts}},
                        .default_limit = 10};
    table.rows.reserve(leaks.sites.size());
    for (const LeakSite& site : leaks.sites) table.rows.push_back(site_row(view, site));
    return table;
}

report::Table ages_table(const ProfileView& view, const profile::Leaks& leaks) {
    report::Table table{
        .key = "ages",
        .title = "Live bytes by age",
        .columns = {{"name", "Name"}, {"line", "Line"}, {"pid", "Process"}, {"age", "Age"}, {"bytes", "Bytes"}},
        .detail = true,
        .sorting = report::Sorting::within_groups};
    for (const LeakSite& site : leaks.sites) {
        for (const auto& [age, tally] : site.held_by_age) {
            table.rows.push_back({report::text(name_of_site(view.profile(), site)),
                                  report::Cell{int64_t{site.frame.line}}, report::Cell{pid_of(view, site)},
                                  report::count(age), report::bytes(std::llround(tally.weight))});
        }
    }
    return table;
}

report::Curves::Line births_line(const ProfileView& view, const LeakSite& site, double seconds) {
    constexpr int steps = 50;
    report::Curves::Line line{name_of_site(view.profile(), site)};
    if (site.frame.line > 0) line.group += fmt::format(":{}", site.frame.line);
    if (site.event != recording::Event::live) line.group += fmt::format(", {}", profile::memory_kind(site.event));
    if (!site.grows()) line.group += fmt::format(" ({})", describe_pattern(site));
    auto birth = site.births.begin();
    double bytes = 0;
    for (int step = 0; step <= steps; ++step) {
        line.seconds.push_back(seconds * step / steps);
        for (; birth != site.births.end() && birth->first <= line.seconds.back(); ++birth) bytes += birth->second;
        line.values.push_back(bytes);
    }
    return line;
}

// A leak is often small beside what is steady, so it has a scale of its own.
std::vector<report::Figure> births_figures(const ProfileView& view, const profile::Leaks& leaks) {
    report::Curves growing{.unit = Unit::bytes}, steady{.unit = Unit::bytes};
    for (const LeakSite& site : leaks.sites) {
        auto& lines = (site.growth.is_leak() ? growing : steady).lines;
        if (lines.size() < sites_in_figure) lines.push_back(births_line(view, site, leaks.seconds));
    }
    const bool any_grows = !growing.lines.empty();
    std::vector<report::Figure> figures;
    if (any_grows) {
        figures.push_back({"What keeps growing", "What stayed, by when it was made. A leak rises all along.",
                           std::move(growing), true});
    }
    if (!steady.lines.empty()) {
        figures.push_back({any_grows ? "What else stayed, on its own scale" : "What stayed, by when it was made",
                           "Start-up rises only at first, and a full cache only at the end.", std::move(steady),
                           any_grows});
    }
    return figures;
}

}  // namespace

report::Document likely_leaks(const ProfileRequest& request, HeapDump* dump) {
    const ProfileView view(request);
    if (view.profile().snapshots.empty()) {
        throw Error("{} has no snapshots of the live heap; `perfgap record -e live` takes them",
                    profile::describe_files(request.files));
    }
    const profile::Leaks found =
        profile::find_leaks(view.profile(), ownership_of_frames(view.profile()), view.min_age(), view.z());
    report::Document document = view.new_document("leaks");
    add_memory_totals(view, document);
    if (view.samples().empty() && found.is_examined) {
        document.headline.clear();
        document.warnings = view.profile().warnings;
    }
    const std::vector<std::string> totals =
        std::exchange(document.headline, leak_sentences(view.profile(), found, view.z()));
    document.summary.insert(document.summary.end(),
                            {{"snapshots", "", report::count(static_cast<int64_t>(found.snapshots))},
                             {"examined", "", report::flag(found.is_examined)}});
    open_with_ledger(view.profile(), found, document);
    if (request.filter.from || request.filter.to)
        document.closing.emplace_back(
            "The range only chooses objects by when they were made. All else is of the whole recording.");
    document.tables = {sites_table(view, found), ages_table(view, found)};
    if (dump != nullptr) add_holders_of_sites(view.profile(), found, *dump, document);
    document.headline.insert(document.headline.end(), totals.begin(), totals.end());
    document.figures = births_figures(view, found);
    return document;
}

}  // namespace perfgap::answers
