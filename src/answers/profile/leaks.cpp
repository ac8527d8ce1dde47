#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "answers/profile/memory_view.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/views/leaks.h"

namespace perfgap::answers {
namespace {

using profile::LeakSite;

constexpr size_t sites_in_figure = 6;

std::string signed_bytes(double bytes) { return (bytes < 0 ? "-" : "") + format_bytes(std::abs(bytes)); }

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

std::vector<report::Cell> site_row(const ProfileView& view, const LeakSite& site) {
    const profile::WeightEstimate bytes = profile::amount_of(site.held, view.z());
    std::vector<report::Cell> growth(4);
    if (const auto& rate = site.growth) {
        growth = {
            {rate->value, signed_bytes(rate->value) + "/s", site.grows() ? report::Tone::bad : report::Tone::plain},
            {rate->low},
            {rate->high},
            report::text(site.grows() ? describe_reach(*rate) : "not shown to grow", report::Tone::muted)};
    }
    const uint32_t youngest = site.held_by_age.begin()->first, median = age_quantile(site, 0.5),
                   oldest = site.held_by_age.rbegin()->first;
    return {report::text(site.name),
            report::count(pid_of(view, site)),
            report::text(site.main_type),
            report::text(site.caller),
            report::count(site.held.samples),
            report::bytes(std::llround(bytes.value)),
            report::bytes(std::llround(bytes.low)),
            report::bytes(std::llround(bytes.high)),
            growth[0],
            growth[1],
            growth[2],
            growth[3],
            report::flag(site.grows()),
            report::count(youngest),
            report::count(median),
            report::count(oldest),
            report::text(fmt::format("{}/{}/{}", youngest, median, oldest))};
}

report::Table sites_table(const ProfileView& view, const profile::Leaks& leaks) {
    using enum report::Audience;
    const bool has_callers =
        std::ranges::any_of(leaks.sites, [](const LeakSite& site) { return !site.caller.empty(); });
    report::Table table{.key = "sites",
                        .title = "By allocating method",
                        .note = "Ages are collections survived: the least, the median and the most.",
                        .columns = {{"name", "Name"},
                                    {"pid", "Process", leaks.snapshots.size() > 1 ? everyone : scripts},
                                    {"class", "Mostly"},
                                    {"caller", "Called from", has_callers ? everyone : scripts},
                                    {"samples", "", scripts},
                                    {"bytes", "Live"},
                                    {"bytes_low", "", scripts},
                                    {"bytes_high", "", scripts},
                                    {"growth_bytes_per_s", "Growth"},
                                    {"growth_low", "", scripts},
                                    {"growth_high", "", scripts},
                                    {"", view.interval_title(), people},
                                    {"growing", "", scripts},
                                    {"min_age", "", scripts},
                                    {"median_age", "", scripts},
                                    {"max_age", "", scripts},
                                    {"", "Ages", people}}};
    table.rows.reserve(leaks.sites.size());
    for (const LeakSite& site : leaks.sites) table.rows.push_back(site_row(view, site));
    return table;
}

report::Table ages_table(const ProfileView& view, const profile::Leaks& leaks) {
    report::Table table{.key = "ages",
                        .title = "Live bytes by age",
                        .columns = {{"name", "Name"}, {"pid", "Process"}, {"age", "Age"}, {"bytes", "Bytes"}},
                        .detail = true};
    for (const LeakSite& site : leaks.sites) {
        for (const auto& [age, tally] : site.held_by_age) {
            table.rows.push_back({report::text(site.name), report::count(pid_of(view, site)), report::count(age),
                                  report::bytes(std::llround(tally.weight))});
        }
    }
    return table;
}

report::Figure growth_figure(const profile::Leaks& leaks) {
    report::Curves curves{.unit = Unit::bytes};
    for (const LeakSite& site : std::span(leaks.sites).first(std::min(leaks.sites.size(), sites_in_figure))) {
        report::Curves::Line& line = curves.lines.emplace_back(report::Curves::Line{site.name, {}, site.bytes});
        const auto& snapshots = leaks.snapshots.at(site.process);
        line.seconds.reserve(snapshots.size());
        for (const profile::LiveSnapshot* snapshot : snapshots) {
            line.seconds.push_back(static_cast<double>(snapshot->time - snapshots.front()->time) / 1e9);
        }
    }
    return {"Live bytes", "The first sites, from the first snapshot on.", std::move(curves)};
}

std::string leak_sentence(const profile::Leaks& leaks) {
    if (std::ranges::none_of(leaks.sites, [](const LeakSite& site) { return site.growth.has_value(); })) {
        return "There is too little to tell whether any site grows.";
    }
    const LeakSite& first = leaks.sites.front();
    if (!first.grows()) return "No site shows sustained growth.";
    const profile::WeightEstimate growth = first.growth.value_or(profile::WeightEstimate{});
    return fmt::format("The likeliest leak is {}{}, which grows by {}/s ({}) and holds {}.", first.name,
                       first.caller.empty() ? "" : ", called from " + first.caller, format_bytes(growth.value),
                       describe_reach(growth), format_bytes(first.held.weight));
}

}  // namespace

report::Document likely_leaks(const ProfileRequest& request) {
    constexpr size_t enough_snapshots = 4;
    const ProfileView view(request);
    const profile::Leaks found = profile::find_leaks(view.profile(), view.min_age(), view.z());
    if (found.snapshots.empty()) {
        throw Error("{} has no snapshots of the live heap; `perfgap record -e live` takes them",
                    profile::describe_files(request.files));
    }
    size_t most = 0;
    for (const auto& [process, snapshots] : found.snapshots) most = std::max(most, snapshots.size());
    report::Document document = view.new_document("leaks");
    document.headline = {leak_sentence(found)};
    add_memory_totals(view, document);
    document.summary.push_back({"snapshots", "", report::count(static_cast<int64_t>(most))});
    if (most < enough_snapshots) {
        document.warnings.push_back(fmt::format(
            "only {} snapshot{}: too few to tell a leak from what fills up once. One follows a collection, so record "
            "for longer",
            most, most == 1 ? "" : "s"));
    }
    document.tables = {sites_table(view, found), ages_table(view, found)};
    if (most > 1 && !found.sites.empty()) document.figures.push_back(growth_figure(found));
    return document;
}

}  // namespace perfgap::answers
